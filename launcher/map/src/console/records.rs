//! The files of `--joblog` and `--failed`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::libc::{SIGKILL, SIGTERM};

use crate::input::Input;
use crate::messages::{Outcome, Status};

const HEADER: &str = "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";

/// A file that is written as items finish.
pub struct Record {
    path: PathBuf,
    file: BufWriter<File>,
}

impl Record {
    /// Empties the file, unless `appends`. It refuses the one that the items come from.
    pub fn create(path: &Path, appends: bool, input: &Input) -> Result<Self> {
        ensure!(!input.is_in(path), "{} holds the items, so it is not written to", path.display());
        let open = || {
            File::options().create(true).write(true).append(appends).truncate(!appends).open(path)
        };
        let file = standard_stream(path).map_or_else(open, Ok);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.into(), file: BufWriter::new(file) })
    }

    /// The same for a job log, which `+FILE` appends to.
    pub fn create_joblog(path: &Path, input: &Input) -> Result<Self> {
        let appended = path.to_str().and_then(|it| it.strip_prefix('+')).map(Path::new);
        let mut log = Self::create(appended.unwrap_or(path), appended.is_some(), input)?;
        if appended.is_none() || log.file.get_ref().metadata()?.len() == 0 {
            log.write(HEADER.as_bytes())?;
        }
        log.flush()?;
        Ok(log)
    }

    /// Adds a line to a job log, as GNU parallel would.
    pub(super) fn log(
        &mut self,
        outcome: &Outcome,
        host: &str,
        received: u64,
        command: &str,
    ) -> io::Result<()> {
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
        self.write(line.as_bytes())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes).map_err(|error| self.blame(&error))
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| self.blame(&error))
    }

    fn blame(&self, error: &io::Error) -> io::Error {
        io::Error::other(format!("{}: {error}", self.path.display()))
    }
}

/// The one that `path` leads to, or standard output for `-`. Opening its file again would empty it.
fn standard_stream(path: &Path) -> Option<File> {
    let identity = |it: std::fs::Metadata| (it.dev(), it.ino());
    let streams =
        [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let wanted = path.metadata().map(identity).ok();
    let is_it =
        |file: &File| path == "-" || file.metadata().is_ok_and(|it| Some(identity(it)) == wanted);
    streams.into_iter().flatten().map(File::from).find(is_it)
}
