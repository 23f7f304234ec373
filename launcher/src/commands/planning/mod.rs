//! From a CSL file to a plan.

mod conf;
mod placement;

pub(super) use super::output::print;
pub use conf::Conf;
pub use placement::Placement;
