//! Directories on a real disk, for journals and append-only files.

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, ensure};
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use tempfile::TempDir;

use crate::missing::Missing;

/// An empty one, which is removed when dropped. `/tmp` is often memory, where a sync costs nothing.
pub fn directory() -> Result<TempDir> {
    let parent = env::var("TMPDIR").unwrap_or_else(|_| "/var/tmp".into());
    let is_disk = statfs(parent.as_str())?.filesystem_type() != TMPFS_MAGIC;
    ensure!(is_disk, Missing(format!("{parent} is no disk, so set `TMPDIR`")));
    Ok(tempfile::Builder::new().prefix("sng-bench-").tempdir_in(parent)?)
}

/// The length of all its files.
pub fn bytes(directory: &Path) -> f64 {
    let files = fs::read_dir(directory).into_iter().flatten();
    files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len() as f64)).sum()
}
