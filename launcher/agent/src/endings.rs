//! From the exit of a module's process to the report of its end.
//!
//! Its other processes may be finishing its output, so a module that has succeeded is *held* until
//! its process group is empty, or the grace period has passed. So is one that has died in a run that
//! recovers, whose group is killed: none of it may work beside the replacement.

use std::collections::{HashMap, HashSet};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgid};
use sng_shm::page::{Pages, Place};

use crate::descendants;
use crate::leftovers::Signs;
use crate::limits::GROUP_POLL_TIME;
use crate::protocol::{Ending, Launch, Leftover, Report};

struct Held {
    group: Pid,
    module: u32,
    ending: Ending,
    deadline: Instant,
    is_fenced: bool,
}

#[derive(Default)]
pub struct Endings {
    pages: Pages,
    /// By module. A replacement takes over its predecessor's.
    places: HashMap<u32, Place>,
    /// The modules whose files others wait to read.
    awaited: HashSet<u32>,
    /// The modules that may be replaced.
    replaceable: HashSet<u32>,
    /// Those for which status 0 is no success.
    must_term: HashSet<u32>,
    /// Those of exited modules that still have members, and whose ids are therefore not used again.
    groups: Vec<Pid>,
    held: Vec<Held>,
    /// The end of the grace period of the last module to exit.
    grace_ends: Option<Instant>,
}

impl Endings {
    /// Prepares for one of the host's `count` modules, and returns the address of its page. It can
    /// do without one.
    pub fn expect(&mut self, launch: &Launch, count: usize) -> Option<String> {
        if launch.has_readers {
            self.awaited.insert(launch.module);
        }
        if launch.must_term {
            self.must_term.insert(launch.module);
        }
        if launch.tag.is_some() {
            self.replaceable.insert(launch.module);
        }
        if !self.places.contains_key(&launch.module) {
            // Many more may come from other hosts, and each file of pages takes a descriptor.
            let count = count.max(self.places.len());
            self.places.insert(launch.module, self.pages.add(launch.pipe_ends, count).ok()?);
        }
        self.places.get(&launch.module).map(Place::address)
    }

    /// A module's process, which led this group, has exited.
    pub fn exited(
        &mut self,
        group: Pid,
        module: u32,
        status: ExitStatus,
        grace: Duration,
        stopping: bool,
    ) {
        let ending = match Ending::from(status) {
            Ending::Exited(0) if self.must_term.contains(&module) => Ending::Quit,
            ending => ending,
        };
        let deadline = Instant::now() + grace;
        self.grace_ends = Some(deadline);
        self.groups.push(group);
        let is_fenced = !stopping && !ending.is_success() && self.replaceable.contains(&module);
        if is_fenced {
            let _ = killpg(group, Signal::SIGKILL);
        }
        self.held.push(Held { group, module, ending, deadline, is_fenced });
    }

    /// Reports the ends that have waited long enough: all of them, if the run is `stopping`. Returns
    /// the modules among them whose groups were killed.
    pub fn release(
        &mut self,
        now: Instant,
        stopping: bool,
        signs: &Signs<'_>,
        reports: &mut Vec<Report>,
    ) -> Vec<u32> {
        self.groups.retain(|&group| has_members(group));
        let is_due = |it: &mut Held| {
            let is_held = it.ending.is_success() || it.is_fenced;
            stopping || !is_held || it.deadline <= now || !has_members(it.group)
        };
        let due = Vec::from_iter(self.held.extract_if(.., is_due));
        if !stopping {
            reports.extend(self.work_in_hand(&due, signs));
        }
        let fenced = Vec::from_iter(due.iter().filter(|it| it.is_fenced).map(|it| it.module));
        for Held { module, ending, is_fenced, .. } in due {
            // The replacement finds its own places in pipes, and makes good what was lost.
            if let Some(place) = self.places.get(&module).filter(|_| is_fenced)
                && place.clear().is_err()
            {
                self.places.remove(&module);
            }
            // A loss must keep a module's readers from starting, but not take the blame for its crash.
            let at = reports.len() + usize::from(!ending.is_success());
            reports.push(Report::Ended { module, ending, asked: stopping });
            if let Some(text) = self.places.get(&module).and_then(Place::take_loss) {
                reports.insert(at, Report::Lost(module, text));
            }
        }
        fenced
    }

    /// A loss for each process of these modules that is at work as their readers are about to start.
    fn work_in_hand(&self, due: &[Held], signs: &Signs<'_>) -> Vec<Report> {
        let is_awaited = |it: &&Held| it.ending.is_success() && self.awaited.contains(&it.module);
        let awaited = due.iter().filter(is_awaited).filter(|it| has_members(it.group));
        let awaited = HashMap::<_, _>::from_iter(awaited.map(|it| (it.group, it.module)));
        let module_of = |pid| awaited.get(&getpgid(Some(pid)).ok()?).copied();
        let mut members = if awaited.is_empty() { Vec::new() } else { descendants::children() };
        members.retain(|&pid| module_of(pid).is_some());
        let loss = |(pid, Leftover { command, unfinished })| {
            let text = format!(
                "left {command:?} behind, which {} at the end of the grace period; `--grace` gives \
                 it longer",
                unfinished?
            );
            Some(Report::Lost(module_of(pid)?, text))
        };
        signs.describe(members).into_iter().filter_map(loss).collect()
    }

    /// The losses that processes have noted after their module's end.
    pub fn late_losses(&self) -> impl Iterator<Item = Report> {
        let loss =
            |(&module, place): (&u32, &Place)| Some(Report::Lost(module, place.take_loss()?));
        self.places.iter().filter_map(loss)
    }

    pub fn groups(&self) -> &[Pid] {
        &self.groups
    }

    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn grace_ends(&self) -> Option<Instant> {
        self.grace_ends
    }

    pub fn postpone(&mut self, time: Duration) {
        let deadlines = self.held.iter_mut().map(|it| &mut it.deadline);
        deadlines.chain(&mut self.grace_ends).for_each(|deadline| *deadline += time);
    }

    /// No signal tells of a process that leaves its group, so this is when to look again.
    pub fn next_look(&self, now: Instant) -> Option<Instant> {
        self.holds_any().then(|| now + GROUP_POLL_TIME)
    }
}

fn has_members(group: Pid) -> bool {
    killpg(group, None).is_ok()
}
