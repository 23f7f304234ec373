//! The objects that a daemon is home to: it looks after their store, and calls it for those modules
//! that have only a socket.

mod clients;
mod failure;
mod holdups;
mod intake;
mod joiners;
mod journaling;
mod objects;
mod pipes;
mod recovery;
mod refused;
mod requests;
mod room;
mod roster;
mod shipments;
mod spaces;
mod state;
mod timing;
mod waits;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use holdups::Holdups;
use intake::Intake;
use objects::Objects;
use requests::Requests;
use sng_store::limits::TAPES;
use sng_store::{Keeper, Store};
use sng_wire::control::{ObjectStatus, Report, Setup, Status, Wait, Waiting};
use sng_wire::journal::{self, Order, Role};
use sng_wire::link::{Kind, Lane};
pub(crate) use state::Handoff;
use state::{Chore, State};

use crate::connection::{Body, ByPeer, Decoder, Peer, Peers};
use crate::dealer::{Dealer, Round};
use crate::disk::Disk;
use crate::limits::{BACKLOG_BYTES, BATCH_BYTES, BATCH_SHARE};
use crate::link::{Frame, Sender, Unhandled};

/// A memory limit, and a disk for any journals.
pub(crate) type Means = (usize, Option<Box<dyn Disk>>);

pub(crate) struct Home {
    store: Arc<Store>,
    /// Present for each client.
    decoders: ByPeer<Decoder>,
    state: State,
    intake: Intake,
    joined: BTreeSet<u32>,
    holdups: Holdups,
    /// When the last status was made.
    reported: Instant,
}

impl Home {
    pub(crate) fn new(
        setup: &Setup,
        (memory_limit, disk): Means,
        now: Instant,
    ) -> Result<Self, String> {
        let objects = Objects::new(&setup.objects)?;
        // The objects of branches follow. Like pipes, they need no index of names.
        let mut are_pipes = Vec::from_iter(objects.all.iter().map(|it| it.pipe.is_some()));
        let last = setup.links.branches(objects.count()).last();
        are_pipes.resize(last.map_or(are_pipes.len(), |it| it.2.dealt as usize + 1), true);
        // Enough for a few threads of each module.
        let modules = setup.journaling.as_ref().map(|it| it.roles.len());
        let modules = modules.or(setup.links.are_taped.then_some(setup.processors));
        let tapes = modules.map_or(0, |it| TAPES.min(64 + 2 * it as u64));
        let keeper = Keeper::new(&are_pipes, tapes, memory_limit as u64).map_err(|error| {
            format!("cannot map memory for spaces of {memory_limit} bytes: {error}; `--memory` sets less")
        })?;
        let neighbours = setup.links.neighbours.iter();
        let hosts = neighbours.clone().filter(|it| it.is_client).count().max(1) as u64;
        let budget = (memory_limit as u64 / BATCH_SHARE / hosts).min(BATCH_BYTES);
        let budgets = Vec::from_iter(neighbours.map(|it| if it.is_client { budget } else { 0 }));
        let intake = Intake::new(&budgets);
        let dealer = Dealer::new(
            keeper.store().clone(),
            setup.processors,
            budgets,
            setup.journaling.is_some(),
            now,
        );
        let store = keeper.store().clone();
        let (
            clients,
            waits,
            shortage,
            blocked,
            held_up,
            chores,
            found,
            handoffs,
            reports,
            has_failed,
        ) = Default::default();
        let mut state = State {
            keeper,
            objects,
            clients,
            waits,
            shortage,
            blocked,
            held_up,
            dealer,
            chores,
            found,
            handoffs,
            reports,
            has_failed,
        };
        if let Some(journaling) = &setup.journaling {
            recovery::open(
                &mut state,
                journaling,
                disk.ok_or("there is no disk for journals")?,
                now,
            )?;
        }
        let (decoders, joined, holdups) = Default::default();
        Ok(Self { store, decoders, state, intake, joined, holdups, reported: now })
    }

    pub(crate) fn keeper(&self) -> &Keeper {
        &self.state.keeper
    }

    /// How many of the store's objects are its own.
    pub(crate) fn objects(&self) -> u32 {
        self.state.objects.count()
    }

