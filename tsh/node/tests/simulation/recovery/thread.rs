//! A thread's journal, kept as `lil` keeps it, around the real replay and a real tape.

use std::cell::Cell;
use std::rc::Rc;

use sng_store::Error::{Dealt, Declined};
use sng_store::{Ahead, Port, Taping};
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{
    Answer, Asked, Call, Enlist, Enlisted, Entry, Garbled, Question, Replay, Role, Step,
    TapeRequest, checksum,
};
use zerocopy::{FromBytes, IntoBytes};

use super::fault::Fault;
use super::hosts;
use super::scene::Scene;
use crate::cluster::HOME;
use crate::connection::Connection;
use crate::member::Member;
use crate::shared::Shared;
use crate::support::{Reply, frame};
use crate::tally::Event;

/// One attempt of a module.
pub struct Process {
    pub scene: Rc<Scene>,
    pub shared: Rc<Shared>,
    pub module: u32,
    pub attempt: u32,
    pub host: usize,
    pub role: Role,
    /// No other has the same, in any run.
    pub id: u64,
    /// The home has refused it something or dismissed it, so it would end by itself.
    pub has_given_up: Cell<bool>,
}

/// How a call has ended, with any name and value.
pub type Answered = (Answer, Vec<u8>, Vec<u8>);

pub struct Thread {
    pub process: Rc<Process>,
    connection: Connection,
    number: u32,
    replay: Option<Replay>,
    member: Option<Member>,
    may_share: bool,
    /// A pipe's first message goes by the socket.
    pub has_sent: bool,
}

impl Thread {
    pub async fn enlist(process: Rc<Process>, origin: u64) -> Self {
        let Process { shared, scene, module, host, attempt, .. } = &*process.clone();
        let connection = Connection::open(shared, *module, *host, HOME).await;
        let has_branches = scene.is_batch && process.role != Role::Joiner;
        let may_share = (*host == HOME || has_branches) && shared.below(8) > 0;
        let (number, replay, member, has_sent) = Default::default();
        let mut this = Self { process, connection, number, replay, member, may_share, has_sent };
        let enlist = Enlist {
            attempt: (*attempt).into(),
            thread: Enlist::NEW.into(),
            origin: origin.into(),
        };
        let body = this.tell(Op::Enlist, enlist.as_bytes()).await.body;
        let enlisted = Enlisted::read_from_bytes(&body).unwrap();
        this.number = enlisted.thread.get();
        scene.tally.add(Event::SkippedTasks, enlisted.skips_tasks.into());
        if scene.fault == Some(Fault::NoReplay) {
            this.tell(Op::Replaying, b"").await;
        } else if enlisted.end != 0 || enlisted.skips_tasks != 0 {
            this.replay = Some(Replay::new(&enlisted));
        }
        this
    }

    /// A thread that ends gives its tape back, unless its process ends first.
    pub async fn end(mut self) {
        let module = self.process.module;
        if let Some(member) = self.member.as_mut().filter(|_| self.process.shared.below(2) == 0) {
            member.call(move |port| *port = *Port::new(port.store().clone(), module)).await;
        }
    }

    pub fn chance(&self, odds: usize) -> bool {
        self.process.shared.below(odds) == 0
    }

    /// Fails the run.
    pub async fn fail<T>(&self, problem: String) -> T {
        self.process.scene.fail(format!("module {} {problem}", self.process.module));
        std::future::pending().await
    }

    pub async fn request(&mut self, request: &[u8]) -> Reply {
        let reply = self.connection.call(request).await;
        if matches!(reply.outcome, Outcome::Refused | Outcome::Dismissed) {
            self.process.has_given_up.set(true);
            return std::future::pending().await;
        }
        reply
    }

    async fn tell(&mut self, op: Op, body: &[u8]) -> Reply {
        self.request(&frame(op, 0, 0, b"", body)).await
    }

