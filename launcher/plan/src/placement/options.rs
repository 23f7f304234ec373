//! What the user asks of a placement.

use crate::{Override, Slots};

/// What the command line can change. The cap on a host's workers is [`crate::Host::max_workers`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// P, in place of the number of slots.
    pub workers: Option<usize>,
    /// That P comes from a journal, and not from the user.
    pub is_resumed: bool,
    /// The slots of every host, in place of those that the pool gives it.
    pub per_host: Option<Slots>,
    /// Values for `factor`.
    pub factor: Vec<Override>,
    /// Values for `threshold`.
    pub threshold: Vec<Override>,
    /// Runs masters beside a worker on another host, and not on the console.
    pub master_off_console: bool,
    /// Plans a run that recovers. A module that is declared stateless does so too.
    pub home: Option<Home>,
}

/// Where a run that recovers keeps all its spaces and pipes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// Where the first of them would be in any run.
    WithFirst,
    /// On the console, which has the directory of the journal.
    Console,
}
