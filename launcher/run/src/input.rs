//! The launcher's standard input. A run that recovers keeps it, to feed a replacement again.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use sng_agent::limits::READ_BYTES;

use crate::tally::{Extent, Tally};

/// Why a journal is refused to a run with another input.
pub const DIFFERS: &str = "the standard input has changed";

/// What a module's request for input comes to.
#[derive(Debug)]
pub enum Input {
    /// No bytes mean the end.
    Read(io::Result<Vec<u8>>),
    /// It goes on where that of the journal's run had ended.
    Differs,
}

/// Where input comes from.
pub struct Source {
    reader: Box<dyn Read + Send>,
    has_read: bool,
}

impl Source {
    pub fn new(reader: impl Read + Send + 'static) -> Self {
        Self { reader: Box::new(reader), has_read: false }
    }
}

impl Read for Source {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let is_first = !std::mem::replace(&mut self.has_read, true);
        loop {
            match self.reader.read(bytes) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // `nohup` leaves an input that is open only for writing, which is to say none.
                Err(error) if error.raw_os_error() == Some(nix::libc::EBADF) => return Ok(0),
                // So is a socket whose other end has gone without a word.
                Err(error) if error.kind() == ErrorKind::ConnectionReset && is_first => {
                    return Ok(0);
                }
                result => return result,
            }
        }
    }
}

/// What has been read.
#[derive(Default)]
struct Spool {
    /// One that has no name is made when it is needed.
    file: Option<File>,
    kept: Tally,
    end: End,
    /// How much of it the module's latest attempt has been given.
    given: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum End {
    #[default]
    Unknown,
    /// An earlier run met it here, and so must this one.
    Expected,
    Met,
}

impl Spool {
    /// The next bytes for the module, unless more must be read first.
    fn next(&mut self) -> Option<io::Result<Vec<u8>>> {
        let left = self.kept.length() - self.given;
        let Some(file) = self.file.as_ref().filter(|_| left > 0) else {
            return (self.end == End::Met).then_some(Ok(Vec::new()));
        };
        let mut bytes = vec![0; usize::try_from(left).unwrap_or(usize::MAX).min(READ_BYTES)];
        let result = file.read_exact_at(&mut bytes, self.given);
        self.given += bytes.len() as u64;
        Some(result.map(|()| bytes))
    }

    fn keep(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            self.end = End::Met;
            return Ok(());
        }
        let file = self.file.take().map_or_else(nameless_file, Ok)?;
        self.file.insert(file).write_all_at(bytes, self.kept.length())?;
        self.kept.add(bytes);
        Ok(())
    }
}

/// A file in `$TMPDIR` or `/var/tmp` that goes when it is closed.
pub fn nameless_file() -> io::Result<File> {
    // Rather not in /tmp, which is often memory.
    let directory = std::env::var_os("TMPDIR").filter(|it| !it.is_empty());
    tempfile::tempfile_in(directory.unwrap_or("/var/tmp".into())).or_else(|_| tempfile::tempfile())
}

/// What the journal's thread shares with the run's.
#[derive(Clone)]
pub struct Shared {
    source: Arc<Mutex<Source>>,
    spool: Arc<Mutex<Spool>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// Reads as much as `earlier` holds, and says whether it is the same.
    pub fn begins_with(&self, earlier: &Extent) -> io::Result<bool> {
        Ok(Tally::verify(&mut *lock(&self.source), earlier)?.is_some())
    }

    /// Keeps the input in this file, after what an earlier run has kept there.
    pub fn keep_in(&self, file: File, kept: Tally, had_ended: bool, is_compared: bool) {
        let end = match (had_ended, is_compared) {
            (false, _) => End::Unknown,
            (true, true) => End::Expected,
            (true, false) => End::Met,
        };
        *lock(&self.spool) = Spool { file: Some(file), kept, end, given: 0 };
    }

    /// What has been kept, and whether that is all.
    pub fn kept(&self) -> (Extent, bool) {
        let spool = lock(&self.spool);
        (spool.kept.extent(), spool.end != End::Unknown)
    }
}

/// Answers a module's requests for input.
pub struct Feed {
    pub shared: Shared,
    keeps: bool,
    requests: Sender<()>,
    is_reading: bool,
    is_wanted: bool,
}

impl Feed {
    /// What it reads goes to `tell`, and must then pass [`Feed::take`].
    pub fn start(
        source: Source,
        keeps: bool,
        tell: impl Fn(io::Result<Vec<u8>>) + Send + 'static,
    ) -> io::Result<Self> {
        let shared = Shared { source: Arc::new(source.into()), spool: Arc::default() };
        let ((requests, queue), source) = (mpsc::channel(), Arc::clone(&shared.source));
        thread::Builder::new().spawn(move || {
            for () in queue {
                let mut bytes = vec![0; READ_BYTES];
                let length = lock(&source).read(&mut bytes);
                tell(length.map(|length| bytes[..length].to_vec()));
            }
        })?;
        Ok(Self { shared, keeps, requests, is_reading: false, is_wanted: false })
    }

    /// Returns the answer, if it is at hand.
    pub fn ask(&mut self) -> Option<Input> {
        let answer = lock(&self.shared.spool).next();
        self.is_wanted = answer.is_none();
        if self.is_wanted && !std::mem::replace(&mut self.is_reading, true) {
            let _ = self.requests.send(());
        }
        answer.map(Input::Read)
    }

    /// The next request is a replacement's first.
    pub fn rewind(&mut self) {
        (lock(&self.shared.spool).given, self.is_wanted) = (0, false);
    }

    /// Takes what has been read, and returns what the supervisor is to hear of it.
    pub fn take(&mut self, read: io::Result<Vec<u8>>) -> Option<Input> {
        self.is_reading = false;
        let (Ok(bytes), true) = (&read, self.keeps) else { return Some(Input::Read(read)) };
        let mut spool = lock(&self.shared.spool);
        if spool.end == End::Expected && !bytes.is_empty() {
            return Some(Input::Differs);
        }
        if let Err(error) = spool.keep(bytes) {
            let error = io::Error::other(format!("no copy can be kept for a replacement: {error}"));
            return Some(Input::Read(Err(error)));
        }
        drop(spool);
        if self.is_wanted { self.ask() } else { None }
    }
}
