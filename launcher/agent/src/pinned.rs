//! Keeps a program as it was at the start of the run, for the modules that start later.

use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sng_stage::{Contents, Stamp, digest, places};
use tempfile::{NamedTempFile, TempPath};

use crate::binaries::runnable;

pub struct Pinned {
    pub path: PathBuf,
    /// What it needs in its environment to find its libraries.
    pub variable: Option<(OsString, OsString)>,
    stamp: Option<Stamp>,
    copy: Option<Contents>,
    /// What is run since `path` has changed.
    stand_in: Option<TempPath>,
}

impl Pinned {
    /// Without a copy, a change is still noticed.
    pub fn new(path: PathBuf, needs_copy: bool) -> Self {
        let stamp = Stamp::of(&path);
        let copy = needs_copy.then(|| Contents::of_file(path.clone())?.freeze());
        let copy = copy.and_then(Result::ok).filter(|_| Stamp::of(&path) == stamp);
        Self { path, variable: None, stamp, copy, stand_in: None }
    }

    pub fn with_variable(self, variable: Option<(OsString, OsString)>) -> Self {
        Self { variable, ..self }
    }

    fn kept(&self) -> io::Result<Contents> {
        self.copy.as_ref().map(Contents::again).ok_or(io::Error::other("no copy could be kept"))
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
            let sites = self.path.parent().map(PathBuf::from).into_iter().chain(places::scratch());
            let made = self.kept().and_then(|_| places::try_each(sites, |it| self.write_out(it)));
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
        now.map(Stamp::of_contents) == self.stamp.map(Stamp::of_contents)
    }

    fn has_same_bytes(&self, now: Option<Stamp>) -> bool {
        let Ok(kept) = self.kept().and_then(digest) else { return self.looks_the_same(now) };
        runnable(&self.path).is_ok()
            && File::open(&self.path).and_then(digest).is_ok_and(|found| found == kept)
    }

    fn changed(&self, rest: &str) -> io::Error {
        io::Error::other(format!("{} has changed since the run began{rest}", self.path.display()))
    }

    fn write_out(&self, directory: &Path) -> io::Result<TempPath> {
        let prefix = format!(".{}.sng-", self.path.file_name().unwrap_or_default().display());
        let mut file = NamedTempFile::with_prefix_in(prefix, directory)?;
        io::copy(&mut self.kept()?, file.as_file_mut())?;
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
