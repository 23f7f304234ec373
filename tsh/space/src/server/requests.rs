//! Checks each request of one connection and carries it out.

use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::limits::{NAME_BYTES, VALUE_BYTES, WAITING_REQUESTS};
use zerocopy::TryFromBytes;

use super::State;
use super::clients::{answer, reader_ended, refuse};
use super::decoder::{Frame, Handler};
use super::objects::{Held, Object, hand_over};
use crate::limits::{BACKLOG_BYTES, PIPE_BYTES, TUPLES};
use crate::link::{Body, Intent, Peer, Peers};
use crate::pipe::{Caller, Rejection};
use crate::space::{Asker, Tuple};

/// Why a request is refused, in words for the user.
type Refusal = String;

pub(super) struct Requests<'a> {
    pub(super) peer: Peer,
    pub(super) state: &'a mut State,
    pub(super) peers: &'a mut Peers,
}

impl Handler for Requests<'_> {
    fn make_room(&mut self, header: &Header) -> Option<Body> {
        let len = header.body_bytes();
        let room = self.check(header).and_then(|_| {
            Body::with_room(len).ok_or_else(|| format!("the daemon cannot allocate {len} bytes"))
        });
        match &room {
            Ok(_) => self.reserve(len),
            Err(reason) => self.refuse(header, reason),
        }
        room.ok()
    }

    #[inline]
    fn frame(&mut self, frame: Frame<'_>) {
        self.reserve(0);
        if self.peers.intent(self.peer) != Intent::Keep {
            return;
        }
        let header = frame.header;
        if let Err(reason) = self.check(&header).and_then(|op| self.carry_out(op, frame)) {
            self.refuse(&header, &reason);
        }
        if self.peers.outbox(self.peer).memory() > BACKLOG_BYTES {
            self.peers.abort(self.peer);
        }
    }
}

