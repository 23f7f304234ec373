//! Which hosts are offered what.

use std::io;

use sng_agent::protocol::{Program, Remote};
use sng_plan::CONSOLE;
use sng_stage::Bundle;

use super::Layout;
use crate::stock::Stock;

impl Layout {
    /// Reads all that some host may ask for.
    pub(super) fn take_stock(&mut self) -> io::Result<Stock> {
        let (is_open, environment) = (self.job.takes_late_hosts, self.environment(CONSOLE));
        let mut stock = Stock::new(is_open);
        for (index, process) in self.job.plan.processes.iter().enumerate() {
            if self.runs_our_programs(process.host) || is_open && self.is_worker(index) {
                for &at in
                    self.commands.get(&process.host).into_iter().chain([&self.program_of[index]])
                {
                    let program = &self.programs[process.host][at];
                    self.offers.add_program(program, &self.job, &environment, &mut stock)?;
                }
            }
        }
        if is_open || self.job.plan.processes.iter().any(|it| self.needs_staging(it.host)) {
            self.offers.add_staged(&self.job, &mut stock)?;
        }
        Ok(stock)
    }

    fn runs_our_programs(&self, host: usize) -> bool {
        let is_of_our_kind = |it: &sng_agent::Facts| it.architecture == sng_agent::architecture();
        host != CONSOLE && self.survey.get(&host).is_some_and(is_of_our_kind)
    }

    fn needs_staging(&self, host: usize) -> bool {
        host != CONSOLE || self.job.working_directory != self.job.staged_directory
    }

    /// A host's distinct programs, with the originals that it is offered.
    pub fn programs(&self, host: usize) -> Vec<Program> {
        match self.runs_our_programs(host) {
            true => self.programs[host].iter().map(|it| self.offers.program(it)).collect(),
            false => self.programs[host].clone(),
        }
    }

    pub(super) fn staged(&self, host: usize, programs: &[Program]) -> Vec<Bundle> {
        let is_needed = !programs.is_empty() && self.needs_staging(host);
        if is_needed { self.offers.staged(programs) } else { Vec::new() }
    }

    pub(super) fn remote(&self, host: usize) -> Option<Remote> {
        let may_work_at_home = !self.job.working_directory_is_required;
        (host != CONSOLE).then_some(Remote { may_work_at_home, cache_bytes: self.job.cache_bytes })
    }
}
