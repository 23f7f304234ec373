//! The user's caches of what was sent to this host.
//!
//! An entry is a directory, named by the digest of what is in it. Its file `.used` bears the
//! time of its last use, and is locked while a run needs the entry.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::{NamedTempFile, TempDir};

use crate::bundle::{Bundle, changed};
use crate::digest::{are_equal, is_digest};
use crate::paths::folder_of;
use crate::places;

const STAMP: &str = ".used";
/// Marks an entry in which a program has written files. It is never trimmed.
const KEPT: &str = ".kept";
const PART: &str = ".part";
/// The file of an entry that has a bundle's bytes as they travel.
const PACKED: &str = "contents";

/// The entries that one run needs, in whichever caches they lie.
#[derive(Default)]
pub struct Cache {
    locks: HashMap<PathBuf, File>,
    grown: BTreeSet<PathBuf>,
}

impl Cache {
    /// The daemons are started from this process's file, so that stays too if it is in a cache.
    pub fn open() -> Self {
        let mut cache = Self::default();
        if let Ok(own) = std::env::current_exe()
            && let Some(digest) = folder_of(&own).file_name().and_then(|it| it.to_str())
            && is_digest(digest)
        {
            cache.find(digest, |_| Some(()));
        }
        cache
    }

    /// What `look` finds in the first entry of this name that it accepts.
    pub fn find<T>(&mut self, digest: &str, mut look: impl FnMut(&Path) -> Option<T>) -> Option<T> {
        let mut roots = places::caches().into_iter().filter(|root| root.join(digest).exists());
        roots.find_map(|root| {
            places::make_cache(&root).ok()?;
            // A cache that has become read-only or full still serves, and nobody can trim it.
            let _ = self.claim(&root, digest);
            look(&root.join(digest))
        })
    }

    /// Has `fill` write an entry, in the first cache where it succeeds.
    fn store<T>(
        &mut self,
        bundle: &Bundle,
        runs_programs: bool,
        mut fill: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        places::try_each(places::caches(), |root| {
            places::make_cache(root)?;
            places::check_room(root, bundle.size(), runs_programs)?;
            self.grown.insert(root.into());
            fill(&self.claim(root, &bundle.digest)?)
        })
    }

    /// Lays a program's bundle out in `folder` of its entry, and returns the path of that.
    pub fn store_files<R: Read>(
        &mut self,
        bundle: &Bundle,
        folder: &Path,
        mut fetch: impl FnMut() -> R,
    ) -> io::Result<PathBuf> {
        self.store(bundle, true, |entry| {
            let part = TempDir::with_prefix_in(PART, entry)?;
            let (new, directory) = (part.path().join(folder), entry.join(folder));
            bundle.unpack(&new, fetch())?;
            fs::create_dir_all(&directory)?;
            for (path, ..) in bundle.files() {
                let (new, path) = (new.join(path), directory.join(path));
                fs::create_dir_all(folder_of(&path))?;
                // A host that shares this disk may have been quicker, and be running its copy by now.
                let mode = |path: &Path| path.metadata().map(|it| it.permissions()).ok();
                let is_there = || mode(&new) == mode(&path) && are_equal(&new, &path);
                if new.exists() && fs::hard_link(&new, &path).is_err() && !is_there() {
                    fs::rename(&new, &path)?;
                }
            }
            Ok(directory)
        })
    }

    /// The file in which an entry has its bundle's bytes, if it was stored by [`Cache::store_packed`].
    pub fn packed(entry: &Path) -> PathBuf {
        entry.join(PACKED)
    }

    /// Keeps a bundle's bytes in one file, and returns its path.
    pub fn store_packed<R: Read>(
        &mut self,
        bundle: &Bundle,
        mut fetch: impl FnMut() -> R,
    ) -> io::Result<PathBuf> {
        self.store(bundle, false, |entry| {
            places::check_file_size(bundle.size())?;
            let (mut file, part) = NamedTempFile::with_prefix_in(PART, entry)?.into_parts();
            io::copy(&mut fetch().take(bundle.size()), &mut file)?;
            places::close(file)?;
            if !bundle.matches(File::open(&part)?) {
                return Err(changed());
            }
            let path = Self::packed(entry);
            match part.persist_noclobber(&path) {
                Err(taken) if !are_equal(&taken.path, &path) => taken.path.persist(&path)?,
                _ => {}
            }
            Ok(path)
        })
    }

