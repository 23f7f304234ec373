//! The files that a debug run puts among the user's own.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sng_wire::limits::TICKET_BYTES;
use sng_wire::ticket::Ticket;
use tempfile::{NamedTempFile, TempPath};

use super::scripts::MARK;

/// Removes its files when it is dropped.
pub struct Files {
    directory: PathBuf,
    /// Each file under a temporary name, and the name that it is to have.
    staged: Vec<(TempPath, PathBuf)>,
    published: Vec<PathBuf>,
    _lock: File,
}

impl Files {
    /// Keeps other debug runs out of the directory, so that any files of one there are leftovers.
    pub fn lock(directory: &Path) -> io::Result<Self> {
        let lock = File::open(directory)?;
        // NFS cannot lock a directory in this way, which is no reason to refuse the run.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let text =
                format!("another one is using {}; `sng pcheck` lists it", directory.display());
            return Err(io::Error::other(text));
        }
        Ok(Self { directory: directory.into(), staged: vec![], published: vec![], _lock: lock })
    }

    pub fn add(&mut self, stem: &str, extension: &str, mode: u32, text: &[u8]) -> io::Result<()> {
        let path = self.directory.join(format!("{stem}.{extension}"));
        let stage = || {
            if stem.contains('/') {
                return Err(io::Error::other("a module's name has a slash"));
            }
            if !may_replace(&path)? {
                return Err(io::Error::other("no debug run wrote it; move it, or use --cwd"));
            }
            let mut file = NamedTempFile::new_in(&self.directory)?;
            file.write_all(text)?;
            file.as_file().set_permissions(Permissions::from_mode(mode))?;
            Ok(file.into_temp_path())
        };
        let staged = stage().map_err(|error| cannot_write(&path, &error))?;
        self.staged.push((staged, path));
        Ok(())
    }

    /// Gives the files their names, each in one step.
    pub fn publish(&mut self) -> io::Result<()> {
        for (staged, path) in std::mem::take(&mut self.staged) {
            staged.persist(&path).map_err(|failure| cannot_write(&path, &failure.error))?;
            self.published.push(path);
        }
        Ok(())
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        for path in &self.published {
            let _ = fs::remove_file(path);
        }
    }
}

/// Whether the name is free, or was left by a debug run that was killed.
fn may_replace(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        Ok(found) if !found.is_file() => return Ok(false),
        found => found?,
    };
    let mut text = Vec::new();
    File::open(path)?.take(TICKET_BYTES as u64).read_to_end(&mut text)?;
    Ok(Ticket::decode(&text).is_ok() || String::from_utf8_lossy(&text).contains(MARK))
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot write {}: {error}", path.display()))
}
