//! Reading and replacing the text files that users keep: hosts files and CSL files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sng_plan::limits::FILE_BYTES;
use tempfile::NamedTempFile;

/// Reads no more of a file than it takes to tell that it is over the limit.
pub fn read_bounded(path: &Path) -> anyhow::Result<Vec<u8>> {
    File::open(path).and_then(bounded).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn bounded(file: impl Read) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    file.take(FILE_BYTES as u64 + 1).read_to_end(&mut contents)?;
    Ok(contents)
}

/// The new contents, on disk beside `path` and with its permissions if it exists.
pub fn stage(path: &Path, contents: &[u8]) -> anyhow::Result<NamedTempFile> {
    ensure!(contents.len() <= FILE_BYTES, "it would pass the limit of {} MiB", FILE_BYTES >> 20);
    let mut staged = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    staged.write_all(contents)?;
    if let Ok(old) = fs::metadata(path) {
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// `APP.csl` comes first, because `APP` is often the name of a program or a directory too.
pub fn find_csl(app: &Path) -> PathBuf {
    let with_extension = app.with_added_extension("csl");
    let has_extension = app.extension().is_some_and(|found| found.eq_ignore_ascii_case("csl"));
    let is_there = fs::metadata(app).is_ok_and(|found| !found.is_dir());
    if has_extension || (is_there && !with_extension.exists()) {
        app.into()
    } else {
        with_extension
    }
}