    /// Whether the daemon's own work on the store need not be tried again. A failure ends the run.
    #[inline]
    pub(crate) fn is_done(&mut self, result: sng_store::Result<()>) -> bool {
        self.state.is_done(result)
    }

    /// Something outside its own objects may have made room.
    pub(crate) fn hear_of_room(&mut self) {
        self.state.shortage.is_worth_trying = true;
    }

    /// The bytes of the journals, which are all that it keeps outside the store.
    pub(crate) fn journal_memory(&self) -> usize {
        self.state.clients.journaling.as_ref().map_or(0, |it| it.journals.memory())
    }

    /// Has the takes that needed no lock counted.
    pub(crate) fn measure(&mut self) {
        let measured = self.state.keeper.make_room();
        self.state.is_done(measured);
        if !self.is_short() {
            self.state.keeper.relax();
        }
    }

    pub(crate) fn is_short(&self) -> bool {
        !self.state.shortage.waiting.is_empty()
    }

    pub(crate) fn status(&mut self, now: Instant) -> Status {
        let (state, elapsed) = (&mut self.state, now - std::mem::replace(&mut self.reported, now));
        recovery::pass_time(state, elapsed);
        let seen =
            state.keeper.status().and_then(|all| Ok((all, state.keeper.take_times(elapsed)?)));
        let (mut objects, times) = seen.unwrap_or_else(|error| {
            state.fail(error);
            (vec![ObjectStatus::default(); state.keeper.store().objects() as usize], Vec::new())
        });
        for (status, object) in objects.iter_mut().zip(&state.objects.all) {
            status.waiting.extend(object.pipe.iter().flat_map(|pipe| pipe.waiting()));
        }
        for &(peer, object) in &state.shortage.waiting {
            let module = state.clients.all[peer].module;
            objects[object as usize].waiting.push(Waiting { module, wait: Wait::Memory });
        }
        for (peer, object, pattern) in joiners::held_gets(state) {
            let (module, pattern) =
                (state.clients.all[peer].module, String::from_utf8_lossy(pattern));
            objects[object as usize]
                .waiting
                .push(Waiting { module, wait: Wait::Get(pattern.into()) });
        }
        for (object, module) in self.holdups.observe(state.keeper.holders(), &objects, now) {
            let name =
                |it| state.objects.all.get(it as usize).map_or("a branch", |it| &it.name).into();
            state.reports.push(Report::Holdup(module, object.map(name)));
        }
        objects.truncate(state.objects.all.len());
        // A module that was stopped may have made room and not said so.
        state.shortage.is_worth_trying = true;
        Status { objects, joined: self.joined.iter().copied().collect(), times, is_sending: false }
    }

    pub(crate) fn module_ended(&mut self, module: u32) {
        self.state.objects.module_ended(module);
        match &mut self.state.clients.journaling {
            // Its own handler of SIGTERM may have ended it in the middle of a task.
            Some(it) if it.roster.present.contains(&module) => {
                joiners::give_back(&mut self.state, module)
            }
            Some(it) => it.journals.module_ended(module),
            None => {}
        }
    }

    pub(crate) fn member_ended(&mut self, member: u32) {
        self.state.keeper.dismiss(member);
        self.state.clients.journaling.iter_mut().for_each(|it| it.journals.member_ended(member));
        // The others may need its locks.
        self.state.chores.insert(0, Chore::Bury);
    }

    /// Reports the data that was refused to the chosen modules, and has not been stored since.
    pub(crate) fn audit(&mut self, chosen: impl Fn(u32) -> bool) {
        self.state.reports.extend(self.state.objects.audit(chosen));
        self.state.route_puts();
    }

    pub(crate) fn give_up(&mut self) {
        self.state.shortage.has_given_up = self.is_short();
        self.state.shortage.is_worth_trying = true;
    }

    pub(crate) fn reports(&mut self) -> &mut Vec<Report> {
        let State { reports, clients, .. } = &mut self.state;
        if let Some(journaling) = &mut clients.journaling {
            reports.extend(journaling.journals.reports.drain(..).map(Report::Journal));
        }
        reports
    }

    #[inline]
    pub(crate) fn take_handoffs(&mut self) -> Vec<Handoff> {
        std::mem::take(&mut self.state.handoffs)
    }

