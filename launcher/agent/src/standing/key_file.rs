//! What the files that hold keys have in common.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::limits::KEY_FILE_BYTES;

/// Refuses a file that others could have read.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    let found = file.metadata()?;
    if found.mode() & 0o077 != 0 || found.uid() != nix::unistd::geteuid().as_raw() {
        return Err(io::Error::other("it must be yours, and closed to others (chmod 600)"));
    }
    Ok(file)
}

/// Any fault is told as `damaged`, since the parser's own message could quote the key.
pub fn parse<T: DeserializeOwned>(stream: impl Read, format: u32, damaged: &str) -> io::Result<T> {
    let mut text = Vec::new();
    stream.take(KEY_FILE_BYTES).read_to_end(&mut text)?;
    let damaged = |_| io::Error::other(damaged);
    let value: serde_json::Value = serde_json::from_slice(&text).map_err(damaged)?;
    match value["format"].as_u64() {
        Some(newer) if newer > format.into() => {
            Err(io::Error::other(format!("it has format {newer}, and this sng reads {format}")))
        }
        _ => serde_json::from_value(value).map_err(damaged),
    }
}

/// Puts the path before an error.
pub fn blame(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
