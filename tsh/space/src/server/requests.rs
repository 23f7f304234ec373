//! Carries out the requests of one connection.

use sng_wire::control::Report;
use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome, flag};

use super::State;
use super::admission::{Refusal, Subject, op_of, subject_of};
use super::clients::{answer, refuse};
use super::dealing::Turn;
use super::objects::{Held, Object, hand_over};
use crate::blocks::can_map;
use crate::decoder::{Frame, Handler, Verdict};
use crate::journal::Event;
use crate::limits::{BACKLOG_BYTES, REFUSED_PUTS};
use crate::link::{Body, Intent, Peer, Peers};
use crate::pipe::Caller;
use crate::space::{Asker, Form, Tuple};

pub(super) struct Requests<'a> {
    pub(super) peer: Peer,
    pub(super) state: &'a mut State,
    pub(super) peers: &'a mut Peers,
}

impl Handler for Requests<'_> {
    #[inline]
    fn admit(&mut self, header: &Header, name: &[u8]) -> Verdict {
        if self.peers.outbox(self.peer).memory() > BACKLOG_BYTES {
            self.peers.abort(self.peer);
        }
        if self.peers.intent(self.peer) != Intent::Keep {
            return Verdict::Skip;
        }
        match self.state.admit(self.peer, header, name) {
            Ok(Verdict::Stall) => {
                if header.flags & flag::QUIET == 0 {
                    self.state.clients.get(self.peer).hold.begin();
                }
                Verdict::Stall
            }
            Ok(verdict) => verdict,
            Err(reason) => {
                self.turn_away(header, name, &reason);
                Verdict::Skip
            }
        }
    }

    fn make_room(&mut self, header: &Header, name: &[u8]) -> Option<Body> {
        let len = header.body_bytes();
        let body = Body::with_room(len);
        match body {
            Some(_) => self.reserve(len),
            None => {
                self.turn_away(header, name, &format!("the daemon cannot allocate {len} bytes"))
            }
        }
        body
    }

    #[inline]
    fn is_ready_for(&mut self, header: &Header, name: &[u8]) -> bool {
        let Some(holder) = self.holder_in_the_way(header, name) else { return true };
        self.state.recall(holder, self.peers);
        self.state.stalls.wait_for_recall(self.peer);
        false
    }

    #[inline]
    fn frame(&mut self, frame: Frame<'_>) {
        self.reserve(0);
        let header = frame.header;
        let Some(op) = op_of(&header) else { return };
        // A cancel may have crossed a reference on its way.
        if !matches!(op, Op::Value | Op::Cancel) {
            self.state.clients.unpin(self.peer);
        }
        if let Some(journal) = self.state.clients.get(self.peer).journal
            && !self.is_live(journal, op, &frame)
        {
            return;
        }
        let result = match subject_of(op) {
            Subject::Object => self.on_object(op, frame),
            Subject::Connection => self.on_connection(op, &frame),
            Subject::Journal => self.on_journal(op, &frame),
            Subject::Naming => self.name_space(&frame),
        };
        if let Err(reason) = result {
            self.refuse(&header, &reason);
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

    #[inline]
    pub(super) fn caller(&self, header: &Header) -> Caller {
        Caller { peer: self.peer, tag: header.tag.get() }
    }

    /// Refuses a request without reading its body, and remembers any data that goes with it.
    #[cold]
    fn turn_away(&mut self, header: &Header, name: &[u8], reason: &str) {
        let State { objects, clients, reports, .. } = &mut *self.state;
        let (client, object) =
            (clients.get(self.peer), objects.get_mut(header.object.get() as usize));
        let is_data = |object: &&mut Object| match (op_of(header), &object.held) {
            (Some(Op::Put | Op::PutBlock), Held::Space(_)) => header.flags & flag::QUIET == 0,
            (Some(Op::Send), Held::Pipe(pipe)) => pipe.writer == client.module,
            _ => false,
        };
        if let Some(object) = object.filter(is_data)
            && !object.refused.note(name, client.module, reason)
            && !std::mem::replace(&mut client.has_lost_data, true)
        {
            reports.push(Report::Fault(format!("over {REFUSED_PUTS} puts have failed: {reason}")));
        }
        self.refuse(header, reason);
    }

    #[cold]
    fn refuse(&mut self, header: &Header, reason: &str) {
        let (caller, client) = (self.caller(header), self.state.clients.get(self.peer));
        if header.flags & flag::QUIET == 0 {
            client.hold.end(self.peer, self.peers);
            refuse(caller, 0, reason, self.peers);
        } else if op_of(header) != Some(Op::Put) || !client.has_ring {
            // No reply is awaited, and going on would lose the message in silence.
            self.peers.fail(self.peer);
            self.peers.abort(self.peer);
        } else if !std::mem::replace(&mut client.has_lost_data, true) {
            refuse(caller, flag::QUIET, reason, self.peers);
            self.state
                .reports
                .push(Report::Fault(format!("a put failed after its call had returned: {reason}")));
        }
    }

    /// The client that has been dealt a tuple which this request must see as it really is.
    #[inline]
    fn holder_in_the_way(&mut self, header: &Header, name: &[u8]) -> Option<Peer> {
        let (op, index) = (op_of(header)?, header.object.get() as usize);
        if header.flags & flag::AHEAD != 0 {
            match self.state.turn(self.peer, index, name) {
                Turn::RecallOwn => return Some(self.peer),
                Turn::Claim | Turn::TakeNext(_) => return None,
                Turn::InOrder => {}
            }
        }
        match (op, &mut self.state.objects.get_mut(index)?.held) {
            (_, Held::Space(space)) if !space.has_dealt() => None,
            (Op::Put | Op::PutBlock, Held::Space(space)) => space.holder_of_name(name),
            (Op::Get | Op::Read | Op::Watch, Held::Space(space)) => space.holder_of_match(name),
            (Op::Clear | Op::Count, _) => self.state.any_holder(index),
            _ => None,
        }
    }

    #[inline]
    fn on_object(&mut self, op: Op, frame: Frame<'_>) -> Result<(), Refusal> {
        let index = frame.header.object.get() as usize;
        let before = self.state.objects[index].cost();
        let mut result = Ok(());
        match op {
            Op::Put => self.put(index, frame),
            Op::Get if frame.header.flags & flag::AHEAD != 0 => self.get_ahead(index, &frame),
            Op::Get | Op::Read => self.fetch(op, index, &frame),
            Op::Watch if matches!(self.state.objects[index].held, Held::Space(_)) => {
                self.fetch(op, index, &frame);
            }
            Op::Cancel => self.cancel(index, &frame),
            Op::Count | Op::Waiters | Op::Note => self.inquire(op, index, &frame),
            Op::PutBlock => self.put_block(index, frame),
            Op::Clear => self.clear(index, &frame),
            Op::Value => result = self.send_pinned(index, &frame),
            _ => result = self.on_pipe(op, index, frame),
        }
        self.state.memory = self.state.memory - before + self.state.objects[index].cost();
        self.state.stir(index);
        result
    }

    #[inline]
    pub(super) fn put(&mut self, index: usize, Frame { header, name, body }: Frame<'_>) {
        let State { objects, clients, .. } = &mut *self.state;
        let Object { held: Held::Space(space), counts, refused, .. } = &mut objects[index] else {
            return;
        };
        refused.stored(name);
        clients.get(self.peer).has_put(HEADER_BYTES + name.len() + body.len());
        let journal = clients.get(self.peer).journal;
        journal.into_iter().for_each(|id| clients.journals.put(id, name, &body));
        let version = counts.put(body.len());
        let replaced = space
            .put(Tuple::new(name, body, version), hand_over(index, counts, clients, self.peers));
        journal.filter(|_| replaced).into_iter().for_each(|id| clients.journals.replaced(id));
        if header.flags & flag::QUIET == 0 {
            clients.get(self.peer).hold.end(self.peer, self.peers);
            answer(
                self.caller(&header),
                if replaced { Outcome::Replaced } else { Outcome::Done },
                self.peers,
            );
        }
    }

    #[inline]
    pub(super) fn asker(&self, op: Op, Frame { header, body, .. }: &Frame<'_>) -> Asker {
        let limit = body.first_chunk().filter(|_| matches!(op, Op::Get | Op::Read));
        Asker {
            peer: self.peer,
            tag: header.tag.get(),
            takes: op == Op::Get,
            limit: limit.map_or(usize::MAX, |it| u32::from_le_bytes(*it) as usize),
            form: match op {
                Op::Watch => Form::Notice,
                _ if header.flags & flag::WHOLE != 0 => Form::Whole,
                _ => Form::Cut,
            },
            refers: header.flags & flag::REFER != 0,
            maps: header.flags & flag::MAP != 0 && can_map(self.peer, self.peers),
        }
    }

    #[inline]
    fn fetch(&mut self, op: Op, index: usize, frame: &Frame<'_>) {
        let (asker, caller) = (self.asker(op, frame), self.caller(&frame.header));
        let State { objects, clients, stalls, .. } = &mut *self.state;
        let Object { held: Held::Space(space), counts, .. } = &mut objects[index] else { return };
        if op != Op::Read {
            counts.timing.asks(self.peer);
        }
        if let Some(tuple) = space.fetch(frame.name, |len| asker.removes(len)) {
            counts.answer(&asker, tuple.value().len());
            if asker.removes(tuple.value().len()) {
                counts.timing.finds(self.peer, clients);
            }
            clients.send_tuple(asker, index, tuple, self.peers);
        } else if frame.header.flags & flag::NO_WAIT != 0 {
            clients.record(self.peer, Event::Saw(None));
            answer(caller, Outcome::Miss, self.peers);
        } else {
            if asker.takes {
                counts.timing.must_wait(self.peer, clients);
            }
            let client = clients.get(self.peer);
            client.start_waiting();
            client.meet(index);
            space.wait(frame.name, asker);
            stalls.retry_room();
        }
    }

    fn get_ahead(&mut self, index: usize, frame: &Frame<'_>) {
        self.state.objects[index].counts.timing.asks(self.peer);
        match self.state.turn(self.peer, index, frame.name) {
            Turn::Claim | Turn::RecallOwn => {
                return answer(self.caller(&frame.header), Outcome::Dealt, self.peers);
            }
            Turn::InOrder => self.fetch(Op::Get, index, frame),
            Turn::TakeNext(seat) => {
                let asker = self.asker(Op::Get, frame);
                let Object { held: Held::Space(space), counts, .. } =
                    &mut self.state.objects[index]
                else {
                    return;
                };
                if asker.form == Form::Whole
                    && let Some((next, _)) = space.dealable(seat, self.state.processors)
                    && !asker.accepts(next.value().len())
                {
                    return self.state.clients.send_tuple(asker, index, next.clone(), self.peers);
                }
                let id = space.deal(seat, self.peer);
                let tuple = space.claim(seat, id);
                counts.deliver(true, tuple.value().len());
                counts.timing.finds(self.peer, &self.state.clients);
                self.state.clients.send_tuple(asker, index, tuple, self.peers);
            }
        }
        self.state.took(self.peer, 1);
    }

    fn clear(&mut self, index: usize, frame: &Frame<'_>) {
        if let Held::Space(space) = &mut self.state.objects[index].held {
            space.clear();
        }
        self.state.clients.record(self.peer, Event::Cleared);
        answer(self.caller(&frame.header), Outcome::Done, self.peers);
    }
}
