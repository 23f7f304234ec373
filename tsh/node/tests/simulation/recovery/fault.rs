//! Mistakes that are made on purpose, to show that the simulation would notice them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A replacement starts afresh.
    NoReplay,
    /// Calls on the store are not journaled.
    NoTape,
    /// Workers that keep state are declared not to.
    FalselyStateless,
    /// A restore hands over no state, though there is some.
    LostCommit,
    /// Each life of the master has other tasks.
    RandomMaster,
    /// A checkpoint is written before the calls that it names are on disk.
    NoSync,
}
