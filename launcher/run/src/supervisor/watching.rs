//! Obeying those who watch the run.

use std::sync::mpsc::Sender;

use sng_agent::protocol::Order;
use sng_watch::{Answer, Control, RunState};

use super::context::Context;
use super::ledger::Ledger;
use super::messages::Event;
use super::snapshot::state;
use crate::layout::number;
use crate::limits::REFRESH_WAITERS;

/// Those who wait for the survey under way.
#[derive(Default)]
pub struct Watchers(Vec<Sender<Answer>>);

impl Watchers {
    pub fn add(&mut self, reply: Sender<Answer>) {
        self.0.truncate(REFRESH_WAITERS);
        self.0.push(reply);
    }

    /// Dropping one wakes it.
    pub fn wake(&mut self) {
        self.0.clear();
    }
}

/// Returns the event that an order amounts to, if any, or why it is refused.
pub fn obey(cx: &mut Context, ledger: &Ledger, control: Control) -> Result<Option<Event>, String> {
    match control {
        // Ending is no failure of a debug run.
        Control::Kill if cx.is_debugging() => cx.finish_all(),
        Control::Kill => {
            cx.notice("killed on request");
            return Ok(Some(Event::Interrupt(nix::libc::SIGTERM)));
        }
        _ if state(cx) == RunState::Ending => return Err("the run is ending".into()),
        _ if cx.layout.job.debug => {
            return Err("the modules of a debug run are started by hand, and stopped so".into());
        }
        Control::Suspend if !cx.is_suspended => {
            cx.notice("suspended on request");
            return Ok(Some(Event::Suspend));
        }
        Control::Resume if cx.is_suspended => {
            cx.notice("resumed on request");
            return Ok(Some(Event::Resume));
        }
        Control::Suspend | Control::Resume => {}
        Control::KillProcess(name) => {
            let process = cx.plan().processes.iter().position(|process| process.name == name);
            let process = process.ok_or(format!("the run has no process {name:?}"))?;
            if !ledger.lives[process].is_running() {
                return Err(format!("{name} is not running"));
            }
            cx.send(cx.host_of(process), Order::KillModule(number(process)));
            cx.notice(format!("killing {name} on request"));
        }
    }
    Ok(None)
}
