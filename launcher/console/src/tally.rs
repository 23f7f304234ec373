//! How many processes are in each state.

use sng_perf::units::count;
use sng_watch::Process;
use sng_watch::ProcessState::{self, Blocked, Exited, Failed, Killed, Pending, Running, Suspended};

/// In the order in which they are told.
pub const STATES: [ProcessState; 7] =
    [Failed, Running, Blocked, Suspended, Pending, Killed, Exited];

/// Such as `6 running, 2 blocked`, or the state alone for one process.
pub fn tally<'a>(processes: impl IntoIterator<Item = &'a Process>) -> String {
    let states = Vec::from_iter(processes.into_iter().map(|process| process.state));
    if let [state] = states[..] {
        return state.to_string();
    }
    let counts = STATES.map(|state| (states.iter().filter(|&&it| it == state).count(), state));
    let counts = counts.into_iter().filter(|&(number, _)| number > 0);
    Vec::from_iter(counts.map(|(number, state)| format!("{} {state}", count(number as u64))))
        .join(", ")
}
