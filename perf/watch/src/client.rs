//! The side that asks.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr};
use nix::unistd::Pid;
use sng_wire::control::line;

use crate::farewell;
use crate::limits::{ANSWER_TIME, KILLED_RUN_TIME};
use crate::peer::{own_peer, state_of};
use crate::protocol::{Answer, Control, Request, name_prefix};
use crate::snapshot::{RunState, Snapshot, Summary};

/// The launchers that were found stopped, by their runs' ids. Each call to one stays in its queue
/// until it goes on, and a full queue would keep out even the call that resumes it.
static STOPPED: Mutex<BTreeMap<String, Pid>> = Mutex::new(BTreeMap::new());

/// The ids of this user's runs on this machine. No run is asked, so none can delay the answer.
pub fn ids() -> io::Result<BTreeSet<String>> {
    // Not through `procfs`, which refuses the whole table if any socket's name is not UTF-8.
    Ok(listed_ids(&fs::read("/proc/net/unix")?, &name_prefix()))
}

/// This user's runs on this machine, oldest first.
pub fn list() -> io::Result<Vec<Summary>> {
    ids().map(summaries)
}

/// Those of these runs that have not ended, oldest first.
pub fn summaries(mut ids: BTreeSet<String>) -> Vec<Summary> {
    let mut stopped = stopped();
    stopped.retain(|_, launcher| is_stopped(*launcher));
    let asked = stopped.iter().filter(|(id, _)| ids.remove(*id));
    let mut runs = Vec::from_iter(asked.map(|(id, it)| unanswering(id, RunState::Stopped, *it)));
    drop(stopped);
    // All are asked before any is heard, so that silent ones share one wait.
    let calls = ids.iter().filter_map(|id| Call::make(id, &Request::Summary).ok());
    for call in calls.collect::<Vec<_>>() {
        match call.hear() {
            Ok(Answer::Summary(summary)) => runs.push(*summary),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            _ => runs.push(call.silent_summary()),
        }
    }
    runs.sort_by(|a, b| a.started.cmp(&b.started).then(b.elapsed_s.total_cmp(&a.elapsed_s)));
    runs
}

/// One run in full. The error is [`ErrorKind::NotFound`] if it has ended.
pub fn inspect(id: &str) -> io::Result<Snapshot> {
    if let Some(launcher) = still_stopped(id) {
        return Ok(unanswering(id, RunState::Stopped, launcher).into());
    }
    let call = Call::make(id, &Request::Snapshot)?;
    match call.hear() {
        Ok(Answer::Snapshot(snapshot)) => Ok(*snapshot),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(error),
        _ => Ok(call.silent_summary().into()),
    }
}

/// Waits until a run is over and its profile is saved, and gives its last snapshot. The error is
/// [`ErrorKind::NotFound`] if it has ended already, or is killed outright.
pub fn await_end(id: &str) -> io::Result<Snapshot> {
    match farewell::receive(&Call::make(id, &Request::End)?.stream)? {
        Some(Answer::Snapshot(snapshot)) => Ok(*snapshot),
        Some(Answer::Refused(reason)) => Err(io::Error::other(reason)),
        _ => Err(ended(id)),
    }
}

/// Acts on one run. [`Control::Kill`] returns when the run has ended.
pub fn control(id: &str, control: Control) -> io::Result<()> {
    let call = Call::connect(id)?;
    if call.is_stopped() {
        match control {
            Control::Resume | Control::Kill => call.wake()?,
            _ => return Err(io::Error::other(format!("the run {id} is stopped; resume it first"))),
        }
    }
    let is_kill = control == Control::Kill;
    match call.send(&Request::Control(control)).and_then(|()| call.read()) {
        Ok(Answer::Refused(reason)) => Err(io::Error::other(reason)),
        Ok(_) if is_kill => await_unlisted(id),
        Err(error) if is_kill && error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.map(drop),
    }
}

fn stopped() -> MutexGuard<'static, BTreeMap<String, Pid>> {
    STOPPED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn still_stopped(id: &str) -> Option<Pid> {
    stopped().get(id).copied().filter(|&launcher| is_stopped(launcher))
}

fn is_stopped(launcher: Pid) -> bool {
    state_of(launcher) == Some('T')
}

