//! The way of one connection's requests: checked, admitted, shown to any journal, and carried out.

use std::sync::Arc;

use sng_store::limits::{LARGE_BYTES, LAYOUT};
use sng_store::{Draft, Error, Locked, Room, Store, Value};
use sng_wire::control::Report;
use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::journal::{Answer, Enlist, TapeRequest};
use sng_wire::limits::WAITING_REQUESTS;
use sng_wire::request::{Request, Subject};
use zerocopy::{FromBytes, IntoBytes};

use super::clients::Asker;
use super::failure::{Failure, Result};
use super::joiners::{self, Ruling};
use super::journaling::Ending;
use super::objects::Object;
use super::pipes::PipeCall;
use super::spaces::SpaceCall;
use super::state::{Handoff, State};
use super::timing::Hold;
use crate::branch::Wanted;
use crate::connection::{Body, Caller, Handler, Intent, Payload, Peer, Peers, Start};
use crate::limits::{BACKLOG_BYTES, REFUSED_PUTS};

pub(super) struct Requests<'a> {
    pub(super) peer: Peer,
    pub(super) store: &'a Arc<Store>,
    pub(super) state: &'a mut State,
    pub(super) peers: &'a mut Peers,
}

impl Handler for Requests<'_> {
    fn start(&mut self, header: &Header, name: &[u8]) -> Start {
        match self.receive(header, name) {
            Ok(body) => body.map_or(Start::Skip, Start::Receive),
            Err(failure) => {
                if self.settles(header, name, failure) {
                    Start::Skip
                } else {
                    Start::Stall
                }
            }
        }
    }

    #[inline]
    fn handle(&mut self, header: &Header, name: &[u8], body: Payload<'_>) -> bool {
        self.carry_out(header, name, &body)
            .map_or_else(|it| self.settles(header, name, it), |()| true)
    }
}

