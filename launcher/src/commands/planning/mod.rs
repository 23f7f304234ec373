//! From a CSL file to a plan.

mod conf;
mod placement;

pub use conf::Conf;
pub use placement::{Placement, Planned};
