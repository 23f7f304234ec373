//! The hosts that join a running run: who may come, and how each leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use sng_agent::Facts;
use sng_agent::protocol::Order;
use sng_join::Offer;
use sng_plan::limits::NAME_BYTES;
use sng_plan::{Allotment, CONSOLE, Host};
use sng_wire::journal;

use super::context::Context;
use super::hosts::Stage;
use super::messages::{Action, Venue};
use crate::Verdict;
use crate::layout::number;
use crate::limits::{JOINERS, JOINERS_AT_ONCE, LOST_TIME};

struct Guest {
    offer: Offer,
    /// Those that have yet to end.
    workers: BTreeSet<usize>,
    is_leaving: bool,
}

#[derive(Default)]
pub struct Guests {
    /// By host, until it has no worker left.
    present: BTreeMap<usize, Guest>,
    /// The workers that those have, or have asked for.
    seated: usize,
    /// Those that have been asked for in all, with those of the run that this one resumes.
    ever: usize,
    /// The first workers that may not have ended. While there are any, hosts may join.
    first_workers: Vec<usize>,
}

impl Guests {
    /// The run's modules have been started.
    pub fn invite(&mut self, cx: &mut Context) {
        if !cx.layout.job.takes_late_hosts {
            return;
        }
        let is_worker = |&it: &usize| cx.plan().processes[it].module.slave;
        self.first_workers = (0..cx.layout.joiners().start).filter(is_worker).collect();
        self.ever = cx.layout.joiners().len();
        let (listen, addresses) = cx.layout.door();
        let (application, host) = (cx.plan().name.clone(), cx.layout.host_name(CONSOLE).into());
        cx.actions.push(Action::Invite(Venue { application, host, listen, addresses }));
    }

    pub fn on_knock(&mut self, cx: &mut Context, offer: Offer) {
        let patience = cx.layout.job.host_timeout.unwrap_or(LOST_TIME);
        let verdict = self.admit(cx, offer).map(|host| (host, patience));
        cx.actions.push(Action::Answer(verdict));
    }

    /// Gives a host its index, or the reason why it may not join.
    fn admit(&mut self, cx: &mut Context, mut offer: Offer) -> Result<usize, String> {
        if self.first_workers.is_empty() || !cx.is_running() {
            return Err("its run is ending".into());
        } else if offer.workers == 0 || offer.workers > JOINERS_AT_ONCE - self.seated {
            let seated = self.seated;
            return Err(format!(
                "{seated} workers have joined its run, and the limit is {JOINERS_AT_ONCE} at a time"
            ));
        } else if self.ever + offer.workers > JOINERS {
            return Err(format!(
                "its run has reached the limit of {JOINERS} workers that ever join"
            ));
        }
        offer.host.truncate(offer.host.floor_char_boundary(NAME_BYTES));
        let allotment = offer.allotment.map(|(cores_per_task, gpus_per_task, pools_gpus)| {
            Allotment { cores_per_task, gpus_per_task, pools_gpus, ..Allotment::default() }
        });
        let host =
            cx.layout.add_guest(Host { allotment, cores: offer.cores, ..Host::named(&offer.host) });
        cx.hosts.add(host, true);
        (self.seated, self.ever) = (self.seated + offer.workers, self.ever + offer.workers);
        self.present.insert(host, Guest { offer, workers: BTreeSet::new(), is_leaving: false });
        Ok(host)
    }

    /// Lays out a guest that has described itself. Returns its workers, and its `tsh`.
    pub fn employ(
        &mut self,
        cx: &mut Context,
        host: usize,
        facts: Facts,
    ) -> Option<(Range<usize>, usize)> {
        let guest =
            self.present.get_mut(&host).filter(|_| cx.hosts.stage(host) == Stage::Called)?;
        let count = room(cx, &guest.offer, &facts);
        if count == 0 {
            let text = format!("{} has no room for a worker of this run", guest.offer.host);
            cx.fail_on(host, Verdict::NotStarted, text);
            return None;
        }
        self.seated -= std::mem::replace(&mut guest.offer.workers, count) - count;
        let (workers, relay) = cx.layout.employ(host, facts, count);
        guest.workers.extend(workers.clone());
        cx.order_home(journal::Order::Admit(number(workers.end)));
        if cx.is_suspended {
            cx.send(host, Order::Suspend);
        }
        Some((workers, relay))
    }

