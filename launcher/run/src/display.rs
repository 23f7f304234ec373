//! The thread that calls the observer, which may block.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::Observer;
use crate::inbox::{Inbox, Marker};
use crate::limits::HANG_UP_TIME;
use crate::supervisor::{Event, Show};

pub struct Display(Sender<(Show, Option<Marker>)>);

impl Display {
    pub fn start(mut observer: impl Observer, inbox: Inbox) -> io::Result<Self> {
        let (shows, queue) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            for (show, _marker) in queue {
                // An observer that panics must not leave the run waiting for it.
                let result = catch_unwind(AssertUnwindSafe(|| call(&mut observer, &show)));
                let result =
                    result.unwrap_or_else(|_| Err(io::Error::other("the observer panicked")));
                match show {
                    Show::Output { debt, .. } => inbox.post(Event::Shown(debt, result)),
                    Show::End(_) => inbox.post(Event::AllShown),
                    Show::Notice(_) | Show::Progress(_) | Show::Suspended => {}
                }
            }
        })?;
        Ok(Self(shows))
    }

    pub fn show(&self, show: Show, marker: Option<Marker>) {
        let _ = self.0.send((show, marker));
    }

    pub fn show_and_wait(&self, show: Show) {
        let (marker, passed) = mpsc::channel();
        self.show(show, Some(marker));
        let _ = passed.recv_timeout(HANG_UP_TIME);
    }
}

fn call(observer: &mut impl Observer, show: &Show) -> io::Result<()> {
    match show {
        Show::Output { source, stream, bytes, .. } => observer.output(source, *stream, bytes)?,
        Show::Notice(text) => observer.notice(text),
        Show::Progress(progress) => observer.progress(progress),
        Show::Suspended => observer.suspended(),
        Show::End(outcome) => observer.ended(outcome),
    }
    Ok(())
}
