//! Has the hosts record a run, and puts its profile together.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use sng_agent::protocol::Order;
use sng_plan::{PlacedKind, Plan};
use sng_record::collect::{Brief, Piece, Subject};
use sng_record::limits::{RECOVERIES, SPANS};
use sng_record::trace::BINDINGS;
use sng_record::{Host, Module, Object, ObjectKind, Profile, Recovery, Role, Run};

use super::{Action, Show, Supervisor};
use crate::layout::number;
use crate::{Job, Transport, Verdict};

/// The profile of a run of which nothing is known yet.
pub fn blank_profile(job: &Job) -> Profile {
    let plan = &job.plan;
    let hosts = plan.used_hosts();
    let host = |host: usize| hosts.partition_point(|&other| other < host);
    let modules = plan.processes.iter().zip(roles(plan)).map(|(process, role)| Module {
        name: process.name.clone(),
        host: host(process.host),
        role,
        factor: process.module.factor,
        threshold: process.module.threshold,
        threads: Vec::new(),
        recoveries: Vec::new(),
    });
    let objects = plan.objects.iter().map(|object| {
        let kind = match object.kind {
            PlacedKind::Space => ObjectKind::Space,
            PlacedKind::Pipe { .. } => ObjectKind::Pipe,
            PlacedKind::File { .. } => ObjectKind::File,
        };
        Object { name: object.name.clone(), kind, host: host(object.host) }
    });
    let run = Run {
        application: plan.name.clone(),
        release: env!("CARGO_PKG_VERSION").into(),
        started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()),
        processors: plan.processors,
        transport: if job.transport == Transport::Tcp { "tcp" } else { "auto" }.into(),
        batch: job.batch,
        bind: job.bind,
        ft: job.recovery.is_some(),
        ..Run::default()
    };
    let named = |&host: &usize| Host { name: plan.hosts[host].name.clone(), ..Host::default() };
    Profile {
        run,
        hosts: hosts.iter().map(named).collect(),
        objects: objects.collect(),
        modules: modules.collect(),
        calls: Vec::new(),
    }
}

/// Says how the run ended.
pub fn conclude(mut profile: Profile, verdict: Verdict, elapsed: Duration) -> Profile {
    profile.run.wall_ns = nanoseconds(elapsed);
    profile.run.failure = verdict.failure().map(Into::into);
    profile
}

fn roles(plan: &Plan) -> impl Iterator<Item = Role> {
    let has_slave = plan.processes.iter().any(|process| process.module.slave);
    plan.processes.iter().enumerate().map(move |(index, process)| match process.module.slave {
        true => Role::Slave,
        false if has_slave || index == 0 => Role::Master,
        false => Role::Peer,
    })
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Supervisor {
    /// To come just before the first modules are started.
    pub(super) fn start_recording(&mut self) {
        let Some(profile) = &mut self.profile else { return };
        let plan = &self.layout.job.plan;
        let hosts = plan.used_hosts();
        profile.run.launch_ns = nanoseconds(self.now - self.started);
        for (daemon, ready) in self.layout.daemons.iter().zip(self.daemons.ready()) {
            if let Ok(host) = hosts.binary_search(&daemon.host) {
                profile.hosts[host].drivers.push(format!("{} on {}", daemon.kind.name(), ready.io));
            }
        }
        let mut subjects = vec![BTreeMap::new(); hosts.len()];
        for (index, (process, module)) in plan.processes.iter().zip(&profile.modules).enumerate() {
            let bindings = process.module.bindings.iter().take(BINDINGS.into());
            let objects = bindings.map(|binding| binding.object).collect();
            let subject = Subject { is_worker: module.role != Role::Master, objects };
            // A module whose host is lost goes to another.
            let is_mobile = self.layout.home.is_some();
            let (first, last) =
                if is_mobile { (0, hosts.len() - 1) } else { (module.host, module.host) };
            for modules in &mut subjects[first..=last] {
                modules.insert(number(index), subject.clone());
            }
        }
        profile.hosts.iter_mut().for_each(|host| host.gap = Some("its recording was lost".into()));
        let (elapsed_ns, all) = (profile.run.launch_ns, plan.processes.len().max(1));
        for (host, modules) in subjects.into_iter().enumerate() {
            let own = modules.keys().filter(|&&it| plan.processes[it as usize].host == hosts[host]);
            let brief = Brief { host, elapsed_ns, spans: SPANS * own.count() / all, modules };
            self.actions
                .push(Action::Send(hosts[host], Order::Record(brief, self.layout.secret.clone())));
        }
    }

    pub(super) fn note_recovery(&mut self, process: usize, cause: &str) {
        let Some(profile) = &mut self.profile else { return };
        let host = self.layout.host_name(self.layout.job.plan.processes[process].host);
        let module = &mut profile.modules[process];
        module.host = profile.hosts.iter().position(|it| it.name == host).unwrap_or(module.host);
        if module.recoveries.len() < RECOVERIES {
            let at_ns = nanoseconds(self.now - self.started);
            module.recoveries.push(Recovery { at_ns, cause: cause.into() });
        }
    }

    pub(super) fn note_undealt(&mut self, space: String) {
        let Some(profile) = &mut self.profile else { return };
        if !profile.run.undealt.contains(&space) {
            profile.run.undealt.push(space);
        }
    }

    pub(super) fn on_recorded(&mut self, from: usize, piece: Piece) {
        let Some(profile) = &mut self.profile else { return };
        match piece {
            Piece::Module(module, threads) => {
                if let Some(module) = profile.modules.get_mut(module as usize) {
                    module.threads = threads;
                }
            }
            Piece::Calls(calls) => profile.calls.push(calls),
            Piece::End { cores, gap } => {
                let name = self.layout.host_name(from);
                let warning = gap.as_ref().map(|gap| format!("warning: on {name}, {gap}"));
                if let Some(host) = profile.hosts.iter().position(|it| it.name == name) {
                    (profile.hosts[host].cores, profile.hosts[host].gap) = (cores, gap);
                }
                warning.into_iter().for_each(|text| self.show(Show::Notice(text)));
            }
        }
    }
}
