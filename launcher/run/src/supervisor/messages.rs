//! What goes into the supervisor, and what comes out.

use std::io;
use std::net::IpAddr;
use std::sync::mpsc::Sender;
use std::time::Duration;

use nix::sys::signal::Signal;
use sng_agent::protocol::{Order, Report};
use sng_join::Offer;
use sng_watch::{Answer, Request};
use sng_wire::net::TcpListen;

use crate::debugging::News;
use crate::input::Input;
use crate::{Job, Outcome, Progress, Stream, journal};

/// The host that is owed credit for a piece of output, and the length that it sent.
pub type Debt = Option<(usize, usize)>;

/// Hosts are indexes into the plan's.
#[derive(Debug)]
pub enum Event {
    Report(usize, Report),
    /// A host's stream has ended, with this to say for itself.
    Closed(usize, String),
    /// A host could not be reached, for this reason.
    Down(usize, String),
    /// The answer to [`Action::ReadInput`].
    Input(Input),
    /// The observer has dealt with a [`Show::Output`] that had this debt.
    Shown(Debt, io::Result<()>),
    /// The observer has dealt with [`Show::End`].
    AllShown,
    /// The user asks to stop, by the signal with this number.
    Interrupt(i32),
    /// A signal for the modules.
    Warning(Signal),
    /// The launcher has not run for this long, and probably nor have its hosts.
    Thawed(Duration),
    Suspend,
    Resume,
    /// One who watches the run asks something.
    Request(Request, Sender<Answer>),
    /// A host asks to join. [`Action::Answer`] follows at once.
    Knock(Offer),
    /// [`Action::Invite`] has failed.
    CannotInvite(io::Error),
    Debugging(News),
    Journal(journal::News),
    /// The deadline has come.
    Timer,
}

#[derive(Debug)]
pub enum Action {
    Send(usize, Order),
    /// Sends a host, as the transfer with this number, the bundle with this digest.
    Upload(usize, u32, String),
    Show(Show),
    /// Lets modules that are started by hand join, with these tickets.
    Offer(Box<Job>, Vec<String>),
    /// Lets hosts join, and writes the join file.
    Invite(Venue),
    /// Undoes that.
    CloseDoor,
    /// The index of the host that has knocked and how long it may be silent, or why it may not join.
    Answer(Result<(usize, Duration), String>),
    ReadInput,
    /// The module that takes input is being replaced.
    RewindInput,
    Journal(journal::Request),
    /// Breaks the lifeline of a host's agent.
    HangUp(usize),
    Return(Outcome),
}

/// What hosts that join are to find.
#[derive(Debug)]
pub struct Venue {
    pub application: String,
    pub host: String,
    pub listen: TcpListen,
    pub addresses: Vec<IpAddr>,
}

/// A call for the observer.
#[derive(Debug)]
pub enum Show {
    Output { debt: Debt, source: String, stream: Stream, bytes: Vec<u8> },
    Notice(String),
    Progress(Progress),
    Suspended,
    End(Outcome),
}
