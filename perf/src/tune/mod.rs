//! The search for an application's best setting. It runs nothing and reads no clock: its caller
//! carries out each [`Order`], and brings back what happened.

mod guide;
mod knob;
mod page;
mod search;
mod tried;
mod tuning;

pub use knob::{Attribute, Knob, Setting, describe};
pub use search::{Limits, Order, Search};
pub use tried::Outcome;
pub use tuning::Tuning;
