//! The user's cache of programs that were sent to this host.
//!
//! An entry is a directory, named by the digest of the program in it. Its file `.used` bears the
//! time of its last use, and is locked while a run needs the entry.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::protocol::is_digest;

const STAMP: &str = ".used";

pub struct Cache {
    root: PathBuf,
    locks: Vec<File>,
    has_grown: bool,
}

impl Cache {
    /// `SNG_CACHE` is where the script that started this process found room.
    pub fn open(home: &Path) -> Self {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let usual = || home.join(set("XDG_CACHE_HOME").unwrap_or(".cache".into())).join("sng");
        let mut cache = Self::at(set("SNG_CACHE").map_or_else(usual, |root| home.join(root)));
        // The daemons are started from this file, so it must stay too.
        if let Ok(own) = std::env::current_exe()
            && let Some(digest) = own.parent().and_then(Path::file_name).and_then(|it| it.to_str())
            && cache.root.join(digest).exists()
        {
            let _ = cache.claim(digest);
        }
        cache
    }

    fn at(root: PathBuf) -> Self {
        Self { root, locks: Vec::new(), has_grown: false }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directory of an entry, which is kept for as long as this cache is open.
    pub fn claim(&mut self, digest: &str) -> io::Result<PathBuf> {
        if !is_digest(digest) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let entry = self.root.join(digest);
        let path = entry.join(STAMP);
        self.has_grown |= !path.exists();
        // The second turn is for an entry that another run removed while this one waited for it.
        for _ in 0..2 {
            DirBuilder::new().recursive(true).mode(0o700).create(&entry)?;
            let stamp = File::options().read(true).append(true).create(true).open(&path)?;
            // Some cluster file systems have no locks. There, being the newest must do.
            let _ = stamp.lock_shared();
            stamp.set_modified(SystemTime::now())?;
            self.locks.push(stamp);
            if path.exists() {
                break;
            }
        }
        Ok(entry)
    }

    pub fn note_growth(&mut self) {
        self.has_grown = true;
    }

    /// Removes the entries that have been unused for longest, until the rest fit.
    pub fn trim(&self, limit: u64) {
        if !self.has_grown {
            return;
        }
        let found = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let ours = found.filter(|entry| entry.file_name().to_str().is_some_and(is_digest));
        let mut entries: Vec<_> = ours.filter_map(|entry| measure(entry.path())).collect();
        entries.sort();
        let mut total: u64 = entries.iter().map(|entry| entry.1).sum();
        for (_, size, entry) in entries {
            if total <= limit {
                break;
            }
            let stamp = File::options().append(true).open(entry.join(STAMP));
            let lock = stamp.as_ref().map(File::try_lock);
            if !matches!(lock, Ok(Err(TryLockError::WouldBlock))) {
                let _ = fs::remove_dir_all(entry);
                total -= size;
            }
        }
    }
}

/// An entry's last use and its size.
fn measure(entry: PathBuf) -> Option<(SystemTime, u64, PathBuf)> {
    let files: Vec<_> = fs::read_dir(&entry).ok()?.flatten().flat_map(|it| it.metadata()).collect();
    let used = files.iter().flat_map(fs::Metadata::modified).max()?;
    Some((used, files.iter().map(fs::Metadata::len).sum(), entry))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_unused_entries_go_and_foreign_files_stay() {
        let root = tempfile::tempdir().unwrap();
        let digests = ["a", "b", "c", "d"].map(|digit| digit.repeat(32));
        let mut runs = Vec::new();
        for (seconds, digest) in (0..).zip(&digests) {
            let mut cache = Cache::at(root.path().into());
            let entry = cache.claim(digest).unwrap();
            fs::write(entry.join("program"), [0; 100]).unwrap();
            for name in ["program", STAMP] {
                let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
                File::open(entry.join(name)).unwrap().set_modified(time).unwrap();
            }
            runs.push(cache);
        }
        fs::create_dir(root.path().join("thesis")).unwrap();
        fs::write(root.path().join("thesis/text"), [0; 1000]).unwrap();
        runs.truncate(1);
        runs[0].trim(250);
        let kept = digests.map(|digest| root.path().join(digest).exists());
        assert_eq!(kept, [true, false, false, true]);
        assert!(root.path().join("thesis/text").exists());
        assert!(runs[0].claim("../thesis").is_err());
    }
}
