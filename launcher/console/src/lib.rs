//! The web console of `sng mp`. This crate is internal, and so are its routes.
//!
//! Pages are rendered here, by `maud`, which keeps users' text as text. The scripts only fetch a
//! page again and patch it in. A run is a child `sng prun`, so that it behaves as one from a shell.

mod admission;
mod console;
mod directory;
mod fingerprint;
mod forgetting;
mod graph;
mod launch;
mod limits;
mod lock;
mod options;
mod output;
mod pages;
mod request;
mod runs;
mod server;
mod source;
mod survey;
mod tally;

pub use self::console::Settings;
pub use self::server::Server;
