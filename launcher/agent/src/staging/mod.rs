//! Getting the very files that the launcher found.
//!
//! A thread does the reading and writing, so that the agent goes on giving signs of life.

mod download;
mod site;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use mio::Waker;
use sng_stage::Bundle;

use self::download::Download;
use self::site::Site;
use crate::pinned::Pinned;
use crate::protocol::{Preparation, Report};

/// A preparation whose files are all here, with the programs that had to be the launcher's.
pub type Staged = (Preparation, Vec<Option<Pinned>>);

enum News {
    /// The bundle with this digest is needed, and its pieces go there.
    Lacks(String, SyncSender<Vec<u8>>),
    Reports(Vec<Report>),
    Ready(Box<(Site, Staged)>),
}

/// The thread's way to the agent's loop.
struct Post(mpsc::Sender<News>, Arc<Waker>);

impl Post {
    fn send(&self, news: News) {
        let _ = self.0.send(news);
        let _ = self.1.wake();
    }
}

pub struct Staging {
    waker: Arc<Waker>,
    work: Option<(JoinHandle<()>, Receiver<News>)>,
    /// The number of the latest transfer. Pieces of earlier ones may still be on their way.
    transfer: u32,
    pieces: Option<SyncSender<Vec<u8>>>,
    site: Option<Site>,
    staged: Option<Staged>,
}

impl Staging {
    pub fn new(waker: Arc<Waker>) -> Self {
        Self { waker, work: None, transfer: 0, pieces: None, site: None, staged: None }
    }

    pub fn begin(&mut self, mut preparation: Preparation, reports: &mut Vec<Report>) {
        if preparation.remote.is_none() && preparation.staged.is_empty() {
            self.staged = Some((preparation, Vec::new()));
            return;
        }
        let started = self.start(move |post| {
            let fetch = |bundle: &Bundle| {
                let digest = bundle.digest.clone();
                Download::new(move |pieces| post.send(News::Lacks(digest, pieces)))
            };
            let mut site = Site::open();
            match site.lay_out(&mut preparation, &fetch) {
                Ok(programs) => News::Ready(Box::new((site, (preparation, programs)))),
                Err(reason) => News::Reports(vec![Report::Refused(vec![reason])]),
            }
        });
        reports.extend(started.err().map(|error| Report::Refused(vec![error])));
    }

    fn start(&mut self, work: impl FnOnce(&Post) -> News + Send + 'static) -> Result<(), String> {
        let (sender, news) = mpsc::channel();
        let post = Post(sender, Arc::clone(&self.waker));
        let thread = thread::Builder::new().spawn(move || post.send(work(&post)));
        self.work = Some((thread.map_err(|it| format!("cannot start a thread: {it}"))?, news));
        Ok(())
    }

    /// Takes the next piece of a transfer, and waits if the disk is behind.
    pub fn receive(&self, transfer: u32, bytes: Vec<u8>) {
        if let Some(pieces) = self.pieces.as_ref().filter(|_| transfer == self.transfer) {
            let _ = pieces.send(bytes);
        }
    }

    /// Passes on what the thread has to say, and returns the preparation once it is complete.
    pub fn collect(&mut self, reports: &mut Vec<Report>) -> Option<Staged> {
        while let Some(news) = self.work.as_ref().and_then(|work| work.1.try_recv().ok()) {
            match news {
                News::Lacks(digest, pieces) => {
                    (self.transfer, self.pieces) = (self.transfer + 1, Some(pieces));
                    reports.push(Report::Lacks(self.transfer, digest));
                    continue;
                }
                News::Reports(last) => reports.extend(last),
                News::Ready(ready) => {
                    let (mut site, staged) = *ready;
                    reports.extend(site.warnings.drain(..).map(Report::Warning));
                    (self.site, self.staged) = (Some(site), Some(staged));
                }
            }
            self.end_work();
        }
        self.staged.take()
    }

    /// Gives up on files that have yet to arrive.
    pub fn abandon(&mut self) {
        if self.site.is_none() {
            self.end_work();
        }
        self.staged = None;
    }

    /// Starts to remove what was laid out for this run alone. No module may be left.
    pub fn clear(&mut self) {
        if let Some(clear) = self.site.as_mut().and_then(Site::clearing) {
            // Without a thread it is dropped here, which clears an overlay too.
            let _ = self
                .start(move |_| News::Reports(clear().into_iter().map(Report::Warning).collect()));
        }
    }

    pub fn is_idle(&self) -> bool {
        self.work.is_none()
    }

    fn end_work(&mut self) {
        self.pieces = None;
        if let Some((thread, news)) = self.work.take() {
            // With both channels closed, it waits for nothing.
            drop(news);
            let _ = thread.join();
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.end_work();
    }
}
