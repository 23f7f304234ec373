//! Finding the command's program, and starting it with no copy of this process.

use std::env;
use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{AccessFlags, Pid, access};
use sng_agent::protocol::COMMAND_VARIABLE;
use sng_agent::trapped_warnings;
use sng_wire::ticket;

/// The variables that tie a process to the run begin so, but for the ticket.
const INTERNAL: &[u8] = b"SNG_INTERNAL_";

pub struct Spawner {
    /// Absent if it depends on the item.
    program: Option<CString>,
    environment: Vec<CString>,
    attributes: PosixSpawnAttr,
    nothing: File,
}

/// The file that `name` stands for on this host, or why there is none.
pub fn find(name: &Path) -> Result<PathBuf, &'static str> {
    let is_runnable = |it: &PathBuf| it.is_file() && access(it, AccessFlags::X_OK).is_ok();
    if let Some(sent) = env::var_os(COMMAND_VARIABLE) {
        Ok(sent.into())
    } else if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        Some(name.into()).filter(is_runnable).ok_or("no such program is there")
    } else {
        let folders = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
        let found = env::split_paths(&folders)
            .map(|it| Path::new(".").join(it).join(name))
            .find(is_runnable);
        found.ok_or(match name.exists() {
            true => "it is not on PATH. For the file of that name here, start it with ./",
            false => "it is not on PATH",
        })
    }
}

impl Spawner {
    /// Commands ignore a scheduler's warnings as modules do, but for those that `program` or `script` traps.
    pub fn new(program: Option<PathBuf>, script: &[u8]) -> io::Result<Self> {
        let is_passed = |(name, _): &(OsString, _)| {
            name != ticket::VARIABLE && !name.as_encoded_bytes().starts_with(INTERNAL)
        };
        let joined = |(name, value): (OsString, OsString)| {
            CString::new([name.into_vec(), value.into_vec()].join(&b'='))
        };
        let mut attributes = PosixSpawnAttr::init()?;
        attributes.set_sigmask(&SigSet::empty())?;
        let trapped = trapped_warnings(program.as_deref(), &String::from_utf8_lossy(script));
        attributes.set_sigdefault(&(trapped | Signal::SIGPIPE))?;
        attributes.set_flags(
            PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF,
        )?;
        Ok(Self {
            program: program.map(|it| CString::new(it.into_os_string().into_vec())).transpose()?,
            environment: env::vars_os().filter(is_passed).map(joined).collect::<Result<_, _>>()?,
            attributes,
            nothing: File::open("/dev/null")?,
        })
    }

    pub fn spawn(&self, words: &[Vec<u8>], outputs: &[PipeWriter; 2]) -> nix::Result<Pid> {
        let words = words.iter().map(|it| CString::new(&it[..]).or(Err(Errno::EINVAL)));
        let mut words = words.collect::<Result<Vec<_>, _>>()?;
        let mut actions = PosixSpawnFileActions::init()?;
        let streams = [self.nothing.as_raw_fd(), outputs[0].as_raw_fd(), outputs[1].as_raw_fd()];
        (0..).zip(streams).try_for_each(|(to, from)| actions.add_dup2(from, to))?;
        let program = self.program.as_ref().or(words.first()).ok_or(Errno::EINVAL)?.clone();
        match posix_spawnp(&program, &actions, &self.attributes, &words, &self.environment) {
            // A script with no `#!` line, which `execvp` would run so.
            Err(Errno::ENOEXEC) if self.program.is_some() => {
                words.splice(..1, [c"/bin/sh".into(), program]);
                posix_spawnp(&words[0], &actions, &self.attributes, &words, &self.environment)
            }
            result => result,
        }
    }
}
