//! `--joblog`. An earlier log stays as it is until the run has something to put in its place.

use std::fs::File;
use std::path::Path;
use std::{io, mem};

use nix::libc::{SIGKILL, SIGTERM};

use super::record::{Record, regular_file, standard_stream};
use crate::messages::{Outcome, Status};

const HEADER: &str = "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";

pub struct Joblog {
    record: Record,
    must_empty: bool,
    needs_header: bool,
}

impl Joblog {
    pub fn open(path: &Path, appends: bool) -> io::Result<Self> {
        let open = || File::options().create(true).append(true).open(path);
        let file = standard_stream(path).map_or_else(open, Ok)?;
        Ok(Self {
            must_empty: !appends && regular_file(path).is_some(),
            needs_header: !appends || file.metadata()?.len() == 0,
            record: Record::new(path, file),
        })
    }

    /// Makes it this run's.
    pub fn begin(&mut self) -> io::Result<()> {
        if mem::take(&mut self.must_empty) {
            self.record.empty()?;
        }
        if mem::take(&mut self.needs_header) {
            self.record.write(HEADER.as_bytes())?;
            self.flush()?;
        }
        Ok(())
    }

    /// Adds a line, as GNU parallel would.
    pub fn log(
        &mut self,
        outcome: &Outcome,
        host: &str,
        received: u64,
        command: &str,
    ) -> io::Result<()> {
        self.begin()?;
        let Outcome { number, start, seconds, status, .. } = outcome;
        let (value, signal) = match *status {
            Status::Exited(value) => (value, 0),
            Status::Killed(signal) => (0, signal),
            Status::TimedOut => (-1, SIGTERM),
            Status::Deadly => (-1, SIGKILL),
        };
        let line = format!(
            "{number}\t{host}\t{start:.3}\t{seconds:10.3}\t0\t{received}\t{value}\t{signal}\t{command}\n"
        );
        self.record.write(line.as_bytes())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.record.flush()
    }
}