    /// Makes a call on the home's store. `None` if the daemon must be asked.
    pub async fn on_store<T: 'static>(
        &mut self,
        call: impl FnOnce(&mut Port) -> sng_store::Result<T> + 'static,
    ) -> Option<T> {
        (self.process.host == HOME).then_some(())?;
        self.on_tape(call).await
    }

    /// The same in a space's branch on another host.
    pub async fn in_branch<T: 'static>(
        &mut self,
        space: u32,
        call: impl FnOnce(&mut Ahead<'_>) -> sng_store::Result<T> + 'static,
    ) -> Option<T> {
        (self.process.host != HOME).then_some(())?;
        let branch = hosts::branch(space);
        self.on_tape(move |port| call(&mut Ahead { port, space, branch })).await
    }

    async fn on_tape<T: 'static>(
        &mut self,
        call: impl FnOnce(&mut Port) -> sng_store::Result<T> + 'static,
    ) -> Option<T> {
        (self.may_share && self.replay.is_none()).then_some(())?;
        if self.member.is_none() {
            self.may_share = self.equip().await.is_some();
        }
        let result = self.member.as_mut().filter(|_| self.may_share)?.call(call).await;
        assert!(matches!(result, Ok(_) | Err(Declined | Dealt)), "{:?}", result.err());
        let event = if result.is_ok() { Event::TapedCall } else { Event::DeclinedCall };
        self.process.scene.tally.note(event);
        result.ok()
    }

    /// Joins its host's store. `None` if there is no tape to be had.
    async fn equip(&mut self) -> Option<()> {
        let Process { ref shared, ref scene, module, attempt, host, role, .. } =
            *self.process.clone();
        let member = self.member.insert(Member::join(shared, module, host).await).store.member();
        let [member, attempt, thread] = [member, attempt, self.number].map(Into::into);
        let request =
            frame(Op::Tape, 0, 0, b"", TapeRequest { member, attempt, thread }.as_bytes());
        let (reply, taping) = match (host, role) {
            (HOME, Role::Master) => (self.request(&request).await, Taping::CheckedCalls),
            (HOME, _) => (self.request(&request).await, Taping::Calls),
            _ => {
                let mut relay = Connection::open(shared, module, host, host).await;
                (relay.call(&request).await, Taping::Shipment)
            }
        };
        let tape = u64::from_le_bytes(reply.body.try_into().ok()?);
        if host != HOME || scene.fault != Some(Fault::NoTape) {
            self.member.as_mut()?.call(move |it| it.journal_on(tape, taping).unwrap()).await;
        }
        Some(())
    }

    /// Answers a call from the journal, unless it is to be carried out.
    pub async fn replay(&mut self, asked: Asked<'_>, written: Option<&[u8]>) -> Option<Answered> {
        self.replay.as_ref()?;
        let checksum = written.filter(|_| self.process.role == Role::Master).map(checksum);
        self.step(asked.question, |it| it.answer(&Asked { checksum, ..asked })).await
    }

    async fn step(
        &mut self,
        question: Question<'_>,
        ask: impl Fn(&mut Replay) -> Result<Step, Garbled>,
    ) -> Option<Answered> {
        let mut replay = self.replay.take()?;
        let answered = loop {
            match ask(&mut replay).unwrap() {
                Step::Feed(position) => {
                    let bytes = self.tell(Op::Excerpt, &position.to_le_bytes()).await.body;
                    let len = bytes.len().min(self.process.shared.amount());
                    replay.feed(len).copy_from_slice(&bytes[..len]);
                }
                Step::Live => break None,
                Step::Miss => break Some((Answer::Missed, Vec::new(), Vec::new())),
                Step::Again => {
                    let entry = replay.entry().unwrap();
                    self.process.scene.tally.note(Event::ReplayedCall);
                    break Some((entry.answer, entry.name.into(), entry.value.into()));
                }
                step => {
                    let words =
                        |it: Question<'_>| format!("{:?} {}", it.call, it.text.escape_ascii());
                    let (did, instead) = (words(question), words(replay.entry().unwrap().question));
                    return self.fail(format!("departs ({step:?}): {did} for {instead}")).await;
                }
            }
        };
        if replay.is_over() {
            self.tell(Op::Replaying, &replay.progress()).await;
        } else {
            if replay.owed() == 0 || self.chance(16) {
                self.tell(Op::Replaying, &replay.progress()).await;
            }
            self.replay = Some(replay);
        }
        answered
    }

    async fn note(&mut self, question: Question<'_>, value: &[u8]) {
        let mut bytes = Vec::new();
        Entry { value, ..Entry::new(question, Answer::Done) }.write(&mut bytes);
        self.tell(Op::Note, &bytes).await;
    }

    /// The state of the last commit, if there is one.
    pub async fn restore(&mut self) -> Option<Vec<u64>> {
        let question = Question { call: Call::Restore, object: 0, text: &[] };
        if self.replay(Asked::new(question), None).await.is_none() {
            self.note(question, b"").await;
        }
        let state = self.step(question, Replay::take_commit).await?.2;
        let scene = &self.process.scene;
        scene.tally.note(Event::RestoredCommit);
        let words = state.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        (scene.fault != Some(Fault::LostCommit)).then(|| words.collect())
    }

    pub async fn commit(&mut self, state: &[u64]) {
        let question = Question { call: Call::Commit, object: 0, text: &[] };
        self.step(question, |it| Ok(it.end_if_repeated())).await;
        if self.replay.is_none() {
            self.note(question, state.as_bytes()).await;
        }
    }

    /// Under `--journal`, waits for a checkpoint, as before a file is emptied.
    pub async fn secure(&mut self) {
        if self.process.scene.is_durable && self.replay.is_none() {
            self.tell(Op::Secure, b"").await;
        }
    }
}
