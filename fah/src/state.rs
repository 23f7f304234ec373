//! What all the tasks share: the files that may be served, their counts, and the way to the agent.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use sng_wire::Secret;
use sng_wire::control::{Kind, ObjectStatus, Report, Setup, Status};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Mutex, Semaphore};

use crate::history::History;
use crate::ledger::{Changes, Ledger};
use crate::limits::THREADS_PER_FILE;
use crate::spare::Spare;
use crate::writers::Writers;

pub(crate) struct State {
    pub(crate) secret: Secret,
    pub(crate) identity: u32,
    /// One entry for each of the setup's objects. `None` is not a file.
    objects: Vec<Option<Rc<Object>>>,
    pub(crate) joined: RefCell<BTreeSet<u32>>,
    pub(crate) spare: Spare,
    reports: UnboundedSender<Report>,
    /// For each module that has copies, a number that they share.
    copies: HashMap<u32, usize>,
    pub(crate) writers: Writers,
    /// Each module's first read that the disk failed. A program takes that for the end of the file.
    pub(crate) failed_reads: RefCell<BTreeMap<u32, String>>,
    pub(crate) ledger: Ledger,
    /// The run is kept on disk, so a change must be there before it is answered.
    pub(crate) is_durable: bool,
}

pub(crate) struct Object {
    pub(crate) path: PathBuf,
    /// The file's number in the run.
    pub(crate) number: u32,
    pub(crate) counts: RefCell<ObjectStatus>,
    pub(crate) shared: Rc<Shared>,
    threads: Semaphore,
}

/// What the objects with one path have in common.
#[derive(Default)]
pub(crate) struct Shared {
    /// Held by an open for writing, so that the history is the file's.
    pub(crate) turn: Mutex<()>,
    history: RefCell<History>,
    /// Held by a change that has a token, so that each receipt has the length that it left.
    pub(crate) changes: Arc<Mutex<Changes>>,
}

impl Object {
    pub(crate) fn history(&self) -> RefMut<'_, History> {
        self.shared.history.borrow_mut()
    }

    /// Runs a call that may wait for this file's disk on the blocking pool.
    pub(crate) async fn off_thread<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let _turn = self.threads.acquire().await.map_err(io::Error::other)?;
        tokio::task::spawn_blocking(call).await?
    }
}

impl State {
    pub(crate) fn new(setup: Setup, reports: UnboundedSender<Report>) -> Self {
        let mut by_path = HashMap::<PathBuf, Rc<Shared>>::new();
        let mut object = |kind| match kind {
            Kind::File { path, number } => Some(Rc::new(Object {
                shared: by_path.entry(path.clone().into()).or_default().clone(),
                path: path.into(),
                number,
                counts: RefCell::default(),
                threads: Semaphore::new(THREADS_PER_FILE),
            })),
            _ => None,
        };
        let sets = setup.copies.into_iter().enumerate();
        Self {
            secret: setup.secret,
            identity: setup.identity,
            objects: setup.objects.into_iter().map(|it| object(it.kind)).collect(),
            joined: RefCell::default(),
            spare: Spare::default(),
            reports,
            copies: sets.flat_map(|(at, set)| set.into_iter().map(move |it| (it, at))).collect(),
            writers: Writers::default(),
            failed_reads: RefCell::default(),
            ledger: Ledger::default(),
            is_durable: setup.journaling.is_some_and(|it| it.directory.is_some()),
        }
    }

    pub(crate) fn object(&self, index: u64) -> Option<Rc<Object>> {
        self.objects.get(usize::try_from(index).ok()?)?.clone()
    }

    pub(crate) fn file_numbered(&self, number: u32) -> Option<Rc<Object>> {
        self.objects.iter().flatten().find(|it| it.number == number).cloned()
    }

    pub(crate) fn report(&self, report: Report) {
        // Nobody listens only while the process exits.
        let _ = self.reports.send(report);
    }

    pub(crate) fn status(&self) -> Status {
        let counts = |it: &Option<Rc<Object>>| it.as_ref().map(|it| it.counts.borrow().clone());
        Status {
            objects: self.objects.iter().map(|it| counts(it).unwrap_or_default()).collect(),
            joined: self.joined.borrow().iter().copied().collect(),
            ..Status::default()
        }
    }

    pub(crate) fn are_copies(&self, one: u32, other: u32) -> bool {
        let set = self.copies.get(&one);
        one != other && set.is_some() && set == self.copies.get(&other)
    }

    pub(crate) async fn audit(self: Rc<Self>, module: u32) {
        self.report_losses(self.writers.settle(module).await, |other| other == module);
        self.report(Report::Audited(module));
    }

    pub(crate) async fn finish(self: Rc<Self>) {
        self.report_losses(self.writers.settle_all().await, |_| true);
        self.report(Report::Finished(self.status()));
    }

    /// Reports these, and all other data of the chosen modules that did not arrive.
    fn report_losses(&self, mut losses: Vec<(u32, String)>, chosen: impl Fn(u32) -> bool) {
        losses.extend(self.failed_reads.borrow_mut().extract_if(.., |&module, _| chosen(module)));
        losses.extend(self.writers.take_unflushed(&chosen));
        for object in self.objects.iter().flatten() {
            losses.extend(object.history().take_losses(&chosen));
        }
        losses.into_iter().for_each(|(module, text)| self.report(Report::Lost(module, text)));
    }
}