    /// The directory of an entry, which is kept until this is dropped.
    fn claim(&mut self, root: &Path, digest: &str) -> io::Result<PathBuf> {
        if !is_digest(digest) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let entry = root.join(digest);
        let path = entry.join(STAMP);
        if !path.exists() {
            self.grown.insert(root.into());
        }
        // The second turn is for an entry that another run removed while this one waited for it.
        for _ in 0..2 {
            fs::create_dir_all(&entry)?;
            let stamp = File::options().read(true).append(true).create(true).open(&path)?;
            // Some cluster file systems have no locks. There, being the newest must do.
            let _ = stamp.lock_shared();
            stamp.set_modified(SystemTime::now())?;
            self.locks.insert(entry.clone(), stamp);
            if path.exists() {
                break;
            }
        }
        Ok(entry)
    }

    /// Looks for a file that a program has written beside its copy, and keeps the entry if there is one.
    pub fn keep_outputs(&self, bundle: &Bundle) -> Option<PathBuf> {
        let own = HashSet::from_iter(bundle.files().filter_map(|it| it.0.file_name()));
        self.locks.keys().filter(|entry| entry.ends_with(&bundle.digest)).find_map(|entry| {
            foreign_file(entry, &own).inspect(|_| _ = File::create(entry.join(KEPT)))
        })
    }

    /// In each cache that has grown, removes the entries unused for longest until the rest fit.
    pub fn trim(&self, limit: u64) {
        self.grown.iter().for_each(|root| trim(root, limit));
    }
}

fn foreign_file(folder: &Path, own: &HashSet<&OsStr>) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
        if name.as_encoded_bytes().starts_with(b".") || name == PACKED || name == "__pycache__" {
            None
        } else if kind.is_dir() {
            foreign_file(&entry.path(), own)
        } else {
            (kind.is_file() && !own.contains(&*name)).then(|| entry.path())
        }
    })
}

fn trim(root: &Path, limit: u64) {
    let found = fs::read_dir(root).into_iter().flatten().flatten();
    let ours = found.filter(|entry| entry.file_name().to_str().is_some_and(is_digest));
    let ours = ours.filter(|entry| !entry.path().join(KEPT).exists());
    let measure = |entry: PathBuf| {
        let used = entry.join(STAMP).metadata().or_else(|_| entry.metadata());
        Some((used.ok()?.modified().ok()?, size_of(&entry), entry))
    };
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

fn size_of(directory: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => size_of(&entry.path()),
        found => found.map_or(0, |it| it.len()),
    };
    fs::read_dir(directory).into_iter().flatten().flatten().map(size).sum()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_unused_entries_go_and_foreign_files_stay() {
        let root = tempfile::tempdir().unwrap();
        let (root, digests) = (root.path(), ["a", "b", "c", "d"].map(|digit| digit.repeat(32)));
        let mut runs = Vec::new();
        for (seconds, digest) in (0..).zip(&digests) {
            let mut cache = Cache::default();
            let entry = cache.claim(root, digest).unwrap();
            fs::create_dir(entry.join("lib")).unwrap();
            fs::write(entry.join("lib/library"), [0; 100]).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(entry.join(STAMP)).unwrap().set_modified(time).unwrap();
            runs.push(cache);
        }
        fs::create_dir(root.join("thesis")).unwrap();
        fs::write(root.join("thesis/text"), [0; 1000]).unwrap();
        runs.truncate(1);
        runs[0].trim(250);
        assert_eq!(digests.map(|digest| root.join(digest).exists()), [true, false, false, true]);
        assert!(root.join("thesis/text").exists());
        assert!(runs[0].claim(root, "../thesis").is_err());
    }
}
