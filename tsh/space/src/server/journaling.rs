//! Where requests meet the journals of `--ft`, and the launcher's orders about those.

use hashbrown::HashSet;
use sng_wire::control;
use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::journal::{Enlist, Mark, Named, Order, Report, Standing};
use zerocopy::{FromBytes, IntoBytes};

use super::admission::Refusal;
use super::clients::answer;
use super::requests::Requests;
use super::{Server, State};
use crate::decoder::Frame;
use crate::journal::{Call, Event, Garbled, JournalId, Question, Replay};
use crate::link::{Peer, Peers};

impl From<Garbled> for Refusal {
    fn from(_: Garbled) -> Self {
        "the journal's mark makes no sense".into()
    }
}

impl Requests<'_> {
    /// Answers a journaled request from its journal, or else says that it is to be carried out.
    #[inline(never)]
    pub(super) fn is_live(&mut self, id: JournalId, op: Op, frame: &Frame<'_>) -> bool {
        let Frame { header, name, .. } = frame;
        let (object, waits) = (header.object.get(), header.flags & flag::NO_WAIT == 0);
        let (call, question) = match op {
            Op::Get | Op::Read => {
                let limit = frame.body.first_chunk().filter(|_| header.flags & flag::WHOLE != 0);
                let room = limit.map_or(usize::MAX, |it| u32::from_le_bytes(*it) as usize);
                (Call::Fetch { room }, Question::of_fetch(object, name, op == Op::Get, waits))
            }
            Op::Count | Op::Waiters | Op::Note => {
                let asked = [&[0, op as u8], *name].concat();
                (Call::Fetch { room: usize::MAX }, Question::of_fetch(object, &asked, false, false))
            }
            Op::Put | Op::PutBlock => (Call::Put, Question::of_name(object, name)),
            Op::Clear => (Call::Clear, Question::of_name(object, b"")),
            _ => return true,
        };
        match self.state.clients.journals.consult(id, call, question) {
            Replay::Live => return true,
            Replay::Again(event) => self.answer_again(id, op, frame, event),
            Replay::Departs(instead) => self.depart(op, frame, instead),
        }
        false
    }

    #[cold]
    fn answer_again(&mut self, id: JournalId, op: Op, frame: &Frame<'_>, event: Event) {
        let outcome = match event {
            Event::Took(tuple) | Event::Saw(Some(tuple)) => {
                let (asker, index) = (self.asker(op, frame), frame.header.object.get() as usize);
                return self.state.clients.send_tuple(asker, index, tuple, self.peers);
            }
            Event::Saw(None) => {
                self.state.clients.journals.record(id, Event::Saw(None));
                Outcome::Miss
            }
            Event::Put { replaced: true } => Outcome::Replaced,
            Event::Put { replaced: false } | Event::Cleared => Outcome::Done,
        };
        if op == Op::PutBlock {
            self.release_block(&frame.body);
        }
        if frame.header.flags & flag::QUIET == 0 {
            answer(self.caller(&frame.header), outcome, self.peers);
        }
    }

    #[cold]
    fn depart(&mut self, op: Op, frame: &Frame<'_>, instead: Option<(u32, Event)>) {
        let named = |object, name| self.state.named(object, name);
        let asked = named(frame.header.object.get(), frame.name);
        let did = match op {
            Op::Get => format!("asked for {asked}"),
            Op::Clear => format!("cleared {}", asked.space),
            _ => format!("put {asked}"),
        };
        let had = match &instead {
            Some((object, Event::Took(tuple))) => format!("taken {}", named(*object, tuple.name())),
            Some((object, Event::Put { .. })) => {
                format!("put another name in {}", named(*object, b"").space)
            }
            Some((object, Event::Cleared)) => format!("cleared {}", named(*object, b"").space),
            Some((_, Event::Saw(_))) | None => "made another call".into(),
        };
        let module = self.state.clients.module(self.peer);
        let report = Report::Departed(module, format!("{did} where its predecessor had {had}"));
        self.state.reports.push(control::Report::Journal(report));
        self.peers.abort(self.peer);
    }

    /// The requests that are about the journal itself. Admission has checked their lengths.
    pub(super) fn on_journal(&mut self, op: Op, frame: &Frame<'_>) -> Result<(), Refusal> {
        let (caller, clients) = (self.caller(&frame.header), &mut self.state.clients);
        let (module, journal) = (clients.module(self.peer), clients.get(self.peer).journal);
        match (op, journal) {
            (Op::Enlist, None) => {
                let enlist = Enlist::read_from_bytes(&frame.body).map_err(|_| Garbled)?;
                let (thread, id) =
                    clients.journals.enlist(module, enlist).ok_or("it has been replaced")?;
                clients.get(self.peer).journal = Some(id);
                let outbox = self.peers.to(self.peer);
                outbox.push(Header::new(Outcome::Done as u8, caller.tag, 0, 4).as_bytes());
                outbox.push(&thread.to_le_bytes());
            }
            (Op::Mark, Some(id)) => {
                let mark = Mark::read_from_bytes(&frame.body).map_err(|_| Garbled)?;
                clients.journals.mark(id, mark)?;
            }
            (Op::Spoil, Some(_)) => {
                clients.journals.spoil(module, String::from_utf8_lossy(&frame.body).into_owned());
                if frame.header.flags & flag::QUIET == 0 {
                    answer(caller, Outcome::Done, self.peers);
                }
            }
            _ => return Err("a connection must enlist first, and only once".into()),
        }
        Ok(())
    }
}

