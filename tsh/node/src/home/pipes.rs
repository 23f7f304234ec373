//! The requests on a pipe, and their replies.

use sng_store::{Locked, Room, Store, Value};
use sng_wire::control::Report;
use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::journal::Answer;
use sng_wire::request::Request;
use zerocopy::IntoBytes;

use super::clients::Clients;
use super::failure::Result;
use super::journaling::Ending;
use crate::connection::{Caller, Peers};
use crate::pipe::{Event, Pipe, Portion, Rejection};

pub(super) struct PipeCall<'a> {
    pub(super) caller: Caller,
    pub(super) store: &'a Store,
    pub(super) name: &'a str,
    pub(super) pipe: &'a mut Pipe,
    pub(super) clients: &'a mut Clients,
    pub(super) reports: &'a mut Vec<Report>,
    pub(super) peers: &'a mut Peers,
}

impl PipeCall<'_> {
    /// Most requests are only queued, and answered when the pipe is next settled.
    pub(super) fn make(
        self,
        locked: &mut Locked<'_>,
        request: &Request<'_>,
        value: Value<'_>,
    ) -> Result<()> {
        let (caller, object) = (self.caller, request.object);
        let client = &mut self.clients.all[caller.peer];
        if !client.pipes.contains(&object) {
            client.pipes.push(object);
        }
        match request.op {
            Op::Send => return self.send(locked, request, value),
            Op::Receive | Op::Watch
                if request.word().is_some_and(|position| !self.pipe.pass(position)) =>
            {
                return Err(format!("pipe {:?} has not come to that position", self.name).into());
            }
            Op::Receive | Op::Watch => {
                client.latencies.asks(self.store, object);
                client.latencies.waits(object);
                client.start_waiting();
                let portion =
                    request.word().map(Portion::From).or(request.cap().map(Portion::UpTo));
                match request.op {
                    Op::Watch => self.pipe.watch(caller),
                    _ => self.pipe.receive(caller, portion.unwrap_or(Portion::Batch)),
                }
            }
            Op::Follow => {
                client.start_waiting();
                self.pipe.follow(caller, request.word().unwrap_or(0).into());
            }
            Op::Close => {
                self.pipe.close(Some(caller.peer), locked)?;
                self.clients.record(caller.peer, Ending::Plain(Answer::Done));
                caller.answer(Outcome::Done, self.peers);
            }
            _ if self.pipe.withdraw(caller, locked)? => {
                client.latencies.gives_up(object);
                client.stop_waiting(caller.peer, self.peers);
                caller.answer(Outcome::Miss, self.peers);
            }
            _ => {}
        }
        Ok(())
    }

    fn send(self, locked: &mut Locked<'_>, request: &Request<'_>, value: Value<'_>) -> Result<()> {
        let (name, quiet) = (self.name, request.has(flag::QUIET));
        let reason = match self.pipe.send(self.caller, request.body.len(), quiet) {
            Ok(()) => {
                locked.put(&[], value, Room::Granted)?;
                self.clients.record(self.caller.peer, Ending::Wrote(Answer::Done, value.bytes()));
                if !quiet {
                    self.pipe.await_room(self.caller);
                    self.clients.all[self.caller.peer].start_waiting();
                }
                return Ok(());
            }
            // As in a Unix pipe, what the reader leaves is dropped. The next answer says so.
            Err(Rejection::ReaderEnded) if quiet => return Ok(()),
            Err(Rejection::ReaderEnded) => reader_ended(name),
            Err(Rejection::Closed) => format!("pipe {name:?} has been closed"),
            Err(Rejection::NoCredit) => "the window is used up".into(),
            // The reader takes what it has had for the whole, so the run must stop now.
            Err(Rejection::TooLate) => {
                let reason = format!(
                    "a process wrote to pipe {name:?} after another had closed it, or its module had ended"
                );
                if !std::mem::replace(&mut self.clients.all[self.caller.peer].has_lost_data, true) {
                    self.reports.push(Report::Fault(reason.clone()));
                }
                reason
            }
        };
        Err(reason.into())
    }
}

/// Journals a receive that is about to be answered. A thread with a journal asks for one message.
#[inline]
pub(super) fn journal(caller: Caller, event: &Event<'_>, clients: &mut Clients) {
    match *event {
        Event::End => clients.record(caller.peer, Ending::Plain(Answer::Ended)),
        Event::Messages { all, .. } => all.iter().for_each(|message| {
            clients.record(caller.peer, Ending::Got(Answer::Done, &[], message, 0));
        }),
        Event::Proceed | Event::Overtaken | Event::ReaderEnded => {}
    }
}

/// Tells a waiting request of an event at the pipe of this name. Returns how many messages it took.
pub(super) fn answer(caller: Caller, event: &Event<'_>, pipe: &str, peers: &mut Peers) -> usize {
    match *event {
        Event::Proceed => caller.answer(Outcome::Done, peers),
        Event::End => caller.answer(Outcome::End, peers),
        Event::Overtaken => caller.answer(Outcome::Miss, peers),
        Event::ReaderEnded => caller.refuse(&reader_ended(pipe), peers),
        Event::Messages { all, are_new } => {
            let outbox = peers.to(caller.peer);
            for (at, message) in all.iter().enumerate() {
                let header = Header::new(Outcome::Message as u8, caller.tag, 0, message.len());
                let flags = if at + 1 < all.len() { flag::MORE } else { 0 };
                outbox.push(Header { flags, ..header }.as_bytes());
                outbox.push_shared(message, message.len());
            }
            return if are_new { all.len() } else { 0 };
        }
    }
    0
}

fn reader_ended(pipe: &str) -> String {
    format!("the reader of pipe {pipe:?} has ended")
}
