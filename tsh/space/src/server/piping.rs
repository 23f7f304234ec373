//! The requests on a pipe.

use sng_wire::control::Report;
use sng_wire::frame::{Op, Outcome, flag};

use super::admission::Refusal;
use super::clients::{answer, reader_ended};
use super::objects::{Held, Object};
use super::requests::Requests;
use crate::decoder::Frame;
use crate::pipe::{Portion, Rejection};

impl Requests<'_> {
    pub(super) fn on_pipe(
        &mut self,
        op: Op,
        index: usize,
        Frame { header, body, .. }: Frame<'_>,
    ) -> Result<(), Refusal> {
        let caller = self.caller(&header);
        let Object { name, held: Held::Pipe(pipe), counts, .. } = &mut self.state.objects[index]
        else {
            return Ok(());
        };
        if matches!(op, Op::Receive | Op::Watch) {
            counts.timing.asks_for_messages(self.peer, &self.state.clients);
        }
        let client = self.state.clients.get(self.peer);
        client.meet(index);
        let word = body.first_chunk().map(|it| u64::from_le_bytes(*it));
        match op {
            Op::Send => {
                let (len, quiet) = (body.len(), header.flags & flag::QUIET != 0);
                match pipe.send(caller, body.into(), quiet) {
                    Ok(()) => {
                        counts.put(len);
                        if !quiet {
                            client.start_waiting();
                        }
                    }
                    // As in a Unix pipe, what the reader leaves is dropped. The next answer says so.
                    Err(Rejection::ReaderEnded) if quiet => {}
                    Err(Rejection::ReaderEnded) => return Err(reader_ended(name)),
                    Err(Rejection::Closed) => return Err(format!("pipe {name:?} has been closed")),
                    Err(Rejection::NoCredit) => return Err("the window is used up".into()),
                    // The reader takes what it has had for the whole, so the run must stop now.
                    Err(Rejection::TooLate) => {
                        let reason = format!(
                            "a process wrote to pipe {name:?} after another had closed it, or its \
                             module had ended"
                        );
                        if !std::mem::replace(&mut client.has_lost_data, true) {
                            self.state.reports.push(Report::Fault(reason.clone()));
                        }
                        return Err(reason);
                    }
                }
            }
            Op::Receive | Op::Watch if word.is_some_and(|position| !pipe.pass(position)) => {
                return Err(format!("pipe {name:?} has not come to that position"));
            }
            Op::Receive => {
                let cap = body.first_chunk().map(|it| u32::from_le_bytes(*it) as usize);
                client.start_waiting();
                pipe.receive(
                    caller,
                    word.map(Portion::From).or(cap.map(Portion::UpTo)).unwrap_or(Portion::Batch),
                );
            }
            Op::Follow => {
                client.start_waiting();
                pipe.follow(caller, word.unwrap_or(0).into());
            }
            Op::Watch => {
                client.start_waiting();
                pipe.watch(caller);
            }
            _ => {
                pipe.close(self.peer);
                answer(caller, Outcome::Done, self.peers);
            }
        }
        Ok(())
    }
}
