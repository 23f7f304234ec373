//! What the user's hosts last said of themselves.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use sng_hosts::fleet::{Fleet, HostState};
use sng_plan::{Host, Pool};
use sng_run::limits::HOST_TIME;

use crate::lock::lock;

/// Asks the hosts as `cds -a` does, in the background since a silent one takes long.
#[derive(Default)]
pub struct Survey(Mutex<Answers>);

#[derive(Default)]
struct Answers {
    states: HashMap<(String, Option<String>), HostState>,
    finished: Option<Instant>,
    is_under_way: bool,
}

impl Survey {
    /// Does nothing if one is under way, or if all of `pool` has answered within `age`.
    pub fn renew(self: &Arc<Self>, pool: Pool, age: Duration) -> io::Result<()> {
        let fleet = Fleet::new(pool, HOST_TIME)?;
        let mut answers = lock(&self.0);
        let is_whole = fleet.hosts().all(|host| answers.states.contains_key(&key(host)));
        let is_fresh = is_whole && answers.finished.is_some_and(|at| at.elapsed() < age);
        if answers.is_under_way || is_fresh {
            return Ok(());
        }
        let survey = Arc::clone(self);
        thread::Builder::new().spawn(move || {
            let all_down = |error: io::Error| vec![Err(error.to_string()); fleet.hosts().count()];
            let states = fleet.hosts().map(key).zip(fleet.survey().unwrap_or_else(all_down));
            let (states, finished) = (states.collect(), Some(Instant::now()));
            *lock(&survey.0) = Answers { states, finished, is_under_way: false };
        })?;
        answers.is_under_way = true;
        Ok(())
    }

    pub fn is_under_way(&self) -> bool {
        lock(&self.0).is_under_way
    }

    pub fn state(&self, host: &Host) -> Option<HostState> {
        lock(&self.0).states.get(&key(host)).cloned()
    }
}

fn key(host: &Host) -> (String, Option<String>) {
    (host.address.to_ascii_lowercase(), host.login.clone())
}
