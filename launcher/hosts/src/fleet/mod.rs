//! A pool's hosts between runs: visiting them all at once, and their state.

mod examiner;
mod state;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use sng_agent::examination::{Description, Question};
use sng_agent::standing::{self, Absence, Key};
use sng_plan::{CONSOLE, Entry, Host, HostsFile, Origin, Pool};
use sng_run::limits::FINDING_TIME;
use sng_run::reach::{Failure, Reach};

pub(crate) use self::examiner::Examiner;
pub use self::state::{HostState, Vitals, Way};
use crate::limits::HOSTS_AT_ONCE;

/// Hosts to act on. Many are visited at once, and answers come in the order of [`Fleet::hosts`].
pub struct Fleet {
    pub(crate) pool: Pool,
    /// Indexes into the pool's hosts.
    members: Vec<usize>,
    pub(crate) sng: PathBuf,
    pub(crate) reach: Reach,
    pub(crate) patience: Duration,
}

impl Fleet {
    /// The hosts that offer the pool a slot. One that is silent for `patience` counts as down.
    pub fn new(pool: Pool, patience: Duration) -> io::Result<Self> {
        let mut members: Vec<_> = pool.lines.iter().map(|line| line.0).collect();
        members.sort_unstable();
        members.dedup();
        let sng = std::env::current_exe()?;
        Ok(Self {
            reach: Reach::new(sng.clone(), pool.origin, patience),
            pool,
            members,
            sng,
            patience,
        })
    }

    /// Adds this machine, which has a part in every run even if it offers no slot.
    #[must_use]
    pub fn with_console(mut self) -> Self {
        if self.members.first() != Some(&CONSOLE) {
            self.members.insert(0, CONSOLE);
        }
        self
    }

    /// Where the hosts came from.
    pub fn origin(&self) -> Origin {
        self.pool.origin
    }

    /// Each host once, this machine first.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.members.iter().map(|&index| &self.pool.hosts[index])
    }

    /// Asks every host, by the way that a run would take.
    pub fn survey(&self) -> io::Result<Vec<HostState>> {
        let key = Key::load()?;
        Ok(self.visit_all(HOSTS_AT_ONCE, |host| {
            let (way, _) = self.way_to(key.as_ref(), host);
            let mut examiner = self.examiner(host).map_err(|failure| failure.to_string())?;
            let way = examiner.way(way);
            let facts = examiner.ask::<Description>(&Question::Describe)?.facts;
            let (cores, load, free_memory) = (facts.cores, facts.load, facts.free_memory);
            Ok(Vitals { way, cores, load, free_memory, score: examiner.ask(&Question::Speed)? })
        }))
    }

    /// The pool's lines whose hosts are up, given the answers to a [survey](Self::survey).
    pub fn live_lines(&self, states: &[HostState]) -> Result<HostsFile, String> {
        let is_up = |host| self.members.binary_search(host).is_ok_and(|at| states[at].is_ok());
        let mut file = HostsFile::default();
        for &(host, slots) in self.pool.lines.iter().filter(|line| is_up(&line.0)) {
            file.push(Entry { host: self.pool.hosts[host].clone(), slots, selected: true })?;
        }
        Ok(file)
    }

    /// The last that a run would try, with the reason why that is not a standing agent, if one was
    /// looked for.
    pub(crate) fn way_to(&self, key: Option<&Key>, host: usize) -> (Way, Option<Absence>) {
        match key {
            _ if host == CONSOLE => (Way::Local, None),
            _ if self.pool.origin == Origin::Slurm => (Way::Slurm, None),
            _ if self.pool.origin.scheduler().is_some() => (Way::Ssh, None),
            None => (Way::Ssh, None),
            Some(key) => match self.find_agent(key, host) {
                Ok(_) => (Way::Agent, None),
                Err(absence) => (Way::Ssh, Some(absence)),
            },
        }
    }

    pub(crate) fn find_agent(&self, key: &Key, host: usize) -> Result<SocketAddr, Absence> {
        let host = &self.pool.hosts[host];
        standing::find(key, &host.address, host.login.as_deref(), FINDING_TIME.min(self.patience))
    }

    pub(crate) fn examiner(&self, host: usize) -> Result<Examiner, Failure> {
        let far = (host != CONSOLE).then(|| &self.pool.hosts[host]);
        Examiner::start(&self.reach, far, self.patience)
    }

    pub(crate) fn visit_all<T: Send>(
        &self,
        at_once: usize,
        visit: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while let Some(&host) = self.members.get(next.fetch_add(1, Ordering::Relaxed)) {
                let result = visit(host);
                results.lock().unwrap_or_else(PoisonError::into_inner).push((host, result));
            }
        };
        thread::scope(|scope| {
            for _ in 1..at_once.min(self.members.len()) {
                // With fewer threads it only takes longer.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
