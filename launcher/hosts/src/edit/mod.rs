//! The changes that commands make to a hosts file.

mod add;
mod lines;
mod networks;

pub use add::{Added, NewHost};
pub use lines::{Action, choose};
pub use networks::add_networks;
