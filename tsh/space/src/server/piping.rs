//! The requests on a pipe.

use sng_wire::frame::{Op, Outcome, flag};

use super::admission::Refusal;
use super::clients::{answer, reader_ended};
use super::objects::{Held, Object};
use super::requests::Requests;
use crate::decoder::Frame;
use crate::pipe::Rejection;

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
                }
            }
            Op::Receive => {
                client.start_waiting();
                pipe.receive(caller);
            }
            Op::Watch => {
                client.start_waiting();
                pipe.watch(caller);
            }
            _ => {
                pipe.close();
                answer(caller, Outcome::Done, self.peers);
            }
        }
        Ok(())
    }
}
