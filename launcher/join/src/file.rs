//! A run's own join file, from before it has anything to say until it is removed.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::invitation::Invitation;

/// Dropping it removes the file.
pub struct JoinFile {
    path: PathBuf,
    /// Locked, so that another run can tell it from one that a killed run has left.
    published: Option<File>,
}

impl JoinFile {
    /// Checks that the file can be written, and removes one that an earlier run has left there.
    pub fn claim(path: PathBuf) -> io::Result<Self> {
        match fs::metadata(&path) {
            Ok(found) => {
                let is_ours = found.is_file() && Invitation::read(File::open(&path)?).is_ok();
                if !is_ours {
                    return Err(io::Error::other("it exists, and is no join file"));
                }
                if let Err(TryLockError::WouldBlock) = File::open(&path)?.try_lock_shared() {
                    return Err(io::Error::other("a run that is still going has written it"));
                }
                fs::remove_file(&path)?;
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        tempfile::tempfile_in(directory(&path))?;
        Ok(Self { path, published: None })
    }

    /// Has it appear whole, and closed to others.
    pub fn publish(&mut self, invitation: &Invitation) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(directory(&self.path))?;
        draft.write_all(&[serde_json::to_vec(invitation)?, b"\n".into()].concat())?;
        // A file system that has no locks only goes without that check.
        let _ = draft.as_file().try_lock();
        // Other hosts of a network's file system see the bytes only after this.
        draft.as_file().sync_data()?;
        self.published = Some(draft.persist_noclobber(&self.path)?);
        Ok(())
    }
}

fn directory(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Drop for JoinFile {
    fn drop(&mut self) {
        let identity = |it: fs::Metadata| (it.dev(), it.ino());
        let ours = self.published.as_ref().and_then(|it| it.metadata().ok()).map(identity);
        if ours.is_some() && ours == fs::metadata(&self.path).ok().map(identity) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