    /// The workers to start on a host that has come to serve.
    pub fn on_serving(&self, cx: &mut Context, host: usize) -> Vec<usize> {
        let Some(Guest { offer, workers, .. }) = self.present.get(&host) else { return Vec::new() };
        cx.notice(match workers.len() {
            1 => format!("1 worker has joined from {}", offer.host),
            count => format!("{count} workers have joined from {}", offer.host),
        });
        workers.iter().copied().collect()
    }

    /// Has a guest's workers finish their tasks. Returns those that will never start.
    pub fn leave(&mut self, cx: &mut Context, host: usize) -> Vec<usize> {
        let Some(guest) = self.present.get_mut(&host) else { return Vec::new() };
        if !std::mem::replace(&mut guest.is_leaving, true) {
            guest.workers.iter().for_each(|&it| cx.order_home(journal::Order::Dismiss(number(it))));
        }
        if cx.hosts.is_serving(host) || !cx.hosts.is_open(host) {
            return Vec::new();
        }
        cx.vacate(host);
        self.remove(host)
    }

    /// A guest has been hung up on. Returns the workers that it had.
    pub fn on_dropped(&mut self, cx: &mut Context, host: usize) -> Vec<usize> {
        if cx.hosts[host].has_backlog && !cx.is_stopping() {
            let name = cx.layout.host_name(host);
            let text =
                format!("{name} held output that had yet to be read, which cannot be recovered");
            cx.fail(Verdict::Broken, text);
        }
        self.leave(cx, host);
        self.remove(host)
    }

    /// Forgets a guest, and returns the workers that it has left.
    fn remove(&mut self, host: usize) -> Vec<usize> {
        let Some(guest) = self.present.remove(&host) else { return Vec::new() };
        self.seated -= guest.offer.workers;
        guest.workers.into_iter().collect()
    }

    /// A process has ended for good. A guest goes with its last.
    pub fn on_ended(&mut self, cx: &mut Context, process: usize) {
        let host = cx.host_of(process);
        let Some(guest) = self.present.get_mut(&host) else { return };
        if guest.workers.remove(&process) && guest.workers.is_empty() && cx.is_running() {
            self.remove(host);
            cx.vacate(host);
        }
    }

    /// Closes the door if the first workers have just ended, or the run is stopping. It returns the guests then.
    pub fn close(&mut self, cx: &mut Context, has_ended: impl Fn(usize) -> bool) -> Vec<usize> {
        let was_open = !self.first_workers.is_empty();
        while self.first_workers.pop_if(|it| has_ended(*it) || cx.is_stopping()).is_some() {}
        if !was_open || !self.first_workers.is_empty() {
            return Vec::new();
        }
        cx.actions.push(Action::CloseDoor);
        self.present.keys().copied().filter(|_| cx.is_running()).collect()
    }
}

/// The workers that a host gets. If the user has chosen too many, its agent says so.
fn room(cx: &Context, offer: &Offer, facts: &Facts) -> usize {
    let job = &cx.layout.job;
    let by_share = job.share.room(offer.cores.unwrap_or(facts.cores), facts.gpus);
    let each = job.planning.as_ref().and_then(|it| it.worker_memory);
    let by_memory = each.and_then(|each| usize::try_from(facts.free_memory / each.max(1)).ok());
    by_share
        .filter(|_| !offer.is_chosen)
        .into_iter()
        .chain(by_memory)
        .fold(offer.workers, usize::min)
}
