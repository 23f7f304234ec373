//! `--output DIR`: a file for each module, with all that it prints.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sng_agent::protocol::DaemonKind;
use sng_plan::Plan;
use sng_stage::digest;

use crate::Stream;

const EXTENSION: &str = ".log";
const EARLIER: &str = "old";

/// File names have at most 255 bytes. A longer stem than the first number is cut to the second.
const STEM_BYTES: (usize, usize) = (240, 200);

/// The logs of one run.
pub struct Logs {
    directory: PathBuf,
    /// The names that output comes under and that are no module's.
    daemons: Vec<&'static str>,
    /// For each module, the stream that has left the last line of its log unfinished.
    unfinished: HashMap<String, Stream>,
    _lock: File,
}

impl Logs {
    /// Makes the directory, and renames the logs that earlier runs of these modules have left there.
    pub fn open(directory: &Path, plan: &Plan) -> io::Result<Self> {
        fs::create_dir_all(directory).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
            _ => error,
        })?;
        let lock = File::open(directory)?;
        // Some network file systems have no locks, and a run there must still be possible.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another run is writing its logs there"));
        }
        nix::unistd::access(directory, nix::unistd::AccessFlags::W_OK)?;
        let modules = plan.processes.iter().filter(|it| it.rank == 0);
        let modules = Vec::from_iter(modules.map(|it| (escape(&it.name), it.module.slave)));
        for entry in fs::read_dir(directory)? {
            let (path, name) = entry.map(|it| (it.path(), it.file_name()))?;
            let Some(stem) = name.to_str().and_then(|it| it.strip_suffix(EXTENSION)) else {
                continue;
            };
            if path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
                && modules.iter().any(|(name, is_slave)| is_of(stem, name, *is_slave))
            {
                // This run may yet be refused, and the file may only look like a log.
                let earlier = path.with_added_extension(EARLIER);
                fs::rename(&path, earlier).map_err(|error| naming(&path, &error))?;
            }
        }
        let daemons = [DaemonKind::Tsh, DaemonKind::Fah].map(DaemonKind::name).into_iter();
        let daemons = daemons.filter(|name| !modules.iter().any(|it| it.0 == *name)).collect();
        Ok(Self { directory: directory.into(), daemons, unfinished: HashMap::new(), _lock: lock })
    }

    /// No file stays open, so any number of modules fit in any limit on open files. And a network file
    /// system may report a full disk only at the close, which must come before the run's verdict.
    pub(super) fn append(&mut self, source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if self.daemons.contains(&source) {
            return Ok(());
        }
        let last = match bytes.ends_with(b"\n") {
            true => self.unfinished.remove(source),
            false => self.unfinished.insert(source.into(), stream),
        };
        let path = self.directory.join(stem(source)? + EXTENSION);
        let write = || {
            let mut file = File::options().append(true).create(true).open(&path)?;
            file.write_all(if last.is_some_and(|it| it != stream) { b"\n" } else { b"" })?;
            file.write_all(bytes)?;
            Ok(nix::unistd::close(file)?)
        };
        write().map_err(|error| naming(&path, &error))
    }
}

/// It has no kind, since a broken pipe would pass for a reader of the terminal's that has had enough.
fn naming(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}

/// Keeps a name from leading to another directory, hiding its file, or passing for an option.
fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for (at, character) in name.char_indices() {
        match (at, character) {
            (_, '/' | '%') | (0, '.' | '-') => _ = write!(escaped, "%{:02X}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// The start of a stem that is cut. No module has a `~` in its name.
fn cut(escaped: &str) -> String {
    let end = (0..=STEM_BYTES.1).rfind(|&at| escaped.is_char_boundary(at)).unwrap_or(0);
    format!("{}~", &escaped[..end])
}

fn stem(name: &str) -> io::Result<String> {
    let escaped = escape(name);
    if escaped.len() <= STEM_BYTES.0 {
        return Ok(escaped);
    }
    Ok(cut(&escaped) + &digest(name.as_bytes())?[..16])
}

/// Whether that is the stem of this module's log, or of a copy's, whatever the number of copies.
fn is_of(stem: &str, escaped: &str, is_slave: bool) -> bool {
    let is_copy = |rest: &str| {
        let number = rest.strip_prefix('#').unwrap_or(rest);
        is_slave && number.parse().is_ok_and(|it: u16| it > 0 && it.to_string() == number)
    };
    stem.strip_prefix(escaped).is_some_and(|rest| rest.is_empty() || is_copy(rest))
        || escaped.len() > STEM_BYTES.1 && stem.starts_with(&cut(escaped))
}
