//! The numbers by which agents and daemons know a run's parts.

/// An index as the protocols carry it. The plan's limits keep it far below the maximum.
pub fn number(index: usize) -> u32 {
    u32::try_from(index).unwrap_or(u32::MAX)
}
