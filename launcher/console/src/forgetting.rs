//! Which ended runs leave the list, once they pass its limits.

use std::time::Instant;

use crate::limits::{ENDED_OUTPUT_BYTES, ENDED_RUNS};

pub struct Ended {
    /// Its place in the list.
    pub index: usize,
    pub at: Instant,
    /// Of its output. A shell's run has none here.
    pub bytes: usize,
}

/// The places of those that go. The console has the only copy of a run's output, so a run without
/// any goes first, and otherwise the one that ended first.
pub fn to_forget(mut ended: Vec<Ended>) -> Vec<usize> {
    ended.sort_by_key(|run| run.at);
    let (mut with_output, without): (Vec<_>, Vec<_>) = ended.iter().partition(|run| run.bytes > 0);
    // Only a run with output frees any bytes, and its place may then spare another.
    let (mut gone, mut bytes) = (Vec::new(), ended.iter().map(|run| run.bytes).sum::<usize>());
    while bytes > ENDED_OUTPUT_BYTES {
        let run = with_output.remove(0);
        bytes -= run.bytes;
        gone.push(run.index);
    }
    let excess = (ended.len() - gone.len()).saturating_sub(ENDED_RUNS);
    gone.extend(without.iter().chain(&with_output).take(excess).map(|run| run.index));
    gone
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::limits::OUTPUT_BYTES;

    /// Each run is the second at which it ended, and its bytes.
    fn forgotten(runs: &[(u64, usize)]) -> Vec<usize> {
        let start = Instant::now();
        let ended = runs.iter().enumerate().map(|(index, &(second, bytes))| Ended {
            index,
            at: start + Duration::from_secs(second),
            bytes,
        });
        to_forget(ended.collect())
    }

    #[test]
    fn the_first_to_end_goes_and_not_the_first_to_start() {
        let mut runs = vec![(9, 1); ENDED_RUNS];
        runs[7].0 = 2;
        assert_eq!(forgotten(&runs), [0; 0]);
        runs.extend([(1, 1), (3, 1)]);
        assert_eq!(forgotten(&runs), [ENDED_RUNS, 7]);
    }

    #[test]
    fn runs_without_output_go_before_any_that_has_some() {
        let mut runs = vec![(5, 1); ENDED_RUNS + 3];
        (runs[1], runs[2], runs[3]) = ((9, 0), (8, 0), (1, 1));
        assert_eq!(forgotten(&runs), [2, 1, 3]);
    }

    #[test]
    fn too_many_bytes_cost_the_outputs_that_ended_first_and_no_run_without() {
        let mut runs = vec![(0, 0); ENDED_RUNS - 1];
        (runs[1], runs[2]) = ((9, ENDED_OUTPUT_BYTES - OUTPUT_BYTES), (3, OUTPUT_BYTES));
        assert_eq!(forgotten(&runs), [0; 0]);
        runs.extend([(2, 1), (4, 1)]);
        assert_eq!(forgotten(&runs), [ENDED_RUNS - 1, 2]);
    }
}
