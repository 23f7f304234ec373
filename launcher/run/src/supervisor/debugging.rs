//! A debug run, which starts no module and lasts until it is told to end.

use sng_agent::protocol::Order;
use sng_plan::Access;
use sng_wire::control;

use super::{Action, Phase, Show, Supervisor};
use crate::Verdict;
use crate::debugging::News;
use crate::limits::ITEMS_LISTED;

impl Supervisor {
    pub(super) fn is_debugging(&self) -> bool {
        self.layout.job.debug && self.phase == Phase::Running && self.stop.is_none()
    }

    pub(super) fn offer_modules(&mut self) {
        let processes = 0..self.layout.job.plan.processes.len();
        let launches = processes.map(|process| self.layout.launch(process));
        match launches.map(|launch| launch.map(|launch| launch.ticket)).collect() {
            Ok(tickets) => {
                self.actions.push(Action::Offer(self.layout.job.clone().into(), tickets))
            }
            Err(error) => self.fail(Verdict::NotStarted, format!("a module cannot join: {error}")),
        }
    }

    /// Ending is no failure of a debug run.
    pub(super) fn end_debugging(&mut self) {
        self.phase = Phase::Finishing;
        self.broadcast(|| Order::Finish);
    }

    pub(super) fn on_news(&mut self, news: News) {
        match news {
            News::Offered(Ok(())) => self.show(Show::Notice(self.instructions())),
            News::Offered(Err(error)) => {
                self.fail(Verdict::NotStarted, format!("cannot start the debug run: {error}"));
            }
            News::Joined { module, pid } => {
                self.ledger.started(module, pid, self.now);
                self.tell_of(module, &format!("has joined, as process {pid}"));
            }
            News::Left { module } => {
                self.ledger.ended(module, None, self.now);
                self.tell_of(module, "has ended");
                for daemon in self.layout.daemons_of(module as usize, |it| it != Access::Space) {
                    self.order_daemon(daemon, control::Order::ModuleEnded(module));
                }
            }
        }
    }

    fn tell_of(&mut self, module: u32, what: &str) {
        if self.is_debugging() {
            let name = &self.layout.job.plan.processes[module as usize].name;
            self.show(Show::Notice(format!("{name} {what}")));
        }
    }

    fn instructions(&self) -> String {
        let job = &self.layout.job;
        let directory = job.working_directory.display();
        let mut text = format!("the objects are ready. Start each module in {directory}:\n");
        for process in job.plan.processes.iter().take(ITEMS_LISTED) {
            let (name, program) = (&process.name, &process.module.program);
            text += &format!("  CNF_MODULE={name} ./{program}    or    gdb -x {name}.gdb\n");
        }
        if let others @ 1.. = job.plan.processes.len().saturating_sub(ITEMS_LISTED) {
            text += &format!("  and {others} more\n");
        }
        text + &format!("Ctrl-C or ./{}.end ends the run.", job.plan.name)
    }
}