    /// Takes on a connection that has proved the secret.
    pub(crate) fn add_client(&mut self, peer: Peer, module: u32, link: Option<usize>) {
        self.joined.insert(module);
        *self.decoders.place(peer) = Some(Decoder::default());
        self.state.clients.add(peer, module, link);
    }

    #[inline]
    pub(crate) fn has_client(&self, peer: Peer) -> bool {
        self.decoders.get(peer).is_some()
    }

    #[inline]
    pub(crate) fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        let decoder = &mut self.decoders[peer];
        decoder
            .feed(bytes, &mut Requests { peer, store: &self.store, state: &mut self.state, peers });
        if decoder.is_stalled() {
            peers.set_paused(peer, true);
            if decoder.backlog() > BACKLOG_BYTES {
                peers.abort(peer);
            }
        }
    }

    #[inline]
    pub(crate) fn missing_body(&self, peer: Peer) -> usize {
        self.decoders.get(peer).map_or(0, Decoder::missing_body)
    }

    /// The body being received. After adding to it, call [`Self::received`], if only with nothing.
    pub(crate) fn body(&mut self, peer: Peer) -> Option<&mut Body> {
        self.decoders.get_mut(peer)?.body()
    }

    /// The first `total` bytes of the client's replies are beyond recall.
    #[inline]
    pub(crate) fn sent(&mut self, peer: Peer, total: u64) {
        self.state.clients.all[peer].sent(total);
    }

    pub(crate) fn closed(&mut self, peer: Peer, peers: &Peers) {
        *self.decoders.place(peer) = None;
        let (client, state) = (self.state.clients.remove(peer), &mut self.state);
        state.blocked.retain(|&other| other != peer);
        state.held_up.retain(|&(other, _)| other != peer);
        state.shortage.waiting.retain(|&(other, _)| other != peer);
        state
            .chores
            .extend(state.waits.remove_all(peer).into_iter().map(|it| Chore::Withdraw(it.0)));
        for number in client.pipes {
            let has_failed = peers.has_failed(peer) && client.enlistment.is_none();
            let loss = state.objects.disconnect(number, peer, has_failed);
            state.reports.extend(loss.map(|text| Report::Lost(client.module, text)));
        }
        let mut unsent = BTreeMap::<_, Vec<_>>::new();
        client
            .unsent
            .into_iter()
            .for_each(|it| unsent.entry(it.object).or_default().push(it.tuple));
        state
            .chores
            .extend(unsent.into_iter().map(|(object, tuples)| Chore::Restore(object, tuples)));
    }

    /// Does what the last requests, and the modules' own calls, have made possible.
    /// False if some of that must be tried again, mostly for a lock which a module holds.
    #[inline]
    pub(crate) fn settle(&mut self, peers: &mut Peers) -> bool {
        let mut due = std::mem::take(&mut self.state.blocked);
        loop {
            for peer in due.drain(..) {
                let decoder = &mut self.decoders[peer];
                decoder.resume(&mut Requests {
                    peer,
                    store: &self.store,
                    state: &mut self.state,
                    peers,
                });
                peers.set_paused(peer, decoder.is_stalled());
            }
            let state = &mut self.state;
            let mut is_done = state.catch_up(peers) && state.blocked.is_empty();
            if state.shortage.waiting.is_empty() {
                state.keeper.relax();
                state.shortage.is_measured = false;
                return is_done;
            }
            if !state.shortage.is_measured {
                let measured = state.keeper.make_room();
                state.shortage.is_measured = state.is_done(measured);
                state.shortage.is_worth_trying |= state.shortage.is_measured;
                is_done &= state.shortage.is_measured;
            }
            if !std::mem::take(&mut state.shortage.is_worth_trying) {
                return is_done;
            }
            due.extend(state.shortage.waiting.drain(..).map(|(peer, _)| peer));
        }
    }

    /// Takes a frame from a branch.
    #[inline]
    pub(crate) fn handle(&mut self, frame: &Frame<'_>) -> Result<(), Unhandled> {
        let (state, total) = (&mut self.state, frame.header.tag.get());
        let hand = (frame.header.object.get(), frame.link);
        let recall = <[u8; 4]>::try_from(&*frame.body).ok().map(u32::from_le_bytes);
        match (frame.kind, frame.lane, recall) {
            _ if !state.dealer.knows(frame.link) => Err(Unhandled::Garbled),
            (Kind::Put, Lane::ToHome, _) if state.clients.journaling.is_none() => {
                self.intake.store(frame.link, frame.tuples(), state)
            }
            (Kind::Taped, Lane::ToHome, _) => self.intake.carry_out(frame, state),
            (Kind::Taken, Lane::ToHome, _) => state.dealer.confirm(hand, total, recall),
            (Kind::Taken, Lane::Urgent, Some(it)) => state.dealer.hear_early(hand, total, it),
            _ => Err(Unhandled::Garbled),
        }
    }

    /// The tuples that were dealt over this link come back.
    pub(crate) fn lose(&mut self, link: usize) {
        let unclaimed = self.state.dealer.lose(link).into_iter();
        self.state.chores.extend(unclaimed.map(|(space, tuples)| Chore::Restore(space, tuples)));
    }

    /// Grants credit, deals and recalls.
    #[inline]
    pub(crate) fn supply(&mut self, now: Instant, has_news: bool, senders: &mut [Sender]) -> Round {
        let state = &mut self.state;
        self.intake.grant(&self.store, senders);
        let round = state.dealer.play(now, has_news, senders).unwrap_or_else(|error| {
            state.fail(error);
            Round::default()
        });
        if round.has_released {
            state.blocked.extend(state.held_up.drain(..).map(|(peer, _)| peer));
            state.shortage.is_worth_trying = true;
        }
        state
            .reports
            .extend(round.defeated.map(|it| Report::Undealt(state.objects.name(it).into())));
        round
    }

    /// When there will be more of that to do, a checkpoint, or something for joiners.
    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        let journaling = self.state.clients.journaling.as_ref();
        let checkpoint = journaling.and_then(|it| it.checkpoints.as_ref()?.deadline(now));
        let joiners = journaling.and_then(|it| it.roster.deadline());
        [checkpoint, joiners, self.state.dealer.deadline].into_iter().flatten().min()
    }

    /// Does what any journals need, given the time and whether modules have news. False if that must
    /// be tried again.
    #[inline]
    pub(crate) fn tend_journals(&mut self, moment: (Instant, bool), peers: &mut Peers) -> bool {
        self.state.clients.journaling.is_none() || {
            let tended = recovery::tend(&mut self.state, moment, peers);
            self.state.is_done(tended)
        }
    }

    /// Carries out an order about the journals.
    pub(crate) fn obey(&mut self, order: Order, peers: &mut Peers) {
        let Some(journaling) = self.state.clients.journaling.as_deref_mut() else { return };
        match order {
            Order::Replace { module, attempt } => {
                journaling.journals.fence(module, attempt);
                journaling.roster.is_stirred = true;
                self.cut_off(module, peers);
            }
            Order::Review(module) => {
                joiners::review(journaling, module);
                recovery::report_standing(&mut self.state, module);
            }
            Order::Inspect => {
                let standings =
                    recovery::standings(&mut self.state, |_, role| role != Role::Master);
                self.state.clients.tell(journal::Report::Inspected(standings));
            }
            Order::Admit(count) => {
                let joiners = (0..count).skip(journaling.journals.modules.len());
                journaling.roster.present.extend(joiners);
                journaling.journals.admit(count as usize);
            }
            Order::Dismiss(module) if journaling.roster.present.contains(&module) => {
                journaling.roster.leaving.entry(module).or_default();
                journaling.roster.is_stirred = true;
            }
            Order::Dismiss(_) => {}
            Order::Seal(note) => {
                if let Some(checkpoints) = &mut journaling.checkpoints {
                    checkpoints.seal(note, &mut journaling.journals);
                }
            }
        }
    }

    /// Treats the module's connections as closed from now on, since a lost host never says so.
    fn cut_off(&mut self, module: u32, peers: &mut Peers) {
        let its = self.state.clients.all.iter().filter(|(_, client)| client.module == module);
        for peer in its.map(|(peer, _)| peer).collect::<Vec<_>>() {
            self.closed(peer, peers);
            // The driver will report its end, and may bring bytes before.
            self.add_client(peer, module, None);
            peers.abort(peer);
        }
    }
}