fn unanswering(id: &str, state: RunState, launcher: Pid) -> Summary {
    Summary { id: id.into(), state, pid: launcher.as_raw().cast_unsigned(), ..Summary::default() }
}

fn await_unlisted(id: &str) -> io::Result<()> {
    let deadline = Instant::now() + KILLED_RUN_TIME;
    while Call::connect(id).is_ok() {
        if Instant::now() > deadline {
            return Err(io::Error::new(
                ErrorKind::TimedOut,
                format!("the run {id} is still ending"),
            ));
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// The ids in the kernel's table of Unix sockets, whose last column is `@NAME`.
fn listed_ids(table: &[u8], prefix: &str) -> BTreeSet<String> {
    let id = |line: &str| {
        let id = line.rsplit_once(" @")?.1.strip_prefix(prefix)?;
        (id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
    };
    String::from_utf8_lossy(table).lines().filter_map(id).collect()
}

/// One connection to a run.
struct Call<'a> {
    id: &'a str,
    stream: UnixStream,
    launcher: Pid,
    deadline: Instant,
}

impl<'a> Call<'a> {
    fn make(id: &'a str, request: &Request) -> io::Result<Self> {
        let call = Self::connect(id)?;
        call.send(request).map(|()| call)
    }

    fn connect(id: &'a str) -> io::Result<Self> {
        // Without waiting, since another user's socket of this name might never accept.
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let stream = socket::socket(AddressFamily::Unix, SockType::Stream, flags, None)?;
        let address = UnixAddr::new_abstract((name_prefix() + id).as_bytes())?;
        match socket::connect(stream.as_raw_fd(), &address) {
            Err(Errno::ECONNREFUSED) => return Err(ended(id)),
            result => result?,
        }
        let stream = UnixStream::from(stream);
        stream.set_nonblocking(false)?;
        let launcher = own_peer(&stream).ok_or_else(|| ended(id))?;
        Ok(Self { id, stream, launcher, deadline: Instant::now() + ANSWER_TIME })
    }

    fn send(&self, request: &Request) -> io::Result<()> {
        (&self.stream).write_all(&line(request)).map_err(|_| ended(self.id))
    }

    fn is_stopped(&self) -> bool {
        is_stopped(self.launcher)
    }

    fn wake(&self) -> io::Result<()> {
        Ok(kill(self.launcher, Signal::SIGCONT)?)
    }

    /// The answer, unless it is plain that none will come.
    fn hear(&self) -> io::Result<Answer> {
        if self.is_stopped() { Err(ErrorKind::TimedOut.into()) } else { self.read() }
    }

    fn read(&self) -> io::Result<Answer> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.stream.set_read_timeout(Some(left.max(Duration::from_millis(50))))?;
        let mut answer = Vec::new();
        match (&self.stream).read_to_end(&mut answer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let text = format!("the run {} does not answer", self.id);
                Err(io::Error::new(ErrorKind::TimedOut, text))
            }
            _ if !answer.ends_with(b"\n") => Err(ended(self.id)),
            _ => serde_json::from_slice(&answer).map_err(io::Error::other),
        }
    }

    fn silent_summary(&self) -> Summary {
        if !self.is_stopped() {
            return unanswering(self.id, RunState::Unknown, self.launcher);
        }
        stopped().insert(self.id.into(), self.launcher);
        unanswering(self.id, RunState::Stopped, self.launcher)
    }
}

fn ended(id: &str) -> io::Error {
    io::Error::new(ErrorKind::NotFound, format!("the run {id} has ended"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_users_well_formed_names_are_listed_and_each_once() {
        let names = ["@sng-run-7-0000abcd", "@sng-run-7-0000abcd", "@sng-run-70-11111111"];
        let odd = ["@sng-run-7-\x1b[2Jabcd", "/tmp/sng-run-7-22222222", ""];
        let row = |name| format!("0000: 00000002 00000000 00010000 0001 01 4242 {name}\n");
        let table: String = names.into_iter().chain(odd).map(row).collect();
        assert_eq!(Vec::from_iter(listed_ids(table.as_bytes(), "sng-run-7-")), ["0000abcd"]);
    }
}
