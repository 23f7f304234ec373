//! The `sng` that other hosts may have to be sent.

use std::io;
use std::path::Path;

use sng_stage::{Contents, digest};

/// It is held open, so that all hosts get the same one even if it is rebuilt meanwhile.
#[derive(Debug)]
pub struct Payload {
    pub contents: Contents,
    pub digest: String,
}

impl Payload {
    pub fn open(path: &Path) -> io::Result<Self> {
        let read = |contents: Contents| Ok(Self { digest: digest(contents.again())?, contents });
        Contents::of_file(path.into()).and_then(read).map_err(|error| {
            io::Error::other(format!("cannot read {} to send it: {error}", path.display()))
        })
    }
}
