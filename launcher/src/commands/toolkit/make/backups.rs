//! Copies of the old files that a build may replace. A link that fails removes its output, and
//! the source may be long gone.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub const FOLDER: &str = ".sng-old";

/// Makes sure that the folder in `directory` has a copy of each. It overwrites no earlier one.
pub fn keep(directory: &Path, names: &[PathBuf]) -> Result<()> {
    let folder = directory.join(FOLDER);
    for name in names {
        keep_one(&directory.join(name), &folder)
            .with_context(|| format!("cannot copy {} to {}", name.display(), folder.display()))?;
    }
    Ok(())
}

fn keep_one(path: &Path, folder: &Path) -> io::Result<()> {
    // A file may come from a private folder.
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let first = folder.join(path.file_name().unwrap_or_default());
    let (mut copy, mut number) = (first.clone(), 0);
    while copy.exists() {
        if have_same_contents(path, &copy)? {
            return Ok(());
        }
        number += 1;
        copy = first.with_added_extension(number.to_string());
    }
    let (mut original, mut draft) = (File::open(path)?, NamedTempFile::new_in(folder)?);
    let metadata = original.metadata()?;
    io::copy(&mut original, draft.as_file_mut())?;
    draft.as_file().set_permissions(Permissions::from_mode(metadata.mode() & 0o777))?;
    draft.as_file().set_modified(metadata.modified()?)?;
    draft.persist(copy)?;
    Ok(())
}

/// A file of results may be larger than the memory.
fn have_same_contents(one: &Path, other: &Path) -> io::Result<bool> {
    if one.metadata()?.len() != other.metadata()?.len() {
        return Ok(false);
    }
    let (mut one, mut other) = (BufReader::new(File::open(one)?), File::open(other)?);
    let mut theirs = Vec::new();
    loop {
        let ours = one.fill_buf()?;
        theirs.resize(ours.len(), 0);
        other.read_exact(&mut theirs)?;
        if ours.is_empty() || ours != theirs {
            return Ok(ours.is_empty());
        }
        one.consume(theirs.len());
    }
}
