//! Keeps a program as it was at the start of the run, for the modules that start later.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::sys::resource::{Resource, getrlimit};
use tempfile::{NamedTempFile, TempPath};

use crate::programs::runnable;
use crate::protocol::digest;

/// What differs once a file has been replaced or written.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    /// This also moves when the file is only linked or renamed.
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        // Opening it has a network file system look again.
        let found: Metadata =
            File::open(path).and_then(|it| it.metadata()).or_else(|_| path.metadata()).ok()?;
        Some(Self {
            inode: found.ino(),
            size: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
            changed: (found.ctime(), found.ctime_nsec()),
        })
    }
}

pub struct Pinned {
    pub path: PathBuf,
    stamp: Option<Stamp>,
    /// Its bytes, in a file that has no name.
    copy: Option<File>,
    /// What is run since `path` has changed.
    stand_in: Option<TempPath>,
}

impl Pinned {
    /// Without a copy, a change is still noticed.
    pub fn new(path: PathBuf, needs_copy: bool) -> Self {
        let copy = || {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut File::open(&path)?, &mut copy).map(|_| copy)
        };
        let (stamp, limit) = (Stamp::of(&path), getrlimit(Resource::RLIMIT_FSIZE));
        // A write past `ulimit -f` would end the agent.
        let fits = stamp.zip(limit.ok()).is_some_and(|(stamp, (limit, _))| stamp.size <= limit);
        let copy = (needs_copy && fits).then(copy).and_then(Result::ok);
        let copy = copy.filter(|_| Stamp::of(&path) == stamp);
        Self { path, stamp, copy, stand_in: None }
    }

    /// The digest of the bytes that are kept, if any are.
    pub fn digest(&self) -> Option<String> {
        digest(self.rewound().ok()?).ok()
    }

    fn rewound(&self) -> io::Result<&File> {
        let mut copy = self.copy.as_ref().ok_or(io::Error::other("no copy could be kept"))?;
        copy.rewind().map(|()| copy)
    }

    /// A file that has the program's first bytes.
    pub fn file(&mut self) -> io::Result<PathBuf> {
        let now = Stamp::of(&self.path);
        if self.stand_in.is_none() && now != self.stamp && self.has_same_bytes(now) {
            self.stamp = now;
        }
        if now == self.stamp {
            return Ok(self.path.clone());
        }
        if self.stand_in.as_ref().is_none_or(|it| !it.exists()) {
            // Beside the program, it finds the same libraries and files.
            let beside = self.path.parent().unwrap_or(&self.path);
            let made = self.write_out(beside).or_else(|_| self.write_out(&std::env::temp_dir()));
            self.stand_in = Some(made.map_err(|error| self.changed(&format!(", and {error}")))?);
        }
        Ok(self.stand_in.as_deref().unwrap_or(&self.path).into())
    }

    /// Fails if the program changed between [`Pinned::file`] and the start of `file`.
    pub fn confirm(&self, file: &Path) -> io::Result<()> {
        let is_same = file != self.path || self.looks_the_same(Stamp::of(file));
        if is_same { Ok(()) } else { Err(self.changed("")) }
    }

    fn looks_the_same(&self, now: Option<Stamp>) -> bool {
        let contents = |stamp: Stamp| (stamp.inode, stamp.size, stamp.modified);
        now.map(contents) == self.stamp.map(contents)
    }

    fn has_same_bytes(&self, now: Option<Stamp>) -> bool {
        let Some(kept) = self.digest() else { return self.looks_the_same(now) };
        runnable(&self.path).is_ok()
            && File::open(&self.path).and_then(digest).is_ok_and(|found| found == kept)
    }

    fn changed(&self, rest: &str) -> io::Error {
        io::Error::other(format!("{} has changed since the run began{rest}", self.path.display()))
    }

    fn write_out(&self, directory: &Path) -> io::Result<TempPath> {
        let prefix = format!(".{}.sng-", self.path.file_name().unwrap_or_default().display());
        let (mut bytes, mut file) =
            (self.rewound()?, NamedTempFile::with_prefix_in(prefix, directory)?);
        io::copy(&mut bytes, file.as_file_mut())?;
        file.as_file().set_permissions(Permissions::from_mode(0o500))?;
        // Closed, since a file that is open for writing cannot be run.
        let path = file.into_temp_path();
        runnable(&path).map_err(|problem| io::Error::other(format!("its copy {problem}")))?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_changed_program_gives_way_to_its_first_bytes_or_else_to_an_error() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("worker");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        let [mut kept, mut watched] = [true, false].map(|it| Pinned::new(path.clone(), it));
        fs::hard_link(&path, directory.path().join("link")).unwrap();
        assert_eq!([kept.file().unwrap(), watched.file().unwrap()], [&*path; 2]);

        fs::write(&path, "newer").unwrap();
        assert!(watched.confirm(&path).is_err());
        assert!(watched.file().unwrap_err().to_string().contains("worker has changed"));
        let stand_in = kept.file().unwrap();
        assert_eq!(stand_in.parent(), path.parent());
        assert_eq!(fs::read(&stand_in).unwrap(), b"old");
        drop(kept);
        assert!(!stand_in.exists());
    }
}
