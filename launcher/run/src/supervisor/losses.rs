//! What a run does about data that a module has lost, and about processes that had to be killed.

use std::collections::BTreeMap;

use sng_agent::protocol::Leftover;

use super::{Show, Supervisor};
use crate::Verdict;
use crate::limits::ITEMS_LISTED;

/// Processes that have ended, each with the number of daemons that have yet to say what it lost.
/// Further daemons may be asked after those. They count as running until then.
#[derive(Default)]
pub struct Audits(BTreeMap<usize, (usize, Vec<usize>)>);

impl Audits {
    pub fn begin(&mut self, process: usize, daemons: usize, later: Vec<usize>) {
        self.0.insert(process, (daemons, later));
    }

    /// At the last answer, returns the daemons to ask next.
    pub fn answered(&mut self, process: usize) -> Option<Vec<usize>> {
        let (due, later) = self.0.remove(&process)?;
        if due == 1 {
            return Some(later);
        }
        self.begin(process, due - 1, later);
        None
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_under_way(&self, process: usize) -> bool {
        self.0.contains_key(&process)
    }

    pub fn abandon(&mut self) -> impl Iterator<Item = usize> + use<> {
        std::mem::take(&mut self.0).into_keys()
    }
}

impl Supervisor {
    pub(super) fn on_loss(&mut self, process: usize, text: &str) {
        let reason = format!("{} {text}", self.layout.reported_title(process));
        match self.verdict {
            Verdict::Completed => self.fail(Verdict::Broken, reason),
            // What they were all waiting for is what was lost.
            Verdict::Deadlocked => {
                self.verdict = Verdict::Completed;
                self.fail(Verdict::Broken, reason);
            }
            // The loss comes of the run's failure, or the program has seen it and failed by itself.
            _ => self.tell_of_failure(reason, false),
        }
    }

    /// A run that is being stopped has promised its processes nothing.
    pub(super) fn on_killed(&mut self, host: usize, mut killed: Vec<Leftover>) {
        if self.stop.is_some() {
            return;
        }
        let (host, grace) = (self.layout.host_name(host).to_owned(), self.layout.job.grace);
        killed.sort_by_key(|leftover| leftover.unfinished.is_none());
        let others = killed.len().saturating_sub(ITEMS_LISTED);
        for Leftover { command, unfinished } in killed.into_iter().take(ITEMS_LISTED) {
            let text = format!(
                "killed {command:?} on {host}, which a module left running for more than {} s \
                 (--grace)",
                grace.as_secs_f64()
            );
            match unfinished {
                Some(work) => self.fail(Verdict::Broken, format!("{text}; it {work}")),
                None => self.show(Show::Notice(format!("warning: {text}"))),
            }
        }
        if others > 0 {
            self.show(Show::Notice(format!("warning: killed {others} more on {host}")));
        }
    }
}
