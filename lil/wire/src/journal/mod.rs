//! What modules, their home and the launcher say to each other in a run that recovers.
//!
//! Such a run has one home, which keeps a journal of each thread's calls. `docs/journals.md` gives
//! the rules.

mod death;
mod enlisting;
mod entry;
mod files;
pub mod marks;
mod orders;
mod replay;
mod standing;

pub use death::{Cause, Death};
pub use enlisting::{Enlist, Enlisted, Origin, REASON_BYTES, TapeRequest};
pub use entry::{Answer, Call, DETAIL_AT, Entry, Garbled, HEAD_BYTES, Head, Question, checksum};
pub use files::{Receipt, Token};
pub use orders::{Dismissal, Journaling, Order, Report, Resumption, Role};
pub use replay::{Asked, Replay, Step};
pub use standing::{Held, Named, Past, Standing, ThreadStanding};
