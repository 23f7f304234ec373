//! The process groups of modules whose first process has ended, while others of theirs live on.
//!
//! Such a process may be finishing the module's output, so a module that has succeeded does not
//! count as ended until its group has, or the grace period has passed.

use std::time::{Duration, Instant};

use nix::sys::signal::killpg;
use nix::unistd::Pid;

use crate::limits::GROUP_POLL_TIME;

/// A module's end, which has yet to be reported.
pub struct Held {
    pub group: Pid,
    pub module: u32,
    pub status: i32,
    pub deadline: Instant,
}

#[derive(Default)]
pub struct Groups {
    /// An id is not used again while its group has a member.
    alive: Vec<Pid>,
    held: Vec<Held>,
}

impl Groups {
    /// Takes on the group of a process that has ended. False if it has no other member.
    pub fn adopt(&mut self, group: Pid) -> bool {
        let is_alive = has_members(group);
        self.alive.extend(is_alive.then_some(group));
        is_alive
    }

    pub fn hold(&mut self, held: Held) {
        self.held.push(held);
    }

    pub fn alive(&self) -> &[Pid] {
        &self.alive
    }

    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn postpone(&mut self, time: Duration) {
        self.held.iter_mut().for_each(|it| it.deadline += time);
    }

    /// No signal tells of a process that leaves its group, so this is when to look again.
    pub fn next_look(&self, now: Instant) -> Option<Instant> {
        self.holds_any().then(|| now + GROUP_POLL_TIME)
    }

    /// Forgets the groups that have emptied, and gives up their ends and those that `is_due`.
    pub fn release(&mut self, is_due: impl Fn(&Held) -> bool) -> Vec<Held> {
        self.alive.retain(|&group| has_members(group));
        self.held.extract_if(.., |it| is_due(it) || !has_members(it.group)).collect()
    }
}

fn has_members(group: Pid) -> bool {
    killpg(group, None).is_ok()
}
