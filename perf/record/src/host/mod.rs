//! Records the calls of a host's modules, on a thread of its own.

mod clock;
mod listener;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::num::NonZero;
use std::thread::{self, JoinHandle};

use mio::Waker;
use sng_wire::Secret;

use self::clock::Clock;
use self::listener::Listener;
use crate::collect::{Brief, Collector, Piece};
use crate::trace;

struct Running {
    stop: Waker,
    thread: JoinHandle<(Collector, Option<String>)>,
}

/// One host's recording, while its modules run.
pub struct Recording {
    clock: Clock,
    /// When each module's process began.
    started: HashMap<u32, u64>,
    running: io::Result<Running>,
}

impl Recording {
    /// Adds to `environment` what makes modules report. A failure is told only at the end.
    pub fn start(
        brief: Brief,
        secret: Secret,
        environment: &mut Vec<(OsString, OsString)>,
    ) -> Self {
        let clock = Clock { host_ns: trace::now(), run_ns: brief.elapsed_ns };
        let start = |(listener, name, stop): (Listener, String, Waker)| {
            let thread = thread::Builder::new().spawn(|| listener.serve())?;
            environment.push((trace::VARIABLE.into(), name.into()));
            Ok(Running { stop, thread })
        };
        let running = Listener::new(Collector::new(brief), secret, clock).and_then(start);
        Self { clock, started: HashMap::new(), running }
    }

    /// Takes note of a module whose process has just started.
    pub fn started(&mut self, module: u32) {
        let now = trace::now();
        self.started.insert(module, self.clock.convert(now, now));
    }

    /// Stops, and returns the recording.
    pub fn finish(self) -> Vec<Piece> {
        let stop = |Running { stop, thread }| {
            stop.wake()?;
            thread.join().map_err(|_| io::Error::other("the recorder panicked"))
        };
        let (pieces, gap) = match self.running.and_then(stop) {
            Ok((collector, gap)) => (collector.finish(&self.started), gap),
            Err(error) => (Vec::new(), Some(format!("it could not record: {error}"))),
        };
        let cores = thread::available_parallelism().map_or(0, NonZero::get);
        pieces.into_iter().chain([Piece::End { cores, gap }]).collect()
    }
}
