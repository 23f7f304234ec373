//! The bytes of several files, one after another.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::paths::blame;
use crate::places;

#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// Without it, the path is opened when its turn comes.
    pub file: Option<File>,
    /// What the file has gained since is left out.
    pub size: u64,
}

/// A reader of files' bytes. Any number may be in use at once.
#[derive(Debug)]
pub struct Contents {
    sources: Arc<[Source]>,
    index: usize,
    offset: u64,
    opened: Option<File>,
}

impl Contents {
    pub(crate) fn new(sources: impl Into<Arc<[Source]>>) -> Self {
        Self { sources: sources.into(), index: 0, offset: 0, opened: None }
    }

    /// Those of one file, which is held open.
    pub fn of_file(path: PathBuf) -> io::Result<Self> {
        let file = File::open(&path)?;
        Ok(Self::new([Source { size: file.metadata()?.len(), file: Some(file), path }]))
    }

    /// How many bytes there are in all.
    pub fn size(&self) -> u64 {
        self.sources.iter().map(|source| source.size).sum()
    }

    /// Another reader, at the start.
    #[must_use]
    pub fn again(&self) -> Self {
        Self::new(Arc::clone(&self.sources))
    }

    /// A copy that no later write can change, in a file that has no name.
    pub fn freeze(&self) -> io::Result<Self> {
        let (size, home) = (self.size(), std::env::home_dir());
        places::try_each(places::scratch().into_iter().chain(home), |place| {
            places::check_room(place, size, false)?;
            places::check_file_size(size)?;
            let mut file = tempfile::tempfile_in(place)?;
            io::copy(&mut self.again(), &mut file)?;
            Ok(Self::new([Source { path: place.into(), file: Some(file), size }]))
        })
    }
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.sources.get(self.index).is_some_and(|source| source.size == self.offset) {
            (self.index, self.offset, self.opened) = (self.index + 1, 0, None);
        }
        let Some(Source { path, file, size }) = self.sources.get(self.index) else { return Ok(0) };
        let file = match (file, &mut self.opened) {
            (Some(file), _) => file,
            (None, Some(file)) => &*file,
            (None, opened) => opened.insert(File::open(path).map_err(blame(path))?),
        };
        let most = usize::try_from(size - self.offset).unwrap_or(usize::MAX).min(buffer.len());
        let length = file.read_at(&mut buffer[..most], self.offset).map_err(blame(path))?;
        if length == 0 && most > 0 {
            return Err(blame(path)(io::Error::new(ErrorKind::InvalidData, "it has shrunk")));
        }
        self.offset += length as u64;
        Ok(length)
    }
}
