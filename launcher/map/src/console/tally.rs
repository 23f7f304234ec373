//! The counts of finished items, and the words for them. No I/O happens here.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::command::shown;
use crate::limits::{DEATHS, FAILURES_LISTED};
use crate::messages::{Outcome, Status};

const BAR_WIDTH: u64 = 20;

#[derive(Default)]
pub struct Tally {
    pub done: u64,
    pub failed: u64,
    /// The time of the latest items, and their number. Older ones count for less and less.
    seconds: f64,
    weight: f64,
    /// Lines about the first that failed, by their numbers.
    listed: BTreeMap<u64, String>,
}

impl Tally {
    /// The time left follows about so many items, or a tenth of those that are done.
    const RECENT: f64 = 100.0;

    #[allow(clippy::cast_precision_loss, reason = "it is an estimate")]
    pub fn add(&mut self, outcome: &Outcome, host: &str) {
        self.done += 1;
        let kept = 1.0 - 1.0 / Self::RECENT.max(self.done as f64 / 10.0);
        (self.seconds, self.weight) =
            (self.seconds * kept + outcome.seconds, self.weight * kept + 1.0);
        let how = match outcome.status {
            Status::Exited(0) => return,
            Status::Exited(status) => format!("exited with status {status}"),
            Status::Killed(signal) => match Signal::try_from(signal) {
                Ok(signal) => format!("was killed by {signal}"),
                Err(_) => format!("was killed by signal {signal}"),
            },
            Status::TimedOut => "ran past the timeout".into(),
            Status::Deadly => format!("lost its worker {DEATHS} times"),
        };
        self.failed += 1;
        self.listed.insert(outcome.number, format!("{} {how} on {host}", shown(&outcome.item)));
        if self.listed.len() > FAILURES_LISTED {
            self.listed.pop_last();
        }
    }

    /// The failures, if there are any.
    pub fn summary(&self) -> Option<String> {
        let Self { done, failed, listed, .. } = self;
        let mut text =
            format!("{failed} of {done} item{} failed:", if *done == 1 { "" } else { "s" });
        listed.iter().for_each(|(number, line)| _ = write!(text, "\n  item {number}: {line}"));
        if let more @ 1.. = failed - listed.len() as u64 {
            let _ = write!(text, "\n  and {more} more; --failed FILE keeps them all");
        }
        (*failed > 0).then_some(text)
    }

    /// The line of progress.
    #[allow(clippy::cast_precision_loss, reason = "it is an estimate")]
    pub fn progress(&self, total: Option<u64>, workers: usize, elapsed: Duration) -> String {
        let Self { done, failed, .. } = *self;
        let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
        let Some(total) = total.filter(|&total| total > 0) else {
            return format!("{}  {done} done{failures}", clock(elapsed));
        };
        let bar = String::from_iter(
            (1..=BAR_WIDTH).map(|at| if at * total <= done * BAR_WIDTH { '#' } else { '-' }),
        );
        let mut text = format!(
            "{}  [{bar}] {:3}%  {done} of {total} done{failures}",
            clock(elapsed),
            done * 100 / total
        );
        let rounds = total.saturating_sub(done).div_ceil(workers.max(1) as u64);
        if let Ok(left) =
            Duration::try_from_secs_f64((rounds as f64 * self.seconds / self.weight).ceil())
        {
            let _ = write!(text, ", {} left", clock(left));
        }
        text
    }
}

fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_items_and_the_workers() {
        let (mut tally, elapsed) = (Tally::default(), Duration::from_secs(75));
        assert_eq!(
            tally.progress(Some(40), 2, elapsed),
            "0:01:15  [--------------------]   0%  0 of 40 done"
        );
        for number in 1..=10 {
            let (item, output, status) =
                (Default::default(), Default::default(), Status::Exited((number == 3).into()));
            tally
                .add(&Outcome { number, item, start: 0.0, seconds: 14.99, status, output }, "here");
        }
        let line = "0:01:15  [#####---------------]  25%  10 of 40 done, 1 failed, 0:03:45 left";
        assert_eq!(tally.progress(Some(40), 2, elapsed), line);
        assert_eq!(tally.progress(None, 2, elapsed), "0:01:15  10 done, 1 failed");
    }
}
