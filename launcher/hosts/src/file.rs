//! The hosts file on disk. An edit replaces it whole, and edits at the same time take turns.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sng_plan::HostsFile;

use crate::disk::{bounded, read_bounded, stage};

/// The hosts file that a command acts on: the one named, or else `~/.sng_hosts`.
#[derive(Clone, Debug)]
pub struct Target(pub Option<PathBuf>);

pub(crate) fn default_path() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".sng_hosts"))
}

pub(crate) fn read(path: &Path) -> anyhow::Result<HostsFile> {
    Ok(HostsFile::parse(&path.to_string_lossy(), &read_bounded(path)?)?)
}

impl Target {
    /// Where it is.
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        self.0.clone().or_else(default_path).context("there is no home directory; use --hosts")
    }

    /// The file, which must exist.
    pub fn read(&self) -> anyhow::Result<HostsFile> {
        let path = self.path()?;
        ensure!(path.exists(), "there is no {}; `sng addhost` starts one", path.display());
        read(&path)
    }

    /// Saves what `change` makes of the file, which must exist.
    pub fn edit_existing<T>(
        &self,
        change: impl FnMut(&mut HostsFile) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.edit(|| self.read(), change)
    }

    /// Saves what `change` makes of the file. `missing` stands in for a file that does not exist.
    pub(crate) fn edit<T>(
        &self,
        missing: impl Fn() -> anyhow::Result<HostsFile>,
        mut change: impl FnMut(&mut HostsFile) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let named = self.path()?;
        let failed = || format!("cannot edit {}", named.display());
        loop {
            let Some((locked, path)) = lock(&named).with_context(failed)? else {
                let mut file = missing()?;
                let outcome = change(&mut file)?;
                match stage(&named, &file.to_bytes())
                    .with_context(failed)?
                    .persist_noclobber(&named)
                {
                    Ok(_) => return Ok(outcome),
                    // Another edit has just made it, unless the name is a link to nothing.
                    Err(_) if named.exists() => continue,
                    Err(failure) => return Err(failure.error).with_context(failed),
                }
            };
            let contents = bounded(&locked)?;
            let mut file = HostsFile::parse(&named.to_string_lossy(), &contents)?;
            let outcome = change(&mut file)?;
            let staged = stage(&path, &file.to_bytes()).with_context(failed)?;
            staged.persist(&path).with_context(failed)?;
            return Ok(outcome);
        }
    }
}

/// The file, locked, and its path past any symbolic links. `None` if it does not exist.
fn lock(named: &Path) -> anyhow::Result<Option<(File, PathBuf)>> {
    loop {
        let path = match fs::canonicalize(named) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            path => path?,
        };
        ensure!(path.is_file(), "it is no regular file");
        // NFS grants an exclusive lock only on a file that is open for writing.
        let file = File::options().read(true).write(true).open(&path)?;
        file.lock()?;
        // The edit that we waited for has put another file in this one's place.
        if file.metadata()?.ino() == fs::metadata(&path)?.ino() {
            return Ok(Some((file, path)));
        }
    }
}
