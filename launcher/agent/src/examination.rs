//! Questions about a host, which `cds` and `doctor` put to `sng examine` there.
//!
//! Each question and each answer is one line of JSON.

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use serde::{Deserialize, Serialize};
use sng_wire::control::{self, Ready, Setup, line};

use crate::limits::SPEED_TIME;
use crate::protocol::{self, Probe};
use crate::{Facts, probe};

/// The type of each one's answer is named here.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// A [`Description`].
    Describe,
    /// A `u64`: the millions of floating-point operations that one core does in a second.
    Speed,
    /// Starts a `tsh` that lasts as long as the questions do: `Result<Ready, String>`.
    Listen(Box<Setup>),
    /// Tries every address: a `Vec<Attempt>`.
    Try(Probe),
}

/// A host, its `sng` and the limits that a run there would have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The release of `sng`.
    pub version: String,
    /// Its agent protocol.
    pub protocol: u32,
    /// What the host has to offer.
    pub facts: Facts,
    /// The hard limit on open files, if there is one.
    pub open_files: Option<u64>,
    /// The soft limit on the user's processes, if there is one.
    pub processes: Option<u64>,
}

/// An address, and whether the daemon answered there.
pub type Attempt = (SocketAddr, Result<(), String>);

/// Answers questions until they end.
pub fn serve(questions: impl BufRead, mut answers: impl Write) -> io::Result<()> {
    let mut daemons = Vec::new();
    for question in questions.lines() {
        let answer = match serde_json::from_str(&question?)? {
            Question::Describe => line(&describe()),
            Question::Speed => line(&speed()),
            Question::Listen(setup) => {
                line(&listen(&setup, &mut daemons).map_err(|error| error.to_string()))
            }
            Question::Try(probe) => line(&try_all(&probe)),
        };
        answers.write_all(&answer).and_then(|()| answers.flush())?;
    }
    for (mut daemon, lifeline) in daemons {
        drop(lifeline);
        daemon.wait()?;
    }
    Ok(())
}

fn describe() -> Description {
    let limits = |resource| getrlimit(resource).unwrap_or((RLIM_INFINITY, RLIM_INFINITY));
    let finite = |limit| (limit != RLIM_INFINITY).then_some(limit);
    Description {
        version: env!("CARGO_PKG_VERSION").into(),
        protocol: protocol::VERSION,
        facts: Facts::gather(),
        open_files: finite(limits(Resource::RLIMIT_NOFILE).1),
        processes: finite(limits(Resource::RLIMIT_NPROC).0),
    }
}

/// Iterates z = z² + c, by the wall clock, so that a busy host scores lower.
fn speed() -> u64 {
    const STEPS: u64 = 10_000;
    const OPERATIONS_PER_STEP: u64 = 7;
    let (started, mut steps) = (Instant::now(), 0);
    while started.elapsed() < SPEED_TIME {
        let (c, mut z) = (black_box((-0.1_f64, 0.3_f64)), (0.0, 0.0));
        for _ in 0..STEPS {
            z = (z.0 * z.0 - z.1 * z.1 + c.0, 2.0 * z.0 * z.1 + c.1);
        }
        black_box(z);
        steps += STEPS;
    }
    let microseconds = u64::try_from(started.elapsed().as_micros()).unwrap_or(u64::MAX);
    (steps * OPERATIONS_PER_STEP).div_ceil(microseconds)
}

fn listen(setup: &Setup, daemons: &mut Vec<(Child, UnixStream)>) -> io::Result<Ready> {
    let (mut ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["tsh", "--managed"]).stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
    daemons.push((command.spawn()?, ours.try_clone()?));
    drop(command);
    ours.write_all(&line(setup))?;
    let mut report = String::new();
    BufReader::new(ours).read_line(&mut report)?;
    match serde_json::from_str(&report) {
        Ok(control::Report::Ready(ready)) => Ok(ready),
        Ok(control::Report::Failed(reason)) => Err(io::Error::other(reason)),
        _ => Err(io::Error::other("it ended without a word")),
    }
}

fn try_all(probe: &Probe) -> Vec<Attempt> {
    thread::scope(|scope| {
        let start = |&address| {
            let attempt = move || probe::attempt(address, &probe.secret, probe.identity);
            (address, thread::Builder::new().spawn_scoped(scope, attempt))
        };
        let attempts: Vec<_> = probe.addresses.iter().map(start).collect();
        let results = attempts.into_iter().map(|(address, thread)| {
            let result = thread.ok().and_then(|thread| thread.join().ok());
            (address, result.unwrap_or_else(|| Err("no thread could try it".into())))
        });
        results.collect()
    })
}
