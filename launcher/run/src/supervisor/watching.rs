//! Answering those who watch the run.

use std::collections::HashSet;
use std::sync::mpsc::Sender;

use nix::libc::SIGTERM;
use sng_agent::protocol::{Ending, Order, Report};
use sng_plan::PlacedKind;
use sng_wire::control::{self, Wait, Waiting};

use super::{Event, Phase, Show, Supervisor};
use crate::layout::number;
use crate::watch::{
    Answer, Blocked, Control, Object, ObjectKind, Process, ProcessState, Purpose, Request,
    RunState, Snapshot, Summary,
};

impl Supervisor {
    pub(super) fn keep_ledger(&mut self, event: &Event) {
        let Event::Report(_, report) = event else { return };
        match report {
            Report::Started { module, pid } => self.ledger.started(*module, *pid, self.now),
            Report::Ended { module, ending, .. } => {
                self.ledger.ended(*module, Some(ending.clone()), self.now);
            }
            Report::Daemon(
                daemon,
                control::Report::Status(status) | control::Report::Finished(status),
            ) => {
                let Some(daemon) = self.layout.daemons.get(*daemon as usize) else { return };
                for (&object, status) in daemon.objects.iter().zip(&status.objects) {
                    self.ledger.meters[object].read(status, self.now);
                }
                for times in &status.times {
                    let branch =
                        daemon.branches.iter().find(|it| it.1.dealt as usize == times.object);
                    if let Some(&object) =
                        daemon.objects.get(times.object).or(branch.map(|it| it.0))
                    {
                        self.ledger.latencies.add(&self.layout.job.plan, object, times);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn on_request(&mut self, request: Request, reply: Sender<Answer>) {
        let answer = match request {
            Request::Summary => Answer::Summary(self.summary().into()),
            Request::Snapshot => Answer::Snapshot(self.snapshot().into()),
            Request::Refresh if self.phase == Phase::Running && self.stop.is_none() => {
                // Those that pile up behind a silent host have long stopped waiting.
                self.ledger.refreshing.truncate(64);
                self.ledger.refreshing.push(reply);
                return self.survey_unless_due();
            }
            Request::Refresh | Request::End => Answer::Done,
            Request::Control(control) => {
                self.obey(control).map_or_else(Answer::Refused, |()| Answer::Done)
            }
        };
        let _ = reply.send(answer);
    }

    fn obey(&mut self, control: Control) -> Result<(), String> {
        let notice = |text: &str| Show::Notice(text.into());
        match control {
            Control::Kill if self.is_debugging() => self.end_debugging(),
            Control::Kill => {
                self.show(notice("killed on request"));
                self.on_interrupt(SIGTERM);
            }
            _ if self.state() == RunState::Ending => return Err("the run is ending".into()),
            _ if self.layout.job.debug => {
                return Err("the modules of a debug run are started by hand, and stopped so".into());
            }
            Control::Suspend if !self.suspended => {
                self.suspend(true);
                self.show(notice("suspended on request"));
            }
            Control::Resume if self.suspended => {
                self.suspend(false);
                self.show(notice("resumed on request"));
            }
            Control::Suspend | Control::Resume => {}
            Control::KillProcess(name) => {
                let processes = &self.layout.job.plan.processes;
                let process = processes.iter().position(|process| process.name == name);
                let process = process.ok_or(format!("the run has no process {name:?}"))?;
                if !self.ledger.lives[process].is_running() {
                    return Err(format!("{name} is not running"));
                }
                self.send(processes[process].host, Order::KillModule(number(process)));
                self.show(notice(&format!("killing {name} on request")));
            }
        }
        Ok(())
    }

    fn state(&self) -> RunState {
        match self.phase {
            _ if self.stop.is_some() => RunState::Ending,
            Phase::Vacating
            | Phase::Draining(_)
            | Phase::Finishing
            | Phase::Showing(_)
            | Phase::Ended(_) => RunState::Ending,
            _ if self.suspended => RunState::Suspended,
            _ if self.is_debugging() => RunState::Debugging,
            Phase::Running => RunState::Running,
            _ => RunState::Starting,
        }
    }

    fn summary(&self) -> Summary {
        let running = self.ledger.lives.iter().filter(|life| life.is_running()).count();
        Summary { state: self.state(), running, ..Summary::starting(&self.layout.job) }
    }

    pub fn snapshot(&self) -> Snapshot {
        let (plan, blocked) = (&self.layout.job.plan, self.monitor.blocked());
        let mut objects = Vec::from_iter((0..self.objects_in_use()).map(|it| self.object(it)));
        self.draw_arrows(&mut objects);
        Snapshot {
            summary: self.summary(),
            processes: (0..plan.processes.len()).map(|it| self.process(it, &blocked)).collect(),
            objects,
            latencies: self.ledger.latencies.percentiles(plan),
            recoveries: self.ledger.recoveries.iter().cloned().collect(),
            recovery_count: self.recoveries.count as u64,
        }
    }

    fn draw_arrows(&self, objects: &mut [Object]) {
        let job = &self.layout.job;
        let all = Vec::from_iter(0..objects.len());
        for module in job.plan.processes.iter().filter(|it| it.rank == 0).map(|it| &it.module) {
            let (writes, reads) =
                if job.spare_spaces { (&all, &all) } else { (&module.writes, &module.reads) };
            writes.iter().for_each(|&object| objects[object].writers.push(module.name.clone()));
            reads.iter().for_each(|&object| objects[object].readers.push(module.name.clone()));
        }
    }

    fn process(&self, index: usize, blocked: &HashSet<u32>) -> Process {
        let (planned, life) = (&self.layout.job.plan.processes[index], &self.ledger.lives[index]);
        let state = match &life.ending {
            Some(ending) if ending.is_success() => ProcessState::Exited,
            Some(Ending::Killed(_)) => ProcessState::Killed,
            Some(_) => ProcessState::Failed,
            None if life.is_cut_off => ProcessState::Failed,
            None if life.ended.is_some() => ProcessState::Exited,
            None if life.started.is_none() => ProcessState::Pending,
            None if self.suspended => ProcessState::Suspended,
            None if blocked.contains(&number(index)) => ProcessState::Blocked,
            None => ProcessState::Running,
        };
        let elapsed = life.started.map(|started| life.ended.unwrap_or(self.now) - started);
        let cut_off = life.is_cut_off.then(|| "was cut off with its host".into());
        Process {
            name: planned.name.clone(),
            module: planned.module.name.clone(),
            program: planned.module.program.clone(),
            host: self.layout.host_name(planned.host).into(),
            pid: life.pid,
            state,
            elapsed_s: elapsed.unwrap_or_default().as_secs_f64(),
            ending: life.ending.as_ref().map(Ending::to_string).or(cut_off),
        }
    }

    fn object(&self, index: usize) -> Object {
        let (plan, status) = (&self.layout.job.plan, &self.monitor.objects[index]);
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
            host: self.layout.host_name(placed.host).into(),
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
