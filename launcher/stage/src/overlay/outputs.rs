//! Moving what was written in an overlay to where it was meant to go.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::digest::are_equal;
use crate::paths::{blame, folder_of, is_overlay};

/// What an overlay was made with, by the path from its top.
pub type Record = HashMap<PathBuf, Placed>;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Placed {
    /// The size and the time of writing, unless it is a folder.
    version: Option<(u64, i64, i64)>,
    /// Whether it is a link to the real entry.
    is_mirror: bool,
}

impl Placed {
    pub fn new(found: &Metadata, is_mirror: bool) -> Self {
        let version = (found.len(), found.mtime(), found.mtime_nsec());
        Self { version: (!found.is_dir()).then_some(version), is_mirror }
    }
}

pub fn encode(record: &Record) -> io::Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Vec::from_iter(record.iter().map(|it| (it.0.as_os_str(), it.1))))?)
}

pub fn decode(text: &[u8]) -> Option<Record> {
    let entries: Vec<(OsString, Placed)> = serde_json::from_slice(text).ok()?;
    Some(entries.into_iter().map(|(path, placed)| (path.into(), placed)).collect())
}

/// Whether an entry of this name is neither linked to nor moved out. Python would take what it has
/// compiled of one version of a module for another of the same size and second.
pub fn is_private(name: &OsStr) -> bool {
    is_overlay(name) || name == "__pycache__"
}

/// Returns warnings, and the first failure if some output is still in `top`.
pub fn move_out(top: &Path, record: &Record) -> (Vec<String>, Option<io::Error>) {
    let mut outputs = Vec::new();
    let mut failure = find(top, Path::new(""), record, &mut outputs).err();
    // A link that has been moved aside, as a backup, is all that would be left of the real file.
    let may_replace = !outputs.iter().any(|it| it.1.is_symlink());
    let mut renamed = Vec::new();
    for (path, found) in outputs {
        let (from, to) = (top.join(&path), Path::new("/").join(&path));
        let was_seen = path.ancestors().any(|it| record.get(it).is_some_and(|it| it.is_mirror));
        let moved = fs::create_dir_all(folder_of(&to)).and_then(|()| {
            if found.is_dir() {
                // If a file is in its way, what is in it cannot be moved.
                let made = fs::create_dir(&to);
                drop(made.and_then(|()| fs::set_permissions(&to, found.permissions())));
                Ok(())
            } else if was_seen && may_replace && !to.is_dir() {
                carry(&from, &to)
            } else if fs::hard_link(&from, &to).is_ok() || are_equal(&from, &to) {
                fs::remove_file(&from)
            } else if to.symlink_metadata().is_err() {
                carry(&from, &to)
            } else {
                let aside = name_beside(&to)?;
                carry(&from, &aside).map(|()| renamed.push((to.clone(), aside)))
            }
        });
        failure = failure.or(moved.map_err(blame(&to)).err());
    }
    let warning = renamed.first().map(|(taken, aside)| {
        let rest = match renamed.len() - 1 {
            0 => String::new(),
            more => format!(", and so for {more} more"),
        };
        let (taken, aside) = (taken.display(), aside.display());
        format!("{taken} is not overwritten: what the run wrote is in {aside}{rest}")
    });
    (warning.into_iter().collect(), failure)
}

/// Lists what is new or has changed, each folder before what is in it.
fn find(
    top: &Path,
    folder: &Path,
    record: &Record,
    outputs: &mut Vec<(PathBuf, Metadata)>,
) -> io::Result<()> {
    for entry in Vec::from_iter(fs::read_dir(top.join(folder))?) {
        let (name, found) = entry.and_then(|it| Ok((it.file_name(), it.metadata()?)))?;
        let (path, now) = (folder.join(&name), Placed::new(&found, false));
        if is_private(&name) {
            continue;
        } else if record.get(&path).is_none_or(|placed| placed.version != now.version) {
            outputs.push((path.clone(), found.clone()));
        }
        if found.is_dir() {
            find(top, &path, record, outputs)?;
        }
    }
    Ok(())
}

/// Takes a free name that starts with that of `path`.
fn name_beside(path: &Path) -> io::Result<PathBuf> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".sng-");
    Ok(tempfile::NamedTempFile::with_prefix_in(prefix, folder_of(path))?.keep()?.1)
}

/// Renames a file, to another disk too.
fn carry(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error)
            if error.kind() == ErrorKind::CrossesDevices && from.symlink_metadata()?.is_file() =>
        {
            let part = tempfile::NamedTempFile::with_prefix_in(".sng-", folder_of(to))?;
            fs::copy(from, &part)?;
            part.as_file().sync_all()?;
            part.persist(to)?;
            fs::remove_file(from)
        }
        result => result,
    }
}
