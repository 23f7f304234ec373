//! What a run shows of itself.

use std::io;
use std::time::Duration;

use crate::{Outcome, Stream};

/// Receives a run's output and messages, in order, on a thread of its own.
///
/// A method may block. Modules that write then wait, but the run can still be interrupted.
pub trait Observer: Send + 'static {
    /// What the named module or daemon wrote: whole lines, unless a line is overlong, a prompt or
    /// the last of its stream. An error stops the run.
    fn output(&mut self, source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()>;

    /// A warning, or a reason why the run fails.
    fn notice(&mut self, text: &str);

    /// Whether a person reads the output as it comes, and so should see prompts.
    fn is_interactive(&self) -> bool {
        false
    }

    /// The state of the run, about once a second.
    fn progress(&mut self, _progress: &Progress) {}

    /// The run has been suspended.
    fn suspended(&mut self) {}

    /// The last call, unless an interrupted run gave up waiting for an earlier one.
    fn ended(&mut self, _outcome: &Outcome) {}
}

/// A run at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The time since it started.
    pub elapsed: Duration,
    /// Tuples put so far.
    pub put: u64,
    /// Tuples taken so far.
    pub taken: u64,
    /// Pipe messages written so far.
    pub messages: u64,
    /// The slaves' copies or, with no slave, all modules.
    pub workers: usize,
    /// The workers that are running and not blocked on an object.
    pub busy: usize,
}
