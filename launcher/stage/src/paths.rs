//! Relative paths whose only `..` are at their start.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

/// What the names of overlays start with.
pub const OVERLAY_PREFIX: &str = ".sng-stage-";

pub fn is_overlay(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(OVERLAY_PREFIX.as_bytes())
}

/// Drops each `.`, and each name that a `..` follows.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => _ = tidied.pop(),
            other => tidied.push(other),
        }
    }
    tidied
}

/// How many levels above its start a path leads.
pub fn rise(path: &Path) -> usize {
    path.components().take_while(|it| *it == Component::ParentDir).count()
}

/// The folder that a file lies in.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Puts the path before an error's text.
pub fn blame(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