impl State {
    fn named(&self, object: u32, name: &[u8]) -> Named {
        let space = self.objects[object as usize].name.clone();
        Named { name: String::from_utf8_lossy(name).into_owned(), space }
    }

    fn standings(&self, modules: impl IntoIterator<Item = u32>) -> Vec<(u32, Standing)> {
        let held: HashSet<Peer> = self.stalls.for_room().iter().map(|it| it.0).collect();
        let waiting =
            self.clients.iter().filter(|(peer, it)| it.waiting > 0 || held.contains(peer));
        let waiting: HashSet<_> = waiting.filter_map(|(_, client)| client.journal).collect();
        let standing = |module| {
            let named = |object, name: &[u8]| self.named(object, name);
            (module, self.clients.journals.standing(module, named, |id| waiting.contains(&id)))
        };
        modules.into_iter().map(standing).collect()
    }
}

impl Server {
    /// Carries out the order, and reports.
    pub(crate) fn obey(&mut self, order: &Order, peers: &mut Peers) {
        let journals = &mut self.state.clients.journals;
        let module = match *order {
            Order::Inspect => {
                let all = self.state.standings(self.state.clients.journals.modules());
                return self.reports().push(control::Report::Journal(Report::Inspected(all)));
            }
            Order::Fence(module) => {
                journals.fence(module);
                self.cut_off(module, peers);
                module
            }
            Order::Rewind { module, attempt, ref cuts } => {
                journals.rewind(module, attempt, cuts);
                module
            }
            Order::Retire(module) => module,
        };
        for (module, standing) in self.state.standings([module]) {
            self.reports().push(control::Report::Journal(Report::Standing(module, standing)));
        }
        if let Order::Retire(_) = order {
            self.state.clients.journals.retire(module);
        }
    }

    /// Treats the module's connections as closed from now on, since a lost host never says so.
    fn cut_off(&mut self, module: u32, peers: &mut Peers) {
        let its = self.state.clients.iter().filter(|(_, client)| client.module == module);
        for peer in its.map(|(peer, _)| peer).collect::<Vec<_>>() {
            self.closed(peer, peers);
            // Whatever carries the connection will report its end, and may bring bytes before.
            self.add_client(peer, module, false, peers);
            peers.abort(peer);
        }
    }
}
