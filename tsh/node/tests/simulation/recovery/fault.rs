//! Mistakes that are made on purpose, to show that the simulation would notice them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A replacement starts while its predecessor may still be heard.
    NoFence,
    /// A home is not told of the tasks that another has seen end.
    NoCuts,
    /// A replacement starts afresh.
    NoReplay,
    /// A task that put nothing ends all the same.
    EndSilentTasks,
}
