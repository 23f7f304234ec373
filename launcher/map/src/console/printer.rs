//! Writing printouts to the standard streams, with few system calls.

use std::io;

use sng_run::{Observer, Stream, Terminal};

use super::printout::Printout;
use super::spool::Spool;
use crate::limits::READ_BYTES;

/// One writer for all items, so that the terminal puts no newline between two.
const WRITER: &str = "commands";

pub struct Printer {
    pub terminal: Terminal,
    tags: bool,
    stream: Stream,
    unwritten: Vec<u8>,
}

impl Printer {
    pub fn new(terminal: Terminal, tags: bool) -> Self {
        Self { terminal, tags, stream: Stream::Out, unwritten: Vec::new() }
    }

    pub fn print(&mut self, printout: Printout, spool: &mut Spool) -> io::Result<()> {
        let Printout { item, pieces, rest } = printout;
        for ((stream, pieces), rest) in [Stream::Out, Stream::Err].into_iter().zip(pieces).zip(rest)
        {
            let mut starts_line = true;
            for extent in pieces {
                self.write(stream, &item, &spool.take(extent)?, &mut starts_line)?;
            }
            self.write(stream, &item, &rest, &mut starts_line)?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        stream: Stream,
        tag: &[u8],
        bytes: &[u8],
        starts_line: &mut bool,
    ) -> io::Result<()> {
        let tags = self.tags;
        for line in bytes.split_inclusive(|&byte| tags && byte == b'\n') {
            if stream != self.stream || self.unwritten.len() >= READ_BYTES {
                self.flush()?;
                self.stream = stream;
            }
            if tags && std::mem::replace(starts_line, line.ends_with(b"\n")) {
                self.unwritten.extend(tag.iter().chain(b"\t"));
            }
            self.unwritten.extend(line);
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = match self.unwritten.is_empty() {
            true => Ok(()),
            false => self.terminal.output(WRITER, self.stream, &self.unwritten),
        };
        self.unwritten.clear();
        written
    }
}