impl Requests<'_> {
    /// Sets the memory held for the body that this connection is sending.
    #[inline]
    fn reserve(&mut self, bytes: usize) {
        let before = std::mem::replace(&mut self.state.clients.get(self.peer).reserved, bytes);
        self.state.memory = self.state.memory - before + bytes;
    }

    fn refuse(&mut self, header: &Header, reason: &str) {
        if header.flags & flag::QUIET == 0 {
            refuse(Caller { peer: self.peer, tag: header.tag.get() }, reason, self.peers);
        } else {
            // No reply is awaited, and going on would lose the message in silence.
            self.peers.abort(self.peer);
        }
    }

    /// All that the header alone can show to be wrong.
    #[inline]
    fn check(&mut self, header: &Header) -> Result<Op, Refusal> {
        let State { objects, clients, memory, memory_limit, .. } = &mut *self.state;
        let op = Op::try_read_from_bytes(&[header.code])
            .map_err(|_| format!("{} is not an operation", header.code))?;
        let Some(Object { name, held, .. }) = objects.get(header.object.get() as usize) else {
            return Err(format!("there is no object number {}", header.object));
        };
        let (name_len, len, client) =
            (usize::from(header.name_len), header.body_bytes(), clients.get(self.peer));
        let (flags, body_fits) = match op {
            Op::Put => (0, len <= VALUE_BYTES),
            Op::Send => (flag::QUIET, len <= VALUE_BYTES),
            Op::Get | Op::Read => (flag::NO_WAIT, len == 0 || len == size_of::<u32>()),
            Op::Clear | Op::Receive | Op::Close => (0, len == 0),
        };
        if header.flags & !flags != 0 || header.reserved != 0 {
            return Err(format!(
                "{op:?} does not take the flags {:#04x}{:02x}",
                header.reserved, header.flags
            ));
        }
        if !body_fits {
            return Err(format!("{op:?} does not take a body of {len} bytes"));
        }
        if name_len > NAME_BYTES {
            return Err(format!("the name is longer than the limit of {NAME_BYTES} bytes"));
        }
        if client.waiting >= WAITING_REQUESTS && op != Op::Put {
            return Err(format!("{WAITING_REQUESTS} requests are waiting, which is the limit"));
        }
        let needs = match (op, held) {
            (Op::Put, Held::Space(space)) if space.len() >= TUPLES => {
                return Err(format!("space {name:?} holds {TUPLES} tuples, which is the limit"));
            }
            (Op::Put, Held::Space(_)) => Tuple::cost_of(name_len, len),
            (Op::Get | Op::Read | Op::Clear, Held::Space(_)) => return Ok(op),
            (Op::Close, Held::Pipe(pipe)) if pipe.writer == client.module => return Ok(op),
            (Op::Receive, Held::Pipe(pipe)) if pipe.reader == client.module => return Ok(op),
            (Op::Send, Held::Pipe(pipe)) if pipe.writer == client.module => {
                // A pipe bounds itself, except for the size of one message.
                if len <= PIPE_BYTES {
                    return Ok(op);
                }
                len
            }
            _ => return Err(format!("this module cannot use {name:?} for {op:?}")),
        };
        if *memory + needs > *memory_limit {
            return Err(format!(
                "no room for {len} bytes in {name:?}: the daemon holds {memory} bytes and its limit is \
                 {memory_limit}, which `sng prun --memory` sets"
            ));
        }
        Ok(op)
    }

    #[inline]
    fn carry_out(&mut self, op: Op, frame: Frame<'_>) -> Result<(), Refusal> {
        let index = frame.header.object.get() as usize;
        let before = self.state.objects[index].cost();
        let result = match op {
            Op::Put | Op::Get | Op::Read | Op::Clear => {
                self.on_space(op, index, frame);
                Ok(())
            }
            Op::Send | Op::Receive | Op::Close => self.on_pipe(op, index, frame),
        };
        self.state.memory = self.state.memory - before + self.state.objects[index].cost();
        result
    }

    #[inline]
    fn on_space(&mut self, op: Op, index: usize, Frame { header, name, body }: Frame<'_>) {
        let State { objects, clients, .. } = &mut *self.state;
        let Object { held: Held::Space(space), counts, .. } = &mut objects[index] else { return };
        let caller = Caller { peer: self.peer, tag: header.tag.get() };
        let outcome = match op {
            Op::Put => {
                counts.put(body.len());
                let replaced = space
                    .put(Tuple::new(name, body), hand_over(index, counts, clients, self.peers));
                if replaced { Outcome::Replaced } else { Outcome::Done }
            }
            Op::Clear => {
                space.clear();
                Outcome::Done
            }
            _ => {
                let limit =
                    body.first_chunk().map_or(usize::MAX, |it| u32::from_le_bytes(*it) as usize);
                let asker = Asker { peer: self.peer, tag: caller.tag, takes: op == Op::Get, limit };
                if let Some(tuple) = space.fetch(name, asker.takes) {
                    counts.deliver(asker.takes, tuple.value().len());
                    return clients.send_tuple(asker, index, tuple, self.peers);
                }
                if header.flags & flag::NO_WAIT == 0 {
                    let client = clients.get(self.peer);
                    client.waiting += 1;
                    client.meet(index);
                    return space.wait(name, asker);
                }
                Outcome::Miss
            }
        };
        answer(caller, outcome, self.peers);
    }

    fn on_pipe(
        &mut self,
        op: Op,
        index: usize,
        Frame { header, body, .. }: Frame<'_>,
    ) -> Result<(), Refusal> {
        let State { objects, clients, stirred, .. } = &mut *self.state;
        let Object { name, held: Held::Pipe(pipe), counts } = &mut objects[index] else {
            return Ok(());
        };
        let (caller, client) =
            (Caller { peer: self.peer, tag: header.tag.get() }, clients.get(self.peer));
        client.meet(index);
        if stirred.last() != Some(&index) {
            stirred.push(index);
        }
        match op {
            Op::Send => {
                let (len, quiet) = (body.len(), header.flags & flag::QUIET != 0);
                match pipe.send(caller, body.into(), quiet) {
                    Ok(()) => {
                        counts.put(len);
                        client.waiting += usize::from(!quiet);
                    }
                    // As in a Unix pipe, what the reader leaves is dropped. The next answer says so.
                    Err(Rejection::ReaderEnded) if quiet => {}
                    Err(Rejection::ReaderEnded) => return Err(reader_ended(name)),
                    Err(Rejection::Closed) => return Err(format!("pipe {name:?} has been closed")),
                    Err(Rejection::NoCredit) => return Err("the window is used up".into()),
                }
            }
            Op::Receive => {
                client.waiting += 1;
                pipe.receive(caller);
            }
            _ => {
                pipe.close();
                answer(caller, Outcome::Done, self.peers);
            }
        }
        Ok(())
    }
}
