//! A run at one moment, as those who watch it see it.

use std::collections::HashSet;

use sng_agent::protocol::Ending;
use sng_plan::PlacedKind;
use sng_watch::{
    Blocked, Object, ObjectKind, Process, ProcessState, Purpose, RunState, Snapshot, Summary,
};
use sng_wire::control::{Wait, Waiting};

use super::context::{Context, Phase};
use super::ledger::{End, Ledger};
use super::objects::Objects;
use crate::Job;
use crate::layout::number;

/// What the job alone tells.
pub fn starting_summary(job: &Job) -> Summary {
    let hosts = job.plan.used_hosts().into_iter();
    Summary {
        application: job.plan.name.clone(),
        state: RunState::Starting,
        directory: job.working_directory.to_string_lossy().into(),
        hosts: hosts.map(|host| job.plan.hosts[host].name.clone()).collect(),
        modules: job.plan.processes.len(),
        ..Summary::default()
    }
}

pub fn state(cx: &Context) -> RunState {
    match cx.phase {
        _ if cx.is_stopping() => RunState::Ending,
        Phase::Preparing | Phase::Running if cx.is_suspended => RunState::Suspended,
        Phase::Preparing => RunState::Starting,
        Phase::Running if cx.is_debugging() => RunState::Debugging,
        Phase::Running => RunState::Running,
        _ => RunState::Ending,
    }
}

/// What a snapshot is made from.
pub struct View<'a> {
    pub cx: &'a Context,
    pub ledger: &'a Ledger,
    pub objects: &'a Objects,
    pub recoveries: usize,
}

impl View<'_> {
    pub fn summary(&self) -> Summary {
        let running = self.ledger.lives.iter().filter(|life| life.is_running()).count();
        Summary { state: state(self.cx), running, ..starting_summary(&self.cx.layout.job) }
    }

    pub fn snapshot(&self) -> Snapshot {
        let (plan, blocked) = (self.cx.plan(), self.objects.blocked());
        let in_use = 0..self.objects.in_use(&self.cx.layout.job);
        let mut objects = Vec::from_iter(in_use.map(|it| self.object(it)));
        self.draw_arrows(&mut objects);
        let names = |object: usize, process: usize| {
            (plan.objects[object].name.clone(), plan.processes[process].module.name.clone())
        };
        Snapshot {
            summary: self.summary(),
            processes: (0..plan.processes.len()).map(|it| self.process(it, &blocked)).collect(),
            objects,
            latencies: self.ledger.latencies.percentiles(names),
            recoveries: self.ledger.recoveries.iter().cloned().collect(),
            recovery_count: self.recoveries as u64,
        }
    }

    fn draw_arrows(&self, objects: &mut [Object]) {
        let job = &self.cx.layout.job;
        let all = Vec::from_iter(0..objects.len());
        for module in job.plan.processes.iter().filter(|it| it.rank == 0).map(|it| &it.module) {
            let (writes, reads) =
                if job.spare_spaces { (&all, &all) } else { (&module.writes, &module.reads) };
            writes.iter().for_each(|&object| objects[object].writers.push(module.name.clone()));
            reads.iter().for_each(|&object| objects[object].readers.push(module.name.clone()));
        }
    }

    fn process(&self, index: usize, blocked: &HashSet<u32>) -> Process {
        let (planned, life) =
            (&self.cx.layout.job.plan.processes[index], &self.ledger.lives[index]);
        let (ended, end) = life.ended.as_ref().map(|(time, end)| (*time, end)).unzip();
        let state = match end {
            Some(End::Reported(ending)) if ending.is_success() => ProcessState::Exited,
            Some(End::Reported(Ending::Killed(_))) => ProcessState::Killed,
            Some(End::Reported(_) | End::CutOff) => ProcessState::Failed,
            Some(End::Unknown) => ProcessState::Exited,
            None if life.started.is_none() => ProcessState::Pending,
            None if self.cx.is_suspended => ProcessState::Suspended,
            None if blocked.contains(&number(index)) => ProcessState::Blocked,
            None => ProcessState::Running,
        };
        let elapsed = life.started.map(|started| ended.unwrap_or(self.cx.now) - started);
        let ending = match end {
            Some(End::Reported(ending)) => Some(ending.to_string()),
            Some(End::CutOff) => Some("was cut off with its host".into()),
            Some(End::Unknown) | None => None,
        };
        Process {
            name: planned.name.clone(),
            module: planned.module.name.clone(),
            program: planned.module.program.to_string_lossy().into(),
            host: self.cx.layout.host_name(planned.host).into(),
            pid: life.pid,
            state,
            elapsed_s: elapsed.unwrap_or_default().as_secs_f64(),
            ending,
        }
    }

    fn object(&self, index: usize) -> Object {
        let (plan, status) = (&self.cx.layout.job.plan, &self.objects.counts[index]);
        let blocked = |call: &Waiting| {
            let (purpose, pattern) = match &call.wait {
                Wait::Get(pattern) => (Purpose::Get, Some(pattern.clone())),
                Wait::Read(pattern) => (Purpose::Read, Some(pattern.clone())),
                Wait::Message => (Purpose::Message, None),
                Wait::Room | Wait::Memory => (Purpose::Room, None),
            };
            let process = plan.processes.get(call.module as usize)?.name.clone();
            Some(Blocked { process, purpose, pattern })
        };
        let placed = &plan.objects[index];
        Object {
            name: placed.name.clone(),
            kind: match placed.kind {
                PlacedKind::Space => ObjectKind::Space,
                PlacedKind::Pipe { .. } => ObjectKind::Pipe,
                PlacedKind::File { .. } => ObjectKind::File,
            },
            host: self.cx.layout.host_name(placed.host).into(),
            writers: Vec::new(),
            readers: Vec::new(),
            items: status.items,
            bytes: status.bytes,
            puts: status.puts,
            takes: status.takes,
            reads: status.reads,
            per_second: self.ledger.meters[index].rates,
            waiting: status.waiting.iter().filter_map(blocked).collect(),
        }
    }
}
