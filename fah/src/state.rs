//! What all the tasks share: the files that may be served, their counts, and the way to the agent.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use sng_wire::Secret;
use sng_wire::control::{Kind, ObjectStatus, Report, Setup, Status};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Notify, Semaphore};

use crate::limits::{FINISH_TIME, THREADS_PER_FILE};
use crate::spare::Spare;

pub(crate) struct State {
    pub(crate) secret: Secret,
    pub(crate) identity: u32,
    /// One entry for each of the setup's objects. `None` is not a file.
    objects: Vec<Option<Rc<Object>>>,
    pub(crate) joined: RefCell<BTreeSet<u32>>,
    pub(crate) spare: Spare,
    reports: UnboundedSender<Report>,
    /// What to say if a connection that may write ends now, by the connection's number.
    writers: RefCell<BTreeMap<u64, Option<String>>>,
    next_writer: Cell<u64>,
    progress: Notify,
}

pub(crate) struct Object {
    pub(crate) path: PathBuf,
    pub(crate) counts: RefCell<ObjectStatus>,
    /// Output that a module took with it. It is reported when the run finishes: if the module
    /// crashed, the run has ended before then, with the real cause.
    pub(crate) abandoned: RefCell<Option<String>>,
    threads: Semaphore,
}

impl Object {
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
        let object = |kind| match kind {
            Kind::File { path } => Some(Rc::new(Object {
                path: path.into(),
                counts: RefCell::default(),
                abandoned: RefCell::default(),
                threads: Semaphore::new(THREADS_PER_FILE),
            })),
            _ => None,
        };
        Self {
            secret: setup.secret,
            identity: setup.identity,
            objects: setup.objects.into_iter().map(|it| object(it.kind)).collect(),
            joined: RefCell::default(),
            spare: Spare::default(),
            reports,
            writers: RefCell::default(),
            next_writer: Cell::new(0),
            progress: Notify::new(),
        }
    }

    pub(crate) fn object(&self, index: u64) -> Option<Rc<Object>> {
        self.objects.get(usize::try_from(index).ok()?)?.clone()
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
            times: Vec::new(),
        }
    }

    /// Waits for the writers' connections to end, and reports all output that did not arrive.
    pub(crate) async fn finish(&self) {
        while !self.writers.borrow().is_empty()
            && tokio::time::timeout(FINISH_TIME, self.progress.notified()).await.is_ok()
        {}
        let abandoned = self.objects.iter().flatten().filter_map(|it| it.abandoned.take());
        for loss in self.writers.take().into_values().flatten().chain(abandoned) {
            self.report(Report::Fault(loss));
        }
        self.report(Report::Finished(self.status()));
    }
}

/// A connection whose file is open for writing. The daemon does not finish while one makes progress.
pub(crate) struct Writer<'a> {
    state: &'a State,
    number: u64,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(state: &'a State) -> Self {
        let number = state.next_writer.replace(state.next_writer.get() + 1);
        let writer = Self { state, number };
        writer.risks(None);
        writer
    }

    /// Records what is lost if this connection gets no further, and returns the last such record.
    pub(crate) fn risks(&self, loss: Option<String>) -> Option<String> {
        self.state.writers.borrow_mut().insert(self.number, loss).flatten()
    }

    pub(crate) fn progresses(&self) {
        self.state.progress.notify_waiters();
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.state.writers.borrow_mut().remove(&self.number);
        self.progresses();
    }
}
