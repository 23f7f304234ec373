//! Finding out whether a run whose modules all wait can ever proceed.
//!
//! The daemons know who has a call waiting, but not what a module's other threads and children are
//! doing. So the agents are asked, after one survey and again after the next.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use sng_agent::Stillness;
use sng_agent::protocol::{DaemonKind, Order};
use sng_wire::control;

use super::context::Context;
use super::objects::Objects;
use super::waits;
use crate::Verdict;
use crate::layout::number;
use crate::limits::DEADLOCK_TIME;

#[derive(Default)]
pub struct Inquiry {
    /// The hosts that have yet to answer in this round.
    awaited: BTreeSet<usize>,
    /// The last sign of life as of the last survey.
    surveyed: Option<Instant>,
    round: Round,
    last_round: Round,
    /// Whether puts have been failed for want of memory.
    gave_up: bool,
}

#[derive(Default, PartialEq)]
struct Round {
    /// The last sign of life before it began.
    since: Option<Instant>,
    hosts: BTreeMap<usize, Option<Stillness>>,
}

impl Inquiry {
    pub fn record(&mut self, host: usize, answer: Option<Stillness>) {
        if self.awaited.remove(&host) {
            self.round.hosts.insert(host, answer);
        }
    }

    /// Whether no module, and no child of one, has run since `moved`, or is about to.
    fn is_still(&self, moved: Instant) -> bool {
        let Self { round, last_round, .. } = self;
        round == last_round
            && round.since == Some(moved)
            && round.hosts.values().all(Option::is_some)
    }

    /// Whether each thread of these processes and their descendants is known to be in a call that
    /// waits in an object, or to wait for a thread or a child.
    fn is_certain(&self, running: &[usize], calls: &HashMap<u32, usize>) -> bool {
        let hosts = self.round.hosts.values().map(|host| host.as_ref()?.threads.as_ref());
        let Some(hosts) = hosts.collect::<Option<Vec<_>>>() else { return false };
        let threads: HashMap<_, _> = hosts.into_iter().flatten().copied().collect();
        let is_held =
            |module| threads.get(&module).is_some_and(|it| Some(it) <= calls.get(&module));
        threads.len() == running.len() && running.iter().all(|&process| is_held(number(process)))
    }

    /// Follows each survey, given the last sign of life. It says whether it has acted on a standstill.
    pub fn inquire(
        &mut self,
        cx: &mut Context,
        objects: &Objects,
        running: &[usize],
        is_sending: bool,
        moved: Instant,
    ) -> bool {
        self.awaited.retain(|host| cx.hosts.is_serving(*host));
        let calls = objects.calls();
        let all_wait = running.iter().all(|&process| calls.contains_key(&number(process)));
        let has_just_moved = self.surveyed.replace(moved) != Some(moved);
        if running.is_empty() || !all_wait || has_just_moved || !self.awaited.is_empty() {
            return false;
        }
        if is_sending {
            self.round = Round::default();
        }
        if self.is_still(moved) && cx.now - moved >= DEADLOCK_TIME {
            if objects.lack_memory() {
                self.give_up(cx);
                return true;
            }
            let (verdict, cause) = match self.gave_up {
                true => (
                    Verdict::Broken,
                    "puts failed for want of memory, and now every module is waiting",
                ),
                false => (
                    Verdict::Deadlocked,
                    "deadlock: every module is waiting, and none can ever proceed",
                ),
            };
            if self.gave_up || self.is_certain(running, &calls) {
                let waits = waits::describe(cx.plan(), &objects.counts, running);
                cx.fail(verdict, format!("{cause}:{waits}"));
                return true;
            }
        }
        let round = Round { since: Some(moved), hosts: BTreeMap::new() };
        self.last_round = std::mem::replace(&mut self.round, round);
        self.awaited = cx.hosts.open().into_iter().filter(|&it| cx.hosts.is_serving(it)).collect();
        self.awaited.iter().for_each(|&host| cx.send(host, Order::Inspect));
        false
    }

    /// Nobody can make room, so the puts that wait for it must fail.
    fn give_up(&mut self, cx: &mut Context) {
        self.gave_up = true;
        for daemon in 0..cx.layout.daemons.len() {
            if cx.layout.daemons[daemon].kind == DaemonKind::Tsh {
                cx.order_daemon(daemon, control::Order::GiveUp);
            }
        }
    }
}
