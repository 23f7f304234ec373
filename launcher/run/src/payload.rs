//! Programs that other hosts may have to be sent.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sng_agent::protocol::{Original, Program, digest};

/// A file that is held open, so that all hosts get the same one even if it is rebuilt meanwhile.
#[derive(Debug)]
pub struct Payload {
    file: Arc<File>,
    pub original: Original,
}

pub struct Reader {
    file: Arc<File>,
    offset: u64,
}

impl Payload {
    pub fn open(path: &Path) -> io::Result<Self> {
        let open = || {
            let file = File::open(path)?;
            let (size, digest) = (file.metadata()?.len(), digest(&file)?);
            Ok(Self { file: file.into(), original: Original { path: path.into(), size, digest } })
        };
        open().map_err(|error: io::Error| {
            io::Error::other(format!("cannot read {} to send it: {error}", path.display()))
        })
    }

    /// Any number may be in use at once.
    pub fn reader(&self) -> Reader {
        Reader { file: Arc::clone(&self.file), offset: 0 }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

/// A run's payloads, by path.
#[derive(Default)]
pub struct Stock(HashMap<PathBuf, Payload>);

impl Stock {
    /// The file that this machine would run for a program, if there is one.
    pub fn find(&mut self, program: &Program) -> io::Result<Option<Original>> {
        let Some(path) = sng_agent::locate(program) else { return Ok(None) };
        if !self.0.contains_key(&path) {
            self.0.insert(path.clone(), Payload::open(&path)?);
        }
        Ok(Some(self.0[&path].original.clone()))
    }

    pub fn reader(&self, path: &OsString) -> Option<Reader> {
        self.0.get(Path::new(path)).map(Payload::reader)
    }
}
