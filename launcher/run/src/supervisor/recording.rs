//! Has the hosts record a run, and puts its profile together.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sng_agent::protocol::Order;
use sng_plan::{PlacedKind, Plan};
use sng_record::collect::{Brief, Piece, Subject};
use sng_record::limits::{RECOVERIES, SPANS};
use sng_record::trace::BINDINGS;
use sng_record::{Host, Module, Object, ObjectKind, Profile, Recovery, Role, Run};
use sng_wire::control::Ready;

use super::context::Context;
use crate::layout::number;
use crate::{Job, Transport, Verdict};

/// It does nothing unless the job asks for a profile.
pub struct Recording {
    profile: Option<Profile>,
    /// By the plan's index of each host.
    hosts: HashMap<usize, Recorded>,
    has_slave: bool,
}

struct Recorded {
    /// Its index in the profile.
    index: usize,
    /// Those that it was given at first.
    processes: Vec<usize>,
}

impl Recording {
    /// For a run of which only the plan is known.
    pub fn new(job: &Job) -> Self {
        let plan = &job.plan;
        let has_slave = plan.processes.iter().any(|process| process.module.slave);
        let profile = job.record.then(|| blank_profile(job));
        let mut this = Self { profile, hosts: HashMap::new(), has_slave };
        plan.used_hosts().into_iter().for_each(|host| this.add_host(plan, host));
        (0..plan.processes.len()).for_each(|process| this.add_process(plan, process));
        if let Some(profile) = &mut this.profile {
            profile.objects.extend(plan.objects.iter().map(|object| {
                let kind = match object.kind {
                    PlacedKind::Space => ObjectKind::Space,
                    PlacedKind::Pipe { .. } => ObjectKind::Pipe,
                    PlacedKind::File { .. } => ObjectKind::File,
                };
                Object { name: object.name.clone(), kind, host: this.hosts[&object.host].index }
            }));
        }
        this
    }

    /// Takes in a host, unless it is known.
    pub fn add_host(&mut self, plan: &Plan, host: usize) {
        let Some(profile) = &mut self.profile else { return };
        self.hosts.entry(host).or_insert_with(|| {
            profile.hosts.push(Host { name: plan.hosts[host].name.clone(), ..Host::default() });
            Recorded { index: profile.hosts.len() - 1, processes: Vec::new() }
        });
    }

    /// Takes in the plan's next process, unless it is known. Its host must be.
    pub fn add_process(&mut self, plan: &Plan, index: usize) {
        let profile = self.profile.as_mut().filter(|it| it.modules.len() == index);
        let process = &plan.processes[index];
        let Some((profile, host)) = profile.zip(self.hosts.get_mut(&process.host)) else { return };
        host.processes.push(index);
        profile.run.joiners += usize::from(process.module.slave && process.rank >= plan.processors);
        profile.modules.push(Module {
            name: process.name.clone(),
            host: host.index,
            role: match process.module.slave {
                true => Role::Slave,
                false if self.has_slave || index == 0 => Role::Master,
                false => Role::Peer,
            },
            factor: process.module.factor,
            threshold: process.module.threshold,
            threads: Vec::new(),
            recoveries: Vec::new(),
        });
    }

    pub fn note_daemon(&mut self, cx: &Context, daemon: usize, ready: &Ready) {
        let daemon = &cx.layout.daemons[daemon];
        if let Some(host) = self.host(daemon.host) {
            host.drivers.push(format!("{} on {}", daemon.kind.name(), ready.io));
            // `tsh` before `fah`, whichever came up first.
            host.drivers.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// The first modules are about to start.
    pub fn note_launch(&mut self, cx: &Context) {
        self.profile.iter_mut().for_each(|it| it.run.launch_ns = nanoseconds(cx.elapsed()));
    }

    /// To come just before a host's first modules are started.
    pub fn start(&mut self, cx: &mut Context, host: usize) {
        let Some((profile, own)) = self.profile.as_mut().zip(self.hosts.get(&host)) else { return };
        profile.hosts[own.index].gap = Some("its recording was lost".into());
        let subject = |index: usize| {
            let bindings = cx.plan().processes[index].module.bindings.iter().take(BINDINGS.into());
            let objects = bindings.map(|binding| binding.object).collect();
            let is_worker = profile.modules[index].role != Role::Master;
            (number(index), Subject { is_worker, objects })
        };
        // A module whose host is lost goes to another.
        let modules = match cx.layout.home.is_some() && !cx.hosts[host].is_guest {
            true => (0..profile.modules.len()).map(subject).collect(),
            false => own.processes.iter().copied().map(subject).collect(),
        };
        let spans = SPANS * own.processes.len() / profile.modules.len().max(1);
        let brief =
            Brief { host: own.index, elapsed_ns: nanoseconds(cx.elapsed()), spans, modules };
        cx.send(host, Order::Record(brief, cx.layout.secret.clone()));
    }

    pub fn note_recovery(&mut self, cx: &Context, process: usize, cause: String) {
        let Some(profile) = &mut self.profile else { return };
        let module = &mut profile.modules[process];
        module.host = self.hosts.get(&cx.host_of(process)).map_or(module.host, |it| it.index);
        if module.recoveries.len() < RECOVERIES {
            module.recoveries.push(Recovery { at_ns: nanoseconds(cx.elapsed()), cause });
        }
    }

    pub fn note_undealt(&mut self, space: String) {
        let Some(profile) = &mut self.profile else { return };
        if !profile.run.undealt.contains(&space) {
            profile.run.undealt.push(space);
        }
    }

    pub fn note_name(&mut self, cx: &Context, object: usize) {
        if let Some(profile) = &mut self.profile {
            profile.objects[object].name.clone_from(&cx.plan().objects[object].name);
        }
    }

    pub fn on_recorded(&mut self, cx: &mut Context, from: usize, piece: Piece) {
        let Some(profile) = &mut self.profile else { return };
        match piece {
            Piece::Module(module, threads) => {
                if let Some(module) = profile.modules.get_mut(module as usize) {
                    module.threads = threads;
                }
            }
            Piece::Calls(calls) => profile.calls.push(calls),
            Piece::End { cores, gap } => {
                if let Some(gap) = &gap {
                    cx.notice(format!("warning: on {}, {gap}", cx.layout.host_name(from)));
                }
                if let Some(host) = self.host(from) {
                    (host.cores, host.gap) = (cores, gap);
                }
            }
        }
    }

    /// The profile of a run that has ended thus, with no more than so many objects.
    pub fn profile(
        &self,
        verdict: Verdict,
        elapsed: Duration,
        objects: usize,
    ) -> Option<Arc<Profile>> {
        let mut profile = self.profile.clone()?;
        profile.objects.truncate(objects);
        profile.run.wall_ns = nanoseconds(elapsed);
        profile.run.failure = verdict.failure().map(Into::into);
        Some(profile.into())
    }

    fn host(&mut self, host: usize) -> Option<&mut Host> {
        self.profile.as_mut()?.hosts.get_mut(self.hosts.get(&host)?.index)
    }
}

fn blank_profile(job: &Job) -> Profile {
    let run = Run {
        application: job.plan.name.clone(),
        release: env!("CARGO_PKG_VERSION").into(),
        started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()),
        processors: job.plan.processors,
        transport: if job.transport == Transport::Tcp { "tcp" } else { "auto" }.into(),
        batch: job.batch,
        bind: job.bind,
        ft: job.recovery.is_some(),
        ..Run::default()
    };
    let (hosts, objects, modules, calls) = Default::default();
    Profile { run, hosts, objects, modules, calls }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
