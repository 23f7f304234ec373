//! The console's directory. Every file that a request names is reached through here.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use sng_hosts::disk::{read_bounded, stage};
use sng_plan::limits::FILE_BYTES;
use walkdir::WalkDir;

use crate::fingerprint::fingerprint;
use crate::limits::{DEPTH, ENTRIES};
use crate::lock::lock;

pub struct Directory {
    /// With no symbolic link in it.
    root: PathBuf,
    saving: Mutex<()>,
}

/// Names of files, from the directory down.
#[derive(Default)]
pub struct Listing {
    pub applications: Vec<String>,
    pub profiles: Vec<String>,
    pub is_cut_short: bool,
}

impl Directory {
    pub fn open(path: &Path) -> Result<Self> {
        let root =
            path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        ensure!(root.is_dir(), "{} is not a directory", path.display());
        Ok(Self { root, saving: Mutex::default() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The real path of something that exists inside, even once links are followed.
    pub fn find(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let name = name.as_ref();
        let path = self.root.join(name).canonicalize();
        let path = path.with_context(|| format!("cannot open {}", name.display()))?;
        ensure!(
            path.starts_with(&self.root),
            "{} is outside the console's directory",
            name.display()
        );
        Ok(path)
    }

    /// The same for a regular file, since opening a named pipe would hang.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let path = self.find(name)?;
        ensure!(path.is_file(), "{name} is not a file");
        Ok(path)
    }

    /// What requests call an absolute path, if it is inside.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        Some(self.find(path).ok()?.strip_prefix(&self.root).ok()?.to_str()?.into())
    }

    /// Hidden files and folders are left out, and links to folders are not followed.
    pub fn list(&self) -> Listing {
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(&self.root).min_depth(1).max_depth(DEPTH);
        // Files come first, so that one huge folder cannot hide those beside it.
        let walk = walk.sort_by_key(|it| (it.file_type().is_dir(), it.file_name().to_owned()));
        let mut entries = walk.into_iter().filter_entry(|it| !is_hidden(it.file_name())).flatten();
        let mut listing = Listing::default();
        for entry in entries.by_ref().take(ENTRIES) {
            let name = entry.path().strip_prefix(&self.root).ok().and_then(Path::to_str);
            let (names, name) = match name {
                Some(name) if has_extension(name, "csl") => (&mut listing.applications, name),
                Some(name) if has_extension(name, "profile") => (&mut listing.profiles, name),
                _ => continue,
            };
            names.extend(self.file(name).is_ok().then(|| name.into()));
        }
        Listing { is_cut_short: entries.next().is_some(), ..listing }
    }

    pub fn read_csl(&self, name: &str) -> Result<Vec<u8>> {
        ensure!(has_extension(name, "csl"), "{name} is not a CSL file");
        let contents = read_bounded(&self.file(name)?)?;
        within_limit(name, &contents).map(|()| contents)
    }

    pub fn create_csl(&self, name: &str, contents: &str) -> Result<()> {
        let path = Path::new(name);
        let (folder, file) = path.parent().zip(path.file_name()).context("give the file a name")?;
        File::create_new(self.find(folder)?.join(file))
            .and_then(|mut file| file.write_all(contents.as_bytes()))
            .with_context(|| format!("cannot create {name}"))
    }

    /// Puts what `change` makes of a file in its place, if its [`fingerprint`] is still `version`.
    /// Returns the new one.
    pub fn replace_csl(
        &self,
        name: &str,
        version: &str,
        change: impl FnOnce(&[u8]) -> Vec<u8>,
    ) -> Result<String> {
        let _turn = lock(&self.saving);
        let unchanged = || {
            let contents = self.read_csl(name)?;
            let advice = "Your text is still here: copy it, and load the page again.";
            ensure!(
                fingerprint(&contents) == version,
                "{name} has changed since this page read it, so nothing was saved. {advice}"
            );
            Ok(contents)
        };
        let old = unchanged()?;
        let new = change(&old);
        within_limit(name, &new)?;
        if new != old {
            let (path, failed) = (self.file(name)?, || format!("cannot save {name}"));
            let is_read_only = fs::metadata(&path).with_context(failed)?.permissions().readonly();
            ensure!(!is_read_only, "cannot save {name}: it is read-only");
            let staged = stage(&path, &new).with_context(failed)?;
            // Once more, since staging waits for the disk.
            unchanged()?;
            staged.persist(path).with_context(failed)?;
        }
        Ok(fingerprint(&new))
    }
}

pub fn has_extension(name: &str, wanted: &str) -> bool {
    Path::new(name).extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted))
}

fn within_limit(name: &str, contents: &[u8]) -> Result<()> {
    ensure!(contents.len() <= FILE_BYTES, "{name} is over the limit of {} MiB", FILE_BYTES >> 20);
    Ok(())
}
