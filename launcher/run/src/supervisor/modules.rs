//! Starting modules, and seeing each to its end.

use std::collections::BTreeMap;

use sng_agent::protocol::{Ending, Order};
use sng_plan::{Access, Plan};
use sng_wire::control;

use super::context::Context;
use super::schedule::Schedule;
use crate::Verdict;
use crate::layout::number;

/// How the module that takes standard input is served.
#[derive(Clone, Copy, Default)]
pub struct Console {
    pub has_input: bool,
    pub shows_prompts: bool,
}

/// The daemons that have yet to say what a process has lost. It counts as running until then.
struct Audit {
    answers_due: usize,
    /// To be asked after those.
    later: Vec<usize>,
}

pub struct Modules {
    pub schedule: Schedule,
    console: Console,
    /// The process that takes standard input.
    reader: Option<usize>,
    audits: BTreeMap<usize, Audit>,
}

impl Modules {
    pub fn new(plan: &Plan, console: Console) -> Self {
        let reader = plan.processes.iter().position(|process| process.stdin);
        Self { schedule: Schedule::new(plan), console, reader, audits: BTreeMap::new() }
    }

    pub fn start(&mut self, cx: &mut Context, processes: Vec<usize>) {
        for process in processes {
            if cx.is_stopping() {
                return;
            }
            match cx.layout.launch(process) {
                Ok(mut launch) => {
                    let is_reader = self.reader == Some(process);
                    launch.takes_input = is_reader && self.console.has_input;
                    launch.prompts = is_reader && self.console.shows_prompts;
                    launch.has_readers = self.schedule.has_dependents(process);
                    self.schedule.started(process);
                    cx.send(cx.host_of(process), Order::Start(launch));
                }
                Err(error) => blame(cx, process, &Ending::NotStarted(error.to_string())),
            }
        }
    }

    /// Starts a running process's replacement.
    pub fn restart(&mut self, cx: &mut Context, process: usize) {
        self.schedule.died(process);
        self.start(cx, vec![process]);
    }

    /// Leaves out a process that had ended in the run that this one resumes.
    pub fn skip(&mut self, cx: &mut Context, process: usize) {
        self.schedule.started(process);
        self.schedule.ended(process);
        tell_of_end(cx, process, cx.layout.daemons_of(process, |access| access == Access::File));
    }

    /// Ends a process of which no more will be heard, and starts nothing for it.
    pub fn abandon(&mut self, process: usize) {
        self.audits.remove(&process);
        if self.schedule.is_running(process) {
            self.schedule.ended(process);
        }
    }

    /// A run that is stopping waits for no daemon's word.
    pub fn abandon_audits(&mut self) {
        std::mem::take(&mut self.audits).into_keys().for_each(|process| self.abandon(process));
    }

    pub fn running_on(&self, cx: &Context, host: usize) -> Vec<usize> {
        self.schedule.running().filter(|&process| cx.host_of(process) == host).collect()
    }

    pub fn give_input(&self, cx: &mut Context, bytes: Vec<u8>) {
        if let Some(reader) = self.reader {
            cx.send(cx.host_of(reader), Order::Input(bytes));
        }
    }

    pub fn is_reader_running(&self) -> bool {
        self.reader.is_some_and(|reader| self.schedule.is_running(reader))
    }

    /// Whether nothing more is needed of its host.
    pub fn is_done(&self, process: usize) -> bool {
        self.schedule.has_ended(process) || self.audits.contains_key(&process)
    }

    pub fn is_auditing(&self) -> bool {
        !self.audits.is_empty()
    }

    /// A process has ended. Before others start on its work, its daemons must vouch for that. And
    /// nobody may hear of its end before its last puts have arrived.
    pub fn conclude(&mut self, cx: &mut Context, process: usize) {
        // A resumed run leaves it out, and so would not find its losses again.
        let is_awaited = self.schedule.has_dependents(process) || cx.layout.job.journal().is_some();
        let homes = cx.layout.daemons_of(process, |_| is_awaited);
        // A logged put may make good one that its home has refused.
        match cx.layout.logger_of(process).filter(|_| cx.layout.home.is_none()) {
            Some(logger) => self.audit(cx, process, vec![logger], homes),
            None => self.audit(cx, process, homes, Vec::new()),
        }
    }

    /// A process's last words to a file may still be on a link, which would end with the run.
    pub fn audit_far_files(&mut self, cx: &mut Context) {
        for process in 0..cx.plan().processes.len() {
            let mut daemons = cx.layout.daemons_of(process, |access| access == Access::File);
            daemons.retain(|&it| cx.layout.links.far_end(cx.host_of(process), it).is_some());
            self.audit(cx, process, daemons, Vec::new());
        }
    }

    pub fn on_audited(&mut self, cx: &mut Context, process: usize) {
        match self.audits.remove(&process) {
            Some(Audit { answers_due: 1, later }) => self.audit(cx, process, later, Vec::new()),
            Some(Audit { answers_due, later }) => {
                self.audits.insert(process, Audit { answers_due: answers_due - 1, later });
            }
            None => {}
        }
    }

    fn audit(&mut self, cx: &mut Context, process: usize, daemons: Vec<usize>, later: Vec<usize>) {
        if cx.is_stopping() || daemons.is_empty() {
            return self.let_go(cx, process);
        }
        self.audits.insert(process, Audit { answers_due: daemons.len(), later });
        for daemon in daemons {
            cx.order_daemon(daemon, control::Order::Audit(number(process)));
        }
    }

    /// Lets the rest of the run know that a process has ended.
    fn let_go(&mut self, cx: &mut Context, process: usize) {
        if !self.schedule.is_running(process) {
            return;
        }
        let freed = self.schedule.ended(process);
        // After a failure, the end of a pipe would pass off part of its data as the whole.
        if !cx.is_stopping() {
            let daemons = match cx.layout.home {
                Some(_) => cx.layout.daemons_used(process),
                None => cx.layout.daemons_of(process, |access| access != Access::Space),
            };
            tell_of_end(cx, process, daemons);
            self.start(cx, freed);
        }
    }
}

pub fn tell_of_end(cx: &mut Context, process: usize, daemons: Vec<usize>) {
    for daemon in daemons {
        cx.order_daemon(daemon, control::Order::ModuleEnded(number(process)));
    }
}

/// A process has ended badly, and will not be replaced.
pub fn blame(cx: &mut Context, process: usize, ending: &Ending) {
    let ran = !matches!(ending, Ending::NotStarted(_));
    let verdict = if ran { Verdict::ModuleFailed } else { Verdict::NotStarted };
    let reason = format!("{} {ending}", cx.layout.process_title(process));
    cx.fail_on(cx.host_of(process), verdict, reason);
}
