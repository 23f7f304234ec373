//! The command, and what it comes to for one item. No I/O happens here.

mod quoting;
mod shells;
mod template;

pub(crate) use quoting::{command_line, shown};
pub use template::Template;
