//! Standard input, given again to every run.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Reads standard input from its start. What its clones have read is kept in a file, and nothing is
/// read before a run asks, so a pipe that never ends holds nothing up.
#[derive(Clone)]
pub struct Replay {
    kept: Arc<File>,
    position: u64,
}

impl Replay {
    /// `None` on a terminal, where the time of a run would be that of the typing.
    pub fn new() -> io::Result<Option<Self>> {
        if io::stdin().is_terminal() {
            return Ok(None);
        }
        Ok(Some(Self { kept: tempfile::tempfile()?.into(), position: 0 }))
    }

    fn read_fresh(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut input = io::stdin().lock();
        // The reader of an earlier run may have held the lock, and been served meanwhile.
        let mut length = self.kept.read_at(buffer, self.position)?;
        if length == 0 {
            length = input.read(buffer)?;
            self.kept.write_all_at(&buffer[..length], self.position)?;
        }
        Ok(length)
    }
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match self.kept.read_at(buffer, self.position)? {
            0 => self.read_fresh(buffer)?,
            length => length,
        };
        self.position += length as u64;
        Ok(length)
    }
}
