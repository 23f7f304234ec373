//! Results for people and for other programs.

mod answer;
mod csv;
mod destinations;
mod encryption;
mod format;
mod html;
mod tables;

pub use self::destinations::Destinations;
pub use self::format::Format;
pub(crate) use self::tables::{Labels, describe_host};
