//! What a host is offered of this machine's files.

use std::io;

use sng_agent::protocol::Remote;
use sng_plan::CONSOLE;

use super::Layout;
use crate::payload::Stock;

/// How many of a program's candidates are the usual places, when it has those.
const USUAL_PLACES: usize = 2;

impl Layout {
    /// On a host of this machine's kind, what is in the usual places here replaces its own.
    /// Call it once for a host, when that has its programs and has been surveyed.
    pub fn offer(&mut self, host: usize, stock: &mut Stock) -> io::Result<()> {
        let architecture = |host| self.survey.get(&host).map(|facts| &facts.architecture);
        if host == CONSOLE || architecture(host) != architecture(CONSOLE) {
            return Ok(());
        }
        for program in &mut self.programs[host] {
            let Some(own) = program.candidates.len().checked_sub(USUAL_PLACES) else { continue };
            let mut usual = program.clone();
            usual.candidates.drain(..own);
            program.original = stock.find(&usual)?;
            if program.original.is_some() {
                program.candidates.truncate(own);
            }
        }
        Ok(())
    }

    pub(super) fn remote(&self, host: usize) -> Option<Remote> {
        let may_work_at_home = !self.job.working_directory_is_required;
        (host != CONSOLE).then_some(Remote { may_work_at_home, cache_bytes: self.job.cache_bytes })
    }
}
