//! The search for an application's best setting. A [`Search`] runs nothing and reads no clock: the
//! [`Tuner`] carries out each [`Order`], and brings back what happened.

mod guide;
mod knob;
mod page;
mod search;
mod trials;
mod tried;
mod tuning;

pub use knob::{Attribute, Knob, Setting, describe};
pub use search::{Limits, Order, Search};
pub use trials::{Range, Rules, Tuned, Tuner};
pub use tried::Outcome;
pub use tuning::Tuning;
