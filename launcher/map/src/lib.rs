//! `sng map`: a command for each item, as an ordinary run that recovers.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! ```text
//! input ─▶ feeder ─ chunks ─▶ workers ─ reports ─▶ collector ─ frames ─▶ console ─▶ output
//!            ▲─────────────── credits ────────────────┘
//! ```
//!
//! The three modules are `sng` itself. The console is the run's observer: it orders and prints what the
//! collector has passed on. A resumed run shows all of that again, so the console needs no journal.

mod application;
mod blanks;
mod command;
mod console;
mod halt;
mod input;
mod items;
mod launch;
pub mod limits;
mod messages;
mod modules;
mod settings;

pub use application::{MODULE_COMMAND, csl};
pub use command::Template;
pub use console::{Console, Presentation, Records, Status};
pub use halt::Halt;
pub use input::{Input, Source, split_source};
pub use items::Items;
pub use launch::{execute, own_program};
pub use modules::serve;
pub use settings::Settings;
