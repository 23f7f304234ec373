//! What a run does about data that a module has lost, and about processes that had to be killed.

use sng_agent::protocol::Leftover;

use super::context::Context;
use crate::Verdict;
use crate::limits::ITEMS_LISTED;

pub fn on_loss(cx: &mut Context, process: usize, text: &str) {
    let reason = format!("{} {text}", cx.layout.reported_title(process));
    // What they were all waiting for is what was lost.
    if cx.failures.verdict() == Verdict::Deadlocked {
        cx.failures.withdraw();
    }
    // Otherwise the loss comes of the run's failure, or the program has seen it and failed by itself.
    cx.fail(if cx.is_stopping() { Verdict::Completed } else { Verdict::Broken }, reason);
}

/// A run that is being stopped has promised its processes nothing.
pub fn on_killed(cx: &mut Context, host: usize, mut killed: Vec<Leftover>) {
    if cx.is_stopping() {
        return;
    }
    let (name, grace) = (cx.layout.host_name(host).to_owned(), cx.layout.job.grace);
    killed.sort_by_key(|leftover| leftover.unfinished.is_none());
    let others = killed.len().saturating_sub(ITEMS_LISTED);
    for Leftover { command, unfinished } in killed.into_iter().take(ITEMS_LISTED) {
        let text = format!(
            "killed {command:?} on {name}, which a module left running for more than {} s (--grace)",
            grace.as_secs_f64()
        );
        match unfinished {
            Some(work) => cx.fail_on(host, Verdict::Broken, format!("{text}; it {work}")),
            None => cx.notice(format!("warning: {text}")),
        }
    }
    if others > 0 {
        cx.notice(format!("warning: killed {others} more on {name}"));
    }
}
