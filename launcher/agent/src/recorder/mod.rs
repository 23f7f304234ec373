//! Records the calls of the host's modules, on a thread of its own.

mod listener;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::num::NonZero;
use std::thread::{self, JoinHandle};

use mio::Waker;
use sng_record::collect::{Brief, Collector, Piece};
use sng_record::trace;
use sng_wire::Secret;

use self::listener::Listener;
use crate::protocol::Report;

/// Turns the host's clock into the run's.
#[derive(Clone, Copy)]
struct Clock {
    host_ns: u64,
    run_ns: u64,
}

impl Clock {
    /// A moment in the future is a module's scribble, and becomes `now`.
    fn convert(self, host_ns: u64, now: u64) -> u64 {
        host_ns
            .min(now)
            .checked_sub(self.host_ns)
            .map_or(0, |since| self.run_ns.saturating_add(since))
    }
}

struct Running {
    stop: Waker,
    thread: JoinHandle<(Collector, Option<String>)>,
}

pub struct Recorder {
    clock: Clock,
    /// When each module's process began.
    started: HashMap<u32, u64>,
    running: io::Result<Running>,
}

impl Recorder {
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

    /// Takes note of the modules that have just started.
    pub fn notice(&mut self, reports: &[Report]) {
        for report in reports {
            if let Report::Started { module, .. } = report {
                let now = trace::now();
                self.started.insert(*module, self.clock.convert(now, now));
            }
        }
    }

    /// Reports the recording.
    pub fn finish(self, reports: &mut Vec<Report>) {
        let stop = |Running { stop, thread }| {
            stop.wake()?;
            thread.join().map_err(|_| io::Error::other("the recorder panicked"))
        };
        let (pieces, gap) = match self.running.and_then(stop) {
            Ok((collector, gap)) => (collector.finish(&self.started), gap),
            Err(error) => (Vec::new(), Some(format!("it could not record: {error}"))),
        };
        let cores = thread::available_parallelism().map_or(0, NonZero::get);
        reports.extend(pieces.into_iter().chain([Piece::End { cores, gap }]).map(Report::Recorded));
    }
}
