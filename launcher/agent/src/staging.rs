//! Getting the very programs that the launcher found.

use std::collections::HashMap;
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::cache::Cache;
use crate::programs;
use crate::protocol::{Original, Preparation, Report, digest};

struct Arrival {
    original: Original,
    part: NamedTempFile,
    path: PathBuf,
}

#[derive(Default)]
pub struct Staging {
    cache: Option<Cache>,
    /// Waits here until its programs have arrived.
    preparation: Option<Preparation>,
    /// Under the indexes of the preparation's programs.
    arrivals: HashMap<usize, Arrival>,
}

impl Staging {
    /// Gives each program the place of its copy as a last candidate, and asks for what is missing.
    pub fn begin(&mut self, mut preparation: Preparation, home: &Path, reports: &mut Vec<Report>) {
        self.cache = preparation.remote.is_some().then(|| Cache::open(home));
        for (index, program) in preparation.programs.iter_mut().enumerate() {
            let Some(original) = &program.original else { continue };
            if programs::find(program, home, true).is_ok() {
                continue;
            }
            match self.place(index, original) {
                Ok(path) => program.candidates.push(path.into()),
                Err(error) => return self.refuse(original, &error, reports),
            }
        }
        reports.extend(self.arrivals.keys().copied().map(Report::Lacks));
        self.preparation = Some(preparation);
    }

    fn place(&mut self, index: usize, original: &Original) -> io::Result<PathBuf> {
        // On a shared disk it runs where it is, and so finds the files beside it.
        let shared = Path::new(&original.path);
        if is_copy(shared, original) {
            return Ok(shared.into());
        }
        let cache = self.cache.as_mut().ok_or(ErrorKind::InvalidInput)?;
        let entry = cache.claim(&original.digest)?;
        let path = entry.join(shared.file_name().ok_or(ErrorKind::InvalidInput)?);
        if !is_copy(&path, original) {
            cache.note_growth();
            let part = NamedTempFile::with_prefix_in(".part", entry)?;
            let arrival = Arrival { original: original.clone(), part, path: path.clone() };
            self.arrivals.insert(index, arrival);
        }
        Ok(path)
    }

    /// Takes the next piece of a program. An empty one is the last.
    pub fn receive(&mut self, index: usize, bytes: &[u8], reports: &mut Vec<Report>) {
        let Some(mut arrival) = self.arrivals.remove(&index) else { return };
        let original = arrival.original.clone();
        let result = if bytes.is_empty() {
            arrival.complete()
        } else {
            let written = arrival.part.as_file_mut().write_all(bytes);
            written.map(|()| drop(self.arrivals.insert(index, arrival)))
        };
        if let Err(error) = result {
            self.refuse(&original, &error, reports);
        }
    }

    /// The preparation, once all its programs are here.
    pub fn take_complete(&mut self) -> Option<Preparation> {
        let preparation = self.preparation.take_if(|_| self.arrivals.is_empty())?;
        if let Some((cache, remote)) = self.cache.as_ref().zip(preparation.remote) {
            cache.trim(remote.cache_bytes);
        }
        Some(preparation)
    }

    pub fn abandon(&mut self) {
        self.preparation = None;
        self.arrivals.clear();
    }

    fn refuse(&mut self, original: &Original, error: &io::Error, reports: &mut Vec<Report>) {
        self.abandon();
        let root = self.cache.as_ref().map_or(Path::new("a cache"), Cache::root).display();
        let reason = format!("cannot copy {} into {root}: {error}", original.path.display());
        reports.push(Report::Refused(vec![reason]));
    }
}

impl Arrival {
    fn complete(self) -> io::Result<()> {
        self.part.as_file().set_permissions(Permissions::from_mode(0o500))?;
        self.part.as_file().sync_all()?;
        // Closed, since a file that is open for writing cannot be run.
        let part = self.part.into_temp_path();
        if !has_contents(&part, &self.original) {
            return Err(io::Error::other("it changed while it was being sent"));
        }
        // A host that shares this disk may have been quicker, and be running its copy by now.
        match part.persist_noclobber(&self.path) {
            Err(taken) if !is_copy(&self.path, &self.original) => {
                Ok(taken.path.persist(&self.path)?)
            }
            _ => Ok(()),
        }
    }
}

fn is_copy(path: &Path, original: &Original) -> bool {
    programs::runnable(path).is_ok() && has_contents(path, original)
}

fn has_contents(path: &Path, original: &Original) -> bool {
    path.metadata().is_ok_and(|found| found.len() == original.size)
        && File::open(path).and_then(digest).is_ok_and(|found| found == original.digest)
}
