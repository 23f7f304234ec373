//! The first step of a run: calling its hosts, all at once, and planning for those that answer.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use sng_agent::Facts;
use sng_agent::protocol::{Order, Report};
use sng_plan::{CONSOLE, Origin};
use sng_watch::{Answer, Control, Request};

use crate::inbox::{Inbox, Mail};
use crate::limits::{DESCRIPTORS_PER_HOST, FAILURES_SHOWN, HANG_UP_TIME, HOST_TIME, LOST_TIME};
use crate::network::Survey;
use crate::reach::{Cord, Reach};
use crate::stream::AgentStream;
use crate::supervisor::{Event, starting_summary, stopping_notice};
use crate::{Job, Verdict, no_kill};

/// Why a run ends before it has started.
pub type Refusal = (Verdict, String);

pub struct Connector<'a> {
    /// The hosts that have been called and have not hung up.
    pub streams: HashMap<usize, AgentStream>,
    pub survey: Survey,
    called: BTreeSet<usize>,
    down: usize,
    reach: Arc<Reach>,
    inbox: &'a Inbox,
    events: &'a Receiver<Mail>,
    notify: &'a dyn Fn(String),
}

impl<'a> Connector<'a> {
    pub fn new(
        job: &Job,
        inbox: &'a Inbox,
        events: &'a Receiver<Mail>,
        notify: &'a dyn Fn(String),
    ) -> Self {
        let origin = job.pool_origin();
        let reach =
            Arc::new(Reach::new(job.sng.clone(), origin, job.host_timeout.unwrap_or(HOST_TIME)));
        let (streams, survey, called) = Default::default();
        Self { streams, survey, called, down: 0, reach, inbox, events, notify }
    }

    /// Leaves `job` with its final plan, and a stream to each host that this uses.
    pub fn gather(&mut self, job: &mut Job) -> Result<(), Refusal> {
        let mut hosts = match &job.planning {
            Some(planning) => planning.first_hosts(&job.plan),
            None => job.plan.used_hosts().into_iter().collect(),
        };
        let has_demands = job.planning.as_ref().is_some_and(|it| it.has_demands());
        if has_demands || job.plan.hosts.len() > 1 || job.takes_late_hosts {
            self.survey.insert(CONSOLE, Facts::gather());
        }
        self.call(job, hosts)?;
        // All the others at once, so that silent hosts cost two waits at most.
        if let Some(planning) = job.planning.as_ref().filter(|_| self.down > 0) {
            hosts = planning.all_hosts();
            self.call(job, hosts)?;
        }
        if let unnamed @ 1.. = self.down.saturating_sub(FAILURES_SHOWN) {
            (self.notify)(format!("warning: further hosts that are left out: {unnamed}"));
        }
        if let Some(planning) = &mut job.planning {
            job.plan = planning.plan(&self.survey).map_err(|why| (Verdict::NotStarted, why))?;
            job.plan.warnings.iter().for_each(|text| (self.notify)(format!("warning: {text}")));
            planning.idle_cores(&job.plan).inspect(|text| (self.notify)(format!("hint: {text}")));
        }
        no_kill::warning(job).into_iter().for_each(self.notify);
        let used = job.plan.used_hosts();
        for (_, spare) in self.streams.iter().filter(|it| used.binary_search(it.0).is_err()) {
            spare.send(Order::Finish);
        }
        if used.contains(&CONSOLE) {
            let reach = Arc::clone(&self.reach);
            let connect = move |cord: &Cord| reach.start_here(&["agent"], cord);
            self.streams.insert(CONSOLE, AgentStream::open(CONSOLE, connect, None, self.inbox));
        }
        Ok(())
    }

    fn call(&mut self, job: &mut Job, mut hosts: BTreeSet<usize>) -> Result<(), Refusal> {
        hosts.retain(|&host| host != CONSOLE && self.called.insert(host));
        reserve_descriptors(self.called.len())?;
        for &index in &hosts {
            let (reach, host) = (Arc::clone(&self.reach), job.plan.hosts[index].clone());
            let connect = move |cord: &Cord| reach.start(&host, &["agent"], cord);
            let stream =
                AgentStream::open(index, connect, job.host_timeout.or(Some(LOST_TIME)), self.inbox);
            // Slurm announces a suspension. The others may stop this process and leave its agents.
            let origin = job.pool_origin();
            if origin.scheduler().is_some() && origin != Origin::Slurm {
                stream.send(Order::Persist);
            }
            stream.send(Order::Describe);
            self.streams.insert(index, stream);
        }
        while !hosts.is_empty()
            && let Ok(Mail::Event(event, marker)) = self.events.recv()
        {
            if let Some(host) = self.handle(job, event)? {
                hosts.remove(&host);
            }
            // A stream that is still connecting would hold a marker back.
            let connected = self.streams.iter().filter(|it| !hosts.contains(it.0));
            marker.inspect(|marker| connected.for_each(|(_, stream)| stream.mark(marker.clone())));
        }
        Ok(())
    }

