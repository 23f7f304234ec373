//! Starting modules, and judging how they end.

use sng_agent::protocol::{Ending, Order};
use sng_plan::Access;
use sng_wire::control;

use super::Supervisor;
use crate::Verdict;
use crate::layout::number;

impl Supervisor {
    pub(super) fn start(&mut self, processes: Vec<usize>) {
        for process in processes {
            if self.stop.is_some() {
                return;
            }
            match self.layout.launch(process) {
                Ok(mut launch) => {
                    let planned = &self.layout.job.plan.processes[process];
                    launch.takes_input = planned.stdin && self.console.has_input;
                    launch.prompts = planned.stdin && self.console.shows_prompts;
                    launch.has_readers = self.schedule.has_dependents(process);
                    self.schedule.started(process);
                    self.send(planned.host, Order::Start(launch));
                }
                Err(error) => self.module_failed(process, &Ending::NotStarted(error.to_string())),
            }
        }
    }

    pub(super) fn on_end(&mut self, process: usize, ending: &Ending, asked: bool) {
        if !self.schedule.is_running(process) {
            return;
        }
        if !asked && !ending.is_success() {
            if self.replaces(process, ending) {
                return;
            }
            self.module_failed(process, ending);
        }
        let host = self.layout.job.plan.processes[process].host;
        if self.agents.get(&host).is_some_and(|agent| !agent.has_backlog) {
            self.finish_output(process);
        }
        self.retire(process);
    }

    /// A process has ended. Before others start on its work, its daemons must vouch for that. And
    /// nobody may hear of its end before its last puts have arrived.
    pub(super) fn conclude(&mut self, process: usize) {
        // A resumed run leaves it out, and so would not find its losses again.
        let is_awaited =
            self.schedule.has_dependents(process) || self.layout.job.journal().is_some();
        let homes = self.layout.daemons_of(process, |_| is_awaited);
        // A logged put may make good one that its home has refused.
        match self.layout.logger_of(process).filter(|_| self.layout.home.is_none()) {
            Some(logger) => self.audit(process, vec![logger], homes),
            None => self.audit(process, homes, Vec::new()),
        }
    }

    /// A process's last words to a file may still be on a link, which would end with the run.
    pub(super) fn audit_far_files(&mut self) {
        for process in 0..self.layout.job.plan.processes.len() {
            let host = self.layout.job.plan.processes[process].host;
            let mut daemons = self.layout.daemons_of(process, |access| access == Access::File);
            daemons.retain(|&daemon| self.layout.links.far_end(host, daemon).is_some());
            self.audit(process, daemons, Vec::new());
        }
    }

    fn audit(&mut self, process: usize, daemons: Vec<usize>, later: Vec<usize>) {
        if self.stop.is_some() || daemons.is_empty() {
            return self.let_go(process);
        }
        self.audits.begin(process, daemons.len(), later);
        for daemon in daemons {
            self.order_daemon(daemon, control::Order::Audit(number(process)));
        }
    }

    pub(super) fn on_audited(&mut self, process: usize) {
        if !self.on_shipped(process)
            && let Some(later) = self.audits.answered(process)
        {
            self.audit(process, later, Vec::new());
        }
    }

    /// Lets the rest of the run know that a process has ended.
    pub(super) fn let_go(&mut self, process: usize) {
        if !self.schedule.is_running(process) {
            return;
        }
        let freed = self.schedule.ended(process);
        self.monitor.stir(self.now);
        // After a failure, the end of a pipe would pass off part of its data as the whole.
        if self.stop.is_none() {
            let daemons = match self.layout.home {
                Some(_) => self.layout.daemons_used(process),
                None => self.layout.daemons_of(process, |access| access != Access::Space),
            };
            for daemon in daemons {
                self.order_daemon(daemon, control::Order::ModuleEnded(number(process)));
            }
            self.start(freed);
        }
    }

    fn module_failed(&mut self, process: usize, ending: &Ending) {
        let ran = !matches!(ending, Ending::NotStarted(_));
        let verdict = if ran { Verdict::ModuleFailed } else { Verdict::NotStarted };
        self.fail(verdict, format!("{} {ending}", self.layout.process_title(process)));
    }
}
