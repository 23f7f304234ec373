//! When the workers that have joined a run are to leave it.

use std::io;
use std::net::TcpStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use signal_hook::consts::{SIGHUP, SIGINT};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, signal_name};
use sng_agent::job_signals::{STOPS, WARNINGS};
use sng_agent::sealed::{Kind, Outgoing};

use crate::limits::LEAVING_TIME;
use crate::scheduler;

#[derive(Default)]
pub struct Departure(Mutex<State>);

#[derive(Default)]
struct State {
    has_begun: bool,
    /// Each host's way to the launcher.
    sessions: Vec<Weak<Outgoing<TcpStream>>>,
}

impl Departure {
    /// Has it begin at a signal, after `time`, and before the job ends.
    pub fn watch(self: &Arc<Self>, time: Option<Duration>, tell: fn(&str)) -> io::Result<()> {
        let this = self.clone();
        let leave = move |why: &str| {
            if !this.has_begun() {
                tell(&format!("leaving {why}, after the tasks in hand"));
                this.leave();
            }
        };
        // `nohup` ignores SIGHUP.
        let signals = STOPS.into_iter().chain(WARNINGS).map(|it| it as i32);
        let mut signals =
            Signals::new(signals.filter(|&it| it != SIGHUP || !sng_run::is_ignored(it)))?;
        let (this, on_signal, on_time) = (self.clone(), leave.clone(), leave.clone());
        thread::Builder::new().spawn(move || {
            for signal in signals.forever() {
                // The agents end with this process, and the run recovers their tasks.
                if signal == SIGINT && this.has_begun() {
                    let _ = emulate_default_handler(signal);
                }
                on_signal(&format!("on {}", signal_name(signal).unwrap_or("a signal")));
            }
        })?;
        if let Some(time) = time {
            thread::Builder::new().spawn(move || {
                thread::sleep(time);
                on_time("since the time is up");
            })?;
        }
        thread::Builder::new().spawn(move || {
            let Some(end) = scheduler::end_of_job() else { return };
            let left = end.duration_since(SystemTime::now()).unwrap_or_default();
            thread::sleep(left - LEAVING_TIME.min(left / 2));
            leave("before the job's end");
        })?;
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_begun(&self) -> bool {
        self.state().has_begun
    }

    pub fn leave(&self) {
        self.state().has_begun = true;
        let sessions = std::mem::take(&mut self.state().sessions);
        // One that is broken has left already.
        sessions.iter().filter_map(Weak::upgrade).for_each(|it| _ = it.send(Kind::Stop, &[]));
    }

    /// A host has joined.
    pub fn add(&self, session: &Arc<Outgoing<TcpStream>>) {
        self.state().sessions.push(Arc::downgrade(session));
        if self.has_begun() {
            self.leave();
        }
    }
}