impl<'a> Requests<'a> {
    /// `None` if the frame is to be ignored.
    #[inline]
    fn parse<'r>(
        &mut self,
        header: &Header,
        name: &'r [u8],
        body: &'r [u8],
    ) -> Result<Option<Request<'r>>> {
        if self.peers.outbox(self.peer).memory() > BACKLOG_BYTES {
            self.peers.abort(self.peer);
        }
        if self.peers.intent(self.peer) != Intent::Keep {
            return Ok(None);
        }
        if header.reserved != 0 {
            return Err("the header's fourth byte is not zero".into());
        }
        let client = &self.state.clients.all[self.peer];
        let request = Request::parse(header, name, body)?;
        if client.waiting >= WAITING_REQUESTS
            && !matches!(request.op, Op::Put | Op::Cancel | Op::Filler)
        {
            return Err(
                format!("{WAITING_REQUESTS} requests are waiting, which is the limit").into()
            );
        }
        Ok(Some(request).filter(|it| it.op != Op::Filler))
    }

    /// Locks the object of a request that is about one.
    #[inline]
    fn lock(&self, request: &Request<'_>) -> Result<Option<Locked<'a>>> {
        if matches!(request.op.properties().subject, Subject::Connection | Subject::Journal) {
            return Ok(None);
        }
        self.state.objects.check(request, self.state.clients.all[self.peer].module)?;
        Ok(Some(Locked::new(self.store, request.object)?))
    }

    #[inline]
    fn admit(&mut self, locked: &Locked<'_>, request: &Request<'_>, len: usize) -> Result<()> {
        let State { shortage, clients, objects, .. } = &mut *self.state;
        let is_result = clients.all[self.peer].reserved_puts > 0 || request.has(flag::RESERVE);
        shortage.admit(
            (self.store, locked, objects.name(request.object)),
            (request, len),
            is_result,
        )
    }

    /// Admits a request whose body is yet to come, and finds memory for that.
    fn receive(&mut self, header: &Header, name: &[u8]) -> Result<Option<Body>> {
        let (Some(request), len) = (self.parse(header, name, &[])?, header.body_bytes()) else {
            return Ok(None);
        };
        if let Some(locked) = self.lock(&request)? {
            self.admit(&locked, &request, len)?;
        }
        if len >= LARGE_BYTES {
            return Ok(Some(Draft::new(self.store, len, Room::Granted)?.into()));
        }
        Ok(Some(Body::with_room(len).ok_or("the daemon is out of memory")?))
    }

    #[inline]
    fn carry_out(&mut self, header: &Header, name: &[u8], body: &Payload<'_>) -> Result<()> {
        let Some(request) = self.parse(header, name, body)? else { return Ok(()) };
        // A cancel may have crossed a reference on its way.
        if !matches!(request.op, Op::Value | Op::Cancel) {
            self.state.clients.unpin(self.peer);
        }
        let Some(mut locked) = self.lock(&request)? else { return self.on_connection(&request) };
        if let Payload::Whole(bytes) = body {
            self.admit(&locked, &request, bytes.len())?;
        }
        self.state.clients.begin(self.peer, &request);
        let ruling = match self.state.clients.is_joiner(self.peer) {
            true => {
                joiners::rule(self.state, (self.peer, &request, body.value()), &locked, self.peers)?
            }
            false => Ruling::CarryOut,
        };
        let answer = match ruling {
            Ruling::Answer(outcome) => Some(outcome),
            _ => self.on_object(&mut locked, &request, body.value()).map_err(|it| match it {
                // The first workers have been faster.
                Failure::Dealt(_) if matches!(ruling, Ruling::Take) => Failure::Busy,
                failure => failure,
            })?,
        };
        drop(locked);
        self.state.shortage.is_worth_trying = true;
        if let Some(outcome) = answer {
            self.state.answer_served(self.peers);
            self.state.clients.all[self.peer].hold.end(self.peer, self.peers);
            Caller { peer: self.peer, tag: request.tag }.answer(outcome, self.peers);
        }
        Ok(())
    }

    #[inline]
    fn on_object(
        &mut self,
        locked: &mut Locked<'_>,
        request: &Request<'_>,
        value: Value<'_>,
    ) -> Result<Option<Outcome>> {
        let State { objects, clients, waits, found, reports, dealer, .. } = &mut *self.state;
        let (store, peers, asker) =
            (&**self.store, &mut *self.peers, Asker::new(self.peer, request));
        let Object { name, pipe, refused } = &mut objects.all[request.object as usize];
        if let Some(pipe) = pipe {
            objects.stirred.insert(request.object);
            return PipeCall { caller: asker.caller, store, name, pipe, clients, reports, peers }
                .make(locked, request, value)
                .map(|()| None);
        }
        let answer = SpaceCall { asker, store, clients, waits, found, dealer, peers }
            .make(locked, request, value)?;
        if request.op == Op::Put && refused.stored(request.name) {
            self.state.route_puts();
        }
        Ok(answer)
    }

    fn on_connection(&mut self, request: &Request<'_>) -> Result<()> {
        let State { keeper, objects, clients, handoffs, reports, .. } = &mut *self.state;
        let (caller, client) =
            (Caller { peer: self.peer, tag: request.tag }, &mut clients.all[self.peer]);
        // News of a process's end can overtake its request, and no tape would come back then.
        let is_gone = |it: TapeRequest| keeper.module_of(it.member.get()) != Some(client.module);
        match request.op {
            Op::Tape if TapeRequest::read_from_bytes(request.body).is_ok_and(is_gone) => {
                caller.send_number(None, self.peers);
            }
            Op::Tape if clients.journaling.is_none() => {
                let asked = TapeRequest::read_from_bytes(request.body).map_err(|_| "no thread")?;
                handoffs.push(Handoff::Tape(caller, client.module, asked));
            }
            Op::Enlist if request.body == Enlist::EXEMPT.as_bytes() => {
                client.is_exempt = client.enlistment.is_none();
                caller.answer(Outcome::Done, self.peers);
            }
            op if op.properties().subject == Subject::Journal => {
                let journaling =
                    clients.journaling.as_mut().ok_or("this daemon keeps no journals")?;
                // No checkpoint is cut until the loss is made good, which may be never.
                if op == Op::Secure && objects.all.iter().any(|it| !it.refused.is_empty()) {
                    return Err("a put has failed, so the run cannot be saved".into());
                }
                let enlistment = (client.module, &mut client.enlistment);
                journaling.serve(enlistment, (caller, request), self.peers)?;
            }
            Op::Attach => {
                let may_attach =
                    std::mem::take(&mut client.may_attach) && request.cap() == Some(LAYOUT);
                match may_attach.then(|| keeper.admit(client.module)).flatten() {
                    Some((member, descriptor)) => {
                        self.peers.pass(self.peer, descriptor);
                        self.peers.to(self.peer).push(&member.to_le_bytes());
                        handoffs.push(Handoff::Member(self.peer, member));
                    }
                    None => self.peers.to(self.peer).push(&[0]),
                }
            }
            Op::Carry => match request.cap().filter(|_| std::mem::take(&mut client.may_attach)) {
                Some(daemon) => handoffs.push(Handoff::Carry(self.peer, daemon)),
                None => self.peers.to(self.peer).push(&[0]),
            },
            // It is not journaled: asking again gives the same answer.
            Op::Name => {
                let number = objects.number_of(request.name, reports)? as u64;
                caller.send_number(Some(number), self.peers);
            }
            Op::CachedValue => handoffs.push(Handoff::Value(Wanted::parse(caller, request)?)),
            Op::Release => self.state.shortage.is_worth_trying = true,
            op => {
                if op == Op::Time {
                    client.hold = Hold::Free;
                }
                caller.answer(Outcome::Done, self.peers);
            }
        }
        Ok(())
    }

    /// Deals with a request that has failed. False if it is to be tried again.
    #[cold]
    fn settles(&mut self, header: &Header, name: &[u8], failure: Failure) -> bool {
        let reason = match failure {
            Failure::Busy => {
                self.state.blocked.push(self.peer);
                return false;
            }
            Failure::Dealt(need) if self.state.dealer.hold_up(header.object.get(), need) => {
                self.state.held_up.push((self.peer, header.object.get()));
                self.state.clients.all[self.peer].hold.begin();
                return false;
            }
            Failure::Parked => {
                self.state.clients.all[self.peer].hold.begin();
                return false;
            }
            Failure::Full => {
                self.state.shortage.waiting.push((self.peer, header.object.get()));
                self.state.clients.all[self.peer].hold.begin();
                return false;
            }
            Failure::Refused(reason) => reason,
            Failure::Damaged | Failure::Dealt(_) => {
                self.state.fail(Error::Damaged);
                Error::Damaged.to_string()
            }
        };
        self.note_loss(header, name, &reason);
        let request = Request::parse(header, name, &[]).ok();
        if let Some(request) = request.filter(|it| matches!(it.op, Op::Put | Op::Send)) {
            self.state.clients.begin(self.peer, &request);
            let ending = Ending::Got(Answer::Refused, &[], reason.as_bytes(), 0);
            self.state.clients.record(self.peer, ending);
        }
        if header.flags & flag::QUIET == 0 {
            self.state.clients.all[self.peer].hold.end(self.peer, self.peers);
            Caller { peer: self.peer, tag: header.tag.get() }.refuse(&reason, self.peers);
        } else {
            // No reply is awaited, and going on would lose the message in silence.
            self.peers.fail(self.peer);
            self.peers.abort(self.peer);
        }
        true
    }

    /// Remembers any data that goes with a refused request.
    fn note_loss(&mut self, header: &Header, name: &[u8], reason: &str) {
        let State { keeper, objects, clients, reports, .. } = &mut *self.state;
        let (client, number) = (&mut clients.all[self.peer], header.object.get());
        let Some(Object { pipe, refused, .. }) = objects.all.get_mut(number as usize) else {
            return;
        };
        let is_data = match pipe {
            None => header.code == Op::Put as u8,
            Some(pipe) => {
                header.code == Op::Send as u8 && pipe.writer == client.module && pipe.is_open()
            }
        };
        if !is_data {
            return;
        }
        keeper.set_refusals(number, true);
        if !refused.note(name, client.module, reason)
            && !std::mem::replace(&mut client.has_lost_data, true)
        {
            reports.push(Report::Fault(format!("over {REFUSED_PUTS} puts have failed: {reason}")));
        }
    }
}
