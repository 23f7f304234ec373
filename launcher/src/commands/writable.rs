//! Output files that are written only after long work.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Context;

/// Finds a wrong path beforehand, and changes nothing.
pub fn check(path: &Path) -> anyhow::Result<()> {
    let tried = match path.symlink_metadata() {
        // Opening and closing a FIFO would end its reader.
        Ok(_) if !path.is_file() && !path.is_dir() => Ok(()),
        Ok(_) => File::options().append(true).open(path).map(drop),
        Err(_) => File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    tried.with_context(|| format!("cannot write {}", path.display()))
}
