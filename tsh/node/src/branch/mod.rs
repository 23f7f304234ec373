//! What a host keeps of the spaces of other homes: copies of their large values and, for `--batch`,
//! their *branches*.

mod cache;
mod log;
mod spaces;
mod values;

pub(crate) use self::spaces::Branches;
pub(crate) use self::values::{Values, Wanted};