    /// Returns the host that the event settles, if any.
    fn handle(&mut self, job: &mut Job, event: Event) -> Result<Option<usize>, Refusal> {
        match (event, &mut job.planning) {
            (Event::Report(host, Report::Facts(facts)), _) => {
                self.survey.insert(host, facts);
                return Ok(Some(host));
            }
            // The job pays for all its hosts, and a warning in its log is read too late.
            (Event::Down(host, reason), Some(planning))
                if planning.pool.origin.scheduler().is_some() && job.recovery.is_none() =>
            {
                self.streams.remove(&host);
                let name = &job.plan.hosts[host].name;
                let advice = "With --ft, a run goes on without such a host of its job";
                let text =
                    format!("cannot start on {name}: {}. {advice}", reason.trim_end_matches('.'));
                return Err((Verdict::NotStarted, text));
            }
            (Event::Down(host, reason), Some(planning)) => {
                self.streams.remove(&host);
                planning.leave_out(host);
                self.down += 1;
                if self.down <= FAILURES_SHOWN {
                    let name = &job.plan.hosts[host].name;
                    (self.notify)(format!("warning: {name} is left out: {reason}"));
                }
                return Ok(Some(host));
            }
            (Event::Down(host, reason) | Event::Closed(host, reason), _) => {
                self.streams.remove(&host);
                let name = &job.plan.hosts[host].name;
                return Err((Verdict::NotStarted, format!("cannot start on {name}: {reason}")));
            }
            (Event::Interrupt(signal), _) => {
                return Err((Verdict::Interrupted(signal), stopping_notice(signal)));
            }
            (Event::Request(request, reply), _) => {
                let _ = reply.send(self.answer(job, &request));
            }
            (Event::Suspend, _) => self.streams.values().for_each(|it| it.send(Order::Suspend)),
            (Event::Resume, _) => self.streams.values().for_each(|it| it.send(Order::Resume)),
            _ => {}
        }
        Ok(None)
    }

    /// Answers one who watches, since there is no supervisor yet.
    fn answer(&self, job: &Job, request: &Request) -> Answer {
        match request {
            Request::Summary => Answer::Summary(starting_summary(job).into()),
            Request::Snapshot => Answer::Snapshot(Box::new(starting_summary(job).into())),
            Request::Refresh | Request::End => Answer::Done,
            Request::Control(Control::Kill) => {
                self.inbox.post(Event::Interrupt(nix::libc::SIGTERM));
                Answer::Done
            }
            Request::Control(_) => Answer::Refused("the run is still calling its hosts".into()),
        }
    }

    /// Hangs up on every host, and waits a while for the local ends of the streams to go.
    pub fn dismiss(&mut self) {
        self.streams.values().for_each(AgentStream::hang_up);
        let deadline = Instant::now() + HANG_UP_TIME;
        let left = || deadline.saturating_duration_since(Instant::now());
        while !self.streams.is_empty()
            && let Ok(Mail::Event(event, _)) = self.events.recv_timeout(left())
        {
            if let Event::Down(host, _) | Event::Closed(host, _) = event {
                self.streams.remove(&host);
            }
        }
    }
}

/// Raises the soft limit no further than needed, since this host's modules inherit it.
fn reserve_descriptors(hosts: usize) -> Result<(), Refusal> {
    let needed = hosts as u64 * DESCRIPTORS_PER_HOST + sng_agent::limits::SPARE_DESCRIPTORS;
    match getrlimit(Resource::RLIMIT_NOFILE) {
        Ok((soft, hard)) if hosts > 0 && soft < needed => {
            setrlimit(Resource::RLIMIT_NOFILE, needed, hard).map_err(|_| {
                let text = format!(
                    "{hosts} hosts take {needed} open files here and the hard limit is {hard}; \
                     raise it (ulimit -Hn) or use fewer hosts"
                );
                (Verdict::NotStarted, text)
            })
        }
        _ => Ok(()),
    }
}
