//! The joiners that the home has dismissed, until their processes have ended.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::time::Instant;

use sng_agent::protocol::Order;

use super::context::Context;
use crate::layout::number;

#[derive(Default)]
pub struct Dismissals {
    ending: BTreeSet<usize>,
    /// When each is killed.
    agenda: VecDeque<(Instant, usize)>,
    complaints: HashSet<String>,
}

impl Dismissals {
    /// All copies of a program draw the same complaint, so it is shown once.
    pub fn complain(&mut self, cx: &mut Context, process: usize, complaint: String) {
        let text = format!(
            "warning: {} has left the run: it {complaint}",
            cx.layout.reported_title(process)
        );
        if self.complaints.insert(complaint) {
            cx.notice(text);
        }
    }

    /// One that `was_told` exits by itself. Any other has done no task, and might take long to ask for one.
    pub fn add(&mut self, cx: &mut Context, process: usize, was_told: bool) {
        self.ending.insert(process);
        self.agenda.push_back((cx.now + cx.layout.job.grace, process));
        if !was_told {
            cx.send(cx.host_of(process), Order::KillModule(number(process)));
        }
    }

    /// True if the process was dismissed, so that any end is a good one.
    pub fn remove(&mut self, process: usize) -> bool {
        self.ending.remove(&process)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.agenda.front().map(|it| it.0)
    }

    pub fn advance(&mut self, cx: &mut Context) {
        while let Some((_, process)) = self.agenda.pop_front_if(|it| it.0 <= cx.now) {
            if self.ending.contains(&process) {
                cx.send(cx.host_of(process), Order::KillModule(number(process)));
            }
        }
    }
}
