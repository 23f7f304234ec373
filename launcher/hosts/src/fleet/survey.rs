//! Each host's state, as `cds` shows it.

use std::io;

use serde::Serialize;
use sng_agent::examination::{Description, Question};
use sng_agent::standing::{Absence, Key};
use sng_plan::{CONSOLE, Origin};

use super::Fleet;
use crate::limits::HOSTS_AT_ONCE;

/// How a run reaches a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// It is this machine.
    Local,
    /// Through its standing agent.
    Agent,
    /// Through ssh.
    Ssh,
    /// Through `srun`.
    Slurm,
}

/// What a host that is up says of itself.
#[derive(Clone, Debug, Serialize)]
pub struct Vitals {
    /// How it was reached.
    pub way: Way,
    /// The cores that a run may use.
    pub cores: usize,
    /// The load average of the last minute.
    pub load: f64,
    /// Bytes that new processes could take.
    pub free_memory: u64,
    /// The millions of floating-point operations that one core just did in a second.
    pub score: u64,
}

/// A host's vitals, or why it is down.
pub type HostState = Result<Vitals, String>;

impl Fleet {
    /// Asks every host, by the way that a run would take.
    pub fn survey(&self) -> io::Result<Vec<HostState>> {
        let key = Key::load()?;
        Ok(self.visit_all(HOSTS_AT_ONCE, |host| {
            let (way, _) = self.way_to(key.as_ref(), host);
            let mut examiner = self.examiner(host).map_err(|failure| failure.to_string())?;
            let facts = examiner.ask::<Description>(&Question::Describe)?.facts;
            let (cores, load, free_memory) = (facts.cores, facts.load, facts.free_memory);
            Ok(Vitals { way, cores, load, free_memory, score: examiner.ask(&Question::Speed)? })
        }))
    }

    /// With the reason why that is not a standing agent, if one was looked for.
    pub(super) fn way_to(&self, key: Option<&Key>, host: usize) -> (Way, Option<Absence>) {
        match key {
            _ if host == CONSOLE => (Way::Local, None),
            _ if self.pool.origin == Origin::Slurm => (Way::Slurm, None),
            None => (Way::Ssh, None),
            Some(key) => match self.find_agent(key, host) {
                Ok(_) => (Way::Agent, None),
                Err(absence) => (Way::Ssh, Some(absence)),
            },
        }
    }
}
