//! What modules, their home and the launcher say to each other in a run that recovers.
//!
//! Such a run has one home, which keeps a journal of each thread's calls. `docs/journals.md` gives
//! the rules.

mod files;
pub mod marks;
mod orders;
mod standing;

pub use files::{Receipt, Token};
pub use orders::{Journaling, Order, Past, Report, Resumption, Role};
pub use standing::{Held, Named, Standing, ThreadStanding};
