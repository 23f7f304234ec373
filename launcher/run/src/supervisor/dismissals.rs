//! The joiners that the home has dismissed, until their processes have ended.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Instant;

use sng_agent::protocol::{Ending, Order};

use super::context::Context;
use crate::Verdict;
use crate::layout::number;

#[derive(Default)]
pub struct Dismissals {
    /// Each with whether it is to exit by itself.
    ending: BTreeMap<usize, bool>,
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
        self.ending.insert(process, was_told);
        self.agenda.push_back((cx.now + cx.layout.job.grace, process));
        if !was_told {
            cx.send(cx.host_of(process), Order::KillModule(number(process)));
        }
    }

    /// True if the process was dismissed, so that no end of it fails the run. With none, its host is lost.
    pub fn on_end(&mut self, cx: &mut Context, process: usize, ending: Option<&Ending>) -> bool {
        let Some(was_told) = self.ending.remove(&process) else { return false };
        if let Some(ending) = ending.filter(|it| was_told && !it.is_success() && cx.is_running()) {
            let title = cx.layout.process_title(process);
            cx.notice(format!("warning: {title} {ending} as it left the run"));
        }
        true
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.agenda.front().map(|it| it.0)
    }

    pub fn advance(&mut self, cx: &mut Context) {
        while let Some((_, process)) = self.agenda.pop_front_if(|it| it.0 <= cx.now) {
            let Some(was_told) = self.ending.get_mut(&process) else { continue };
            if std::mem::take(was_told) {
                let (title, grace) =
                    (cx.layout.process_title(process), cx.layout.job.grace.as_secs_f64());
                cx.notice(format!("warning: killed {title}, which had left the run and not ended in {grace} s (--grace)"));
            }
            cx.send(cx.host_of(process), Order::KillModule(number(process)));
        }
    }
}

/// A joiner has ended by itself, with a put that the master may have counted among P.
pub fn on_farewell(cx: &mut Context, process: usize) {
    let text = format!(
        "{} has joined the run, and then ended by itself with what may be a last message, so the \
         answer could be wrong. For workers to join, stop them with end markers",
        cx.layout.reported_title(process)
    );
    cx.fail(Verdict::ModuleFailed, text);
}
