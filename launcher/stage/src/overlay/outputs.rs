//! Moving what was written in an overlay to where it was meant to go.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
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
    let spared = spared(top, record, &outputs);
    let (mut renamed, mut replaced) = (Vec::new(), Vec::new());
    let mut made = Vec::new();
    for (path, found) in outputs {
        let (from, to) = (top.join(&path), Path::new("/").join(&path));
        let was_seen = path.ancestors().any(|it| record.get(it).is_some_and(|it| it.is_mirror));
        let moved = fs::create_dir_all(folder_of(&to)).and_then(|()| {
            if found.is_symlink() {
                lead_out(top, &from)?;
            }
            if found.is_dir() {
                // If a file is in its way, what is in it cannot be moved.
                if fs::create_dir(&to).is_ok() {
                    open_up(&to, &found);
                    made.push((to.clone(), found.permissions()));
                }
                Ok(())
            } else if was_seen && may_replace && are_equal(&from, &to) {
                carry(&from, &to)
            } else if fs::hard_link(&from, &to).is_ok() || are_equal(&from, &to) {
                fs::remove_file(&from)
            } else if to.symlink_metadata().is_err() {
                carry(&from, &to)
            } else if was_seen && may_replace && !to.is_dir() {
                replace(&from, &to).map(|aside| replaced.push((to.clone(), aside)))
            } else {
                let aside = name_beside(&to)?;
                carry(&from, &aside).map(|()| renamed.push((to.clone(), aside)))
            }
        });
        failure = failure.or(moved.map_err(blame(&to)).err());
    }
    made.into_iter().rev().for_each(|(folder, mode)| _ = fs::set_permissions(folder, mode));
    let warnings = [
        warning(&renamed, "is not overwritten: what the run wrote"),
        warning(&replaced, "is replaced: what it held before"),
        spared,
    ];
    (warnings.into_iter().flatten().collect(), failure)
}

/// Tells of the links that a module has removed, moved or copied, in place of what they lead to.
fn spared(top: &Path, record: &Record, outputs: &[(PathBuf, Metadata)]) -> Option<String> {
    let links = outputs.iter().filter(|it| it.1.is_symlink());
    let links = HashSet::<_>::from_iter(links.filter_map(|it| top.join(&it.0).read_link().ok()));
    let mirrors = record.iter().filter(|it| it.1.is_mirror).map(|it| it.0);
    let is_mistaken = |path: &&PathBuf| {
        let (found, real) = (top.join(path).symlink_metadata(), Path::new("/").join(path));
        found.ok().is_none_or(|it| it.is_dir()) || links.contains(&real)
    };
    let mistaken = BTreeSet::from_iter(mirrors.filter(is_mistaken));
    Some(format!(
        "/{} was not removed, moved or copied: with staged files, modules see only a link to it{}",
        mistaken.first()?.display(),
        and_more(mistaken.len())
    ))
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(", and so for {} more", count - 1) } else { String::new() }
}

/// Lets files move in and out of a folder that its maker has made read-only.
fn open_up(folder: &Path, found: &Metadata) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(found.mode() | 0o700));
}

/// Makes a link that leads into the overlay lead to the real place.
fn lead_out(top: &Path, link: &Path) -> io::Result<()> {
    let target = fs::read_link(link).unwrap_or_default();
    let Ok(within) = target.strip_prefix(top) else { return Ok(()) };
    fs::remove_file(link)?;
    symlink(Path::new("/").join(within), link)
}

/// Names the first of these files, and what is kept beside it.
fn warning(kept: &[(PathBuf, PathBuf)], what: &str) -> Option<String> {
    let (taken, aside) = kept.first()?;
    let rest = and_more(kept.len());
    Some(format!("{} {what} is in {}{rest}", taken.display(), aside.display()))
}

/// Returns where the old file is kept. A module that moved it out of the overlay, to save it, moved
/// only a link.
fn replace(from: &Path, to: &Path) -> io::Result<PathBuf> {
    let aside = name_beside(to)?;
    fs::rename(to, &aside).inspect_err(|_| _ = fs::remove_file(&aside))?;
    carry(from, to).inspect_err(|_| _ = fs::rename(&aside, to))?;
    Ok(aside)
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
        // Links are made within one tick of the clock, so one could pass for another.
        let is_own_link =
            || fs::read_link(top.join(&path)).is_ok_and(|it| it == Path::new("/").join(&path));
        let is_as_placed =
            |it: &Placed| if it.is_mirror { is_own_link() } else { it.version == now.version };
        if is_private(&name) {
            continue;
        } else if !record.get(&path).is_some_and(is_as_placed) {
            outputs.push((path.clone(), found.clone()));
        }
        if found.is_dir() {
            open_up(&top.join(&path), &found);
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
