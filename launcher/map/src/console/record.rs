//! A file that is written as items finish.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Its errors name it.
pub struct Record {
    path: PathBuf,
    file: BufWriter<File>,
}

impl Record {
    pub fn new(path: &Path, file: File) -> Self {
        Self { path: path.into(), file: BufWriter::new(file) }
    }

    pub fn empty(&mut self) -> io::Result<()> {
        self.file.get_ref().set_len(0).map_err(|error| blame(&self.path, &error))
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes).map_err(|error| blame(&self.path, &error))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| blame(&self.path, &error))
    }
}

pub fn blame(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}

/// The one that `path` leads to, or standard output for `-`. Its file is not ours to empty or replace.
pub fn standard_stream(path: &Path) -> Option<File> {
    let identity = |it: std::fs::Metadata| (it.dev(), it.ino());
    let streams =
        [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let wanted = path.metadata().map(identity).ok();
    let is_it =
        |file: &File| path == "-" || file.metadata().is_ok_and(|it| Some(identity(it)) == wanted);
    streams.into_iter().flatten().map(File::from).find(is_it)
}

/// The regular file that `path` leads to or would make, with no link in its path.
pub fn regular_file(path: &Path) -> Option<PathBuf> {
    if standard_stream(path).is_some() || path.exists() && !path.is_file() {
        return None;
    }
    let path = std::path::absolute(path).ok()?;
    path.canonicalize()
        .ok()
        .or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
}
