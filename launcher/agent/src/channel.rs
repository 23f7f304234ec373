//! Non-blocking reads and buffered writes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};

/// Appends all that has arrived to `bytes`, and says whether more can come.
pub fn receive(mut file: &File, bytes: &mut Vec<u8>) -> bool {
    file.read_to_end(bytes).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Bytes that wait for a descriptor to take them.
#[derive(Default)]
pub struct Outbox(VecDeque<u8>);

impl Outbox {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes as much as fits.
    pub fn send(&mut self, mut file: &File) -> io::Result<()> {
        while !self.0.is_empty() {
            match file.write(self.0.as_slices().0) {
                Ok(written) => drop(self.0.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
