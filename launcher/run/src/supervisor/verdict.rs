//! Whether a run has failed, and which of the reasons the user is told.

use crate::Verdict;
use crate::limits::FAILURES_SHOWN;

pub struct Failures {
    verdict: Verdict,
    /// The first that was given for that verdict.
    reason: Option<String>,
    count: usize,
    not_shown: usize,
}

impl Failures {
    pub fn new() -> Self {
        Self { verdict: Verdict::Completed, reason: None, count: 0, not_shown: 0 }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn reason(&self) -> Option<String> {
        self.reason.clone()
    }

    /// Makes this the verdict, unless a graver one stands.
    pub fn raise(&mut self, verdict: Verdict) {
        if verdict > self.verdict {
            (self.verdict, self.reason) = (verdict, None);
        }
    }

    /// Takes back a verdict that a lesser one explains. That one must follow at once.
    pub fn withdraw(&mut self) {
        self.verdict = Verdict::Completed;
    }

    /// Returns the reason, if it is to be shown. [`Verdict::Completed`] only has it counted.
    pub fn add(&mut self, verdict: Verdict, reason: String) -> Option<String> {
        // A graver reason is probably the cause of the others, so it is never left out.
        let is_shown = self.count < FAILURES_SHOWN || verdict > self.verdict;
        self.count += 1;
        self.not_shown += usize::from(!is_shown);
        self.raise(verdict);
        if verdict == self.verdict {
            self.reason.get_or_insert_with(|| reason.clone());
        }
        is_shown.then_some(reason)
    }

    pub fn closing_notice(&self) -> Option<String> {
        (self.not_shown > 0).then(|| format!("further failures not shown: {}", self.not_shown))
    }
}
