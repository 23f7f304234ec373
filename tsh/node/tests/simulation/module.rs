//! The calls of a simulated module on spaces, routed as the library routes them, and recorded.

use std::cell::RefCell;
use std::rc::Rc;

use sng_store::pattern::is_exact;
use sng_store::{Ahead, Ask, Error, Fetched, Loan, Patience, Port, Room, Value};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::Request;
use zerocopy::FromBytes;

use crate::cluster::{HOME, HOMES, locate};
use crate::connection::Connection;
use crate::history::{Action, Call, Fate, History};
use crate::member::Member;
use crate::shared::Shared;
use crate::support::{Reply, bytes_of, frame};
use crate::tally::{Event, Tally};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It works on this host's store: on its own spaces and, with `--batch`, on the branches of others.
    Store(usize),
    /// It has only a socket to the home, from this host.
    Socket(usize),
    /// The same, and reads through this host's cache, from which it `borrows` or is sent copies.
    Cached { host: usize, borrows: bool },
}

/// What a run's modules share.
#[derive(Default)]
pub struct Stage {
    pub history: RefCell<History>,
    /// The modules that compute until everything else has come to rest.
    pub busy: RefCell<Vec<u32>>,
    pub tally: Tally,
}

/// Dropping it kills its process.
pub struct Module {
    pub shared: Rc<Shared>,
    stage: Rc<Stage>,
    number: u32,
    host: usize,
    /// By home. Each is made when it is first needed, but for the first.
    connections: [Option<Connection>; HOMES.len()],
    /// The home that it has logged puts for, since it last called another.
    ahead_of: Option<usize>,
    /// Of its host's store.
    pub member: Option<Member>,
    /// Its host's node, and any membership of that node's store.
    cache: Option<(Connection, Option<Member>)>,
    /// The call in progress.
    call: Option<usize>,
}

/// A name and a value.
type Tuple = (Vec<u8>, Vec<u8>);

/// A value says which put it is from, all the way through.
fn value_of(put: usize, words: usize) -> Vec<u8> {
    [put.to_le_bytes(), words.to_le_bytes()].concat().repeat(words)
}

fn found(port: &Port) -> Tuple {
    (port.found.name().into(), port.found.value().into())
}

fn tuple_of(Reply { outcome, name, body, .. }: Reply) -> Option<Tuple> {
    assert!(matches!(outcome, Outcome::Tuple | Outcome::Miss), "{}", body.escape_ascii());
    (outcome == Outcome::Tuple).then_some((name, body))
}

impl Module {
    pub async fn join(shared: Rc<Shared>, stage: Rc<Stage>, number: u32, route: Route) -> Self {
        let (mut member, mut cache) = (None, None);
        let host = match route {
            Route::Store(host) => {
                member = Some(Member::join(&shared, number, host).await);
                host
            }
            Route::Socket(host) => host,
            Route::Cached { host, borrows } => {
                let relay = Connection::open(&shared, number, host, host).await;
                let its =
                    if borrows { Some(Member::join(&shared, number, host).await) } else { None };
                cache = Some((relay, its));
                host
            }
        };
        let connections = [Some(Connection::open(&shared, number, host, HOME).await), None];
        Self { shared, stage, number, host, connections, ahead_of: None, member, cache, call: None }
    }

    pub fn home(&mut self) -> &mut Connection {
        self.connection(HOME)
    }

    fn connection(&mut self, home: usize) -> &mut Connection {
        self.connections[home].as_mut().unwrap()
    }

    pub async fn compute(&self) {
        self.stage.busy.borrow_mut().push(self.number);
        self.shared.until(|| !self.stage.busy.borrow().contains(&self.number)).await;
    }

    /// Returns the call's number. No put that is logged for another home may be overtaken by it.
    async fn start(&mut self, action: Action, space: u32, name: &str) -> usize {
        let home = locate(space).0;
        if let Some(behind) = self.ahead_of.take_if(|it| *it != home) {
            assert_eq!(
                self.ask(behind, &frame(Op::Sync, 0, 0, b"", b"")).await.outcome,
                Outcome::Done
            );
            self.stage.tally.note(Event::CatchUp);
        }
        if self.connections[home].is_none() {
            let connection = Connection::open(&self.shared, self.number, self.host, home).await;
            self.connections[home] = Some(connection);
        }
        let who = (self.number, self.host);
        *self.call.insert(self.stage.history.borrow_mut().start(who, action, space, name))
    }

    /// By its answer, a home has all the puts that were logged before.
    async fn answer(&mut self, home: usize) -> Reply {
        let reply = self.connection(home).reply().await;
        self.stage.history.borrow_mut().land(|it| it.module == self.number);
        reply
    }

    async fn ask(&mut self, home: usize, request: &[u8]) -> Reply {
        self.connection(home).write(request).await;
        self.answer(home).await
    }

    /// Its membership of that home's store.
    fn member_at(&mut self, home: usize) -> Option<&mut Member> {
        self.member.as_mut().filter(|_| home == self.host)
    }

    /// Makes a call in the space's branch, if it has one here.
    async fn in_branch<T: 'static>(
        &mut self,
        space: u32,
        call: impl FnOnce(&mut Ahead<'_>) -> T + 'static,
    ) -> Option<T> {
        let (branch, space) = (self.shared.cluster.branch(self.host, space)?, locate(space).1);
        Some(self.member.as_mut()?.call(move |port| call(&mut Ahead { port, space, branch })).await)
    }

    fn set_fate(&self, call: usize, fate: Fate) {
        self.stage.history.borrow_mut().set_fate(call, fate);
    }

    /// The value has 16 bytes for each of its `words`.
    pub async fn put(&mut self, space: u32, name: &str, words: usize) {
        let (call, (home, object)) = (self.start(Action::Put, space, name).await, locate(space));
        let tuple = Rc::new((name.as_bytes().to_vec(), value_of(call, words)));
        self.set_fate(call, Fate::Void);
        let declined = match self.member_at(home) {
            Some(member) => {
                let tuple = tuple.clone();
                let put = member.call(move |port| {
                    let room = port.next_room();
                    port.put(object, &tuple.0, Value::Bytes(&tuple.1), room)
                        .map_err(|it| (room, it))
                });
                match put.await {
                    Ok(_) => return drop(self.conclude(None)),
                    Err((room, Error::Dealt)) => (room, Some(Event::CallOnDealt)),
                    Err((room, error)) => {
                        assert_eq!(error, Error::NoRoom);
                        (room, Some(Event::PutWithoutRoom))
                    }
                }
            }
            None => match self.log(space, tuple.clone()).await {
                Some(Ok(())) => {
                    self.set_fate(call, Fate::Sure);
                    (self.call, self.ahead_of) = (None, Some(home));
                    return self.stage.history.borrow_mut().logged.push(call);
                }
                Some(Err(room)) => (room, Some(Event::PutWithoutCredit)),
                None => (Room::Ordinary, None),
            },
        };
        declined.1.into_iter().for_each(|event| self.stage.tally.note(event));
        let flags = if declined.0 == Room::Reserve { flag::RESERVE } else { 0 };
        self.connection(home).write(&frame(Op::Put, flags, object, &tuple.0, &tuple.1)).await;
        self.set_fate(call, Fate::Sure);
        assert!(matches!(self.answer(home).await.outcome, Outcome::Done | Outcome::Replaced));
        self.conclude(None);
    }

    /// Puts in a branch. If that declines, it gives the room to ask the home for.
    async fn log(&mut self, space: u32, tuple: Rc<Tuple>) -> Option<Result<(), Room>> {
        let is_ahead = self.ahead_of.is_some();
        let put = self.in_branch(space, move |ahead| {
            if is_ahead && ahead.put_at_once(&tuple.0, &tuple.1) {
                return Ok(());
            }
            let room = ahead.port.next_room();
            ahead.put(&tuple.0, &tuple.1).map_err(|error| {
                assert!(matches!(error, Error::Declined | Error::NoRoom), "{error}");
                room
            })
        });
        put.await
    }

    /// Makes a call in the home's store. `None` if the daemon must be asked.
    async fn at_home<T: 'static>(
        &mut self,
        home: usize,
        call: impl FnOnce(&mut Port) -> sng_store::Result<T> + 'static,
    ) -> Option<T> {
        match self.member_at(home)?.call(call).await {
            Err(Error::Dealt) => self.stage.tally.note(Event::CallOnDealt),
            result => return Some(result.unwrap()),
        }
        None
    }

    pub async fn clear(&mut self, space: u32) {
        let (_, (home, object)) = (self.start(Action::Clear, space, "").await, locate(space));
        if self.at_home(home, move |port| port.locked(object, |it| it.clear())).await.is_none() {
            let reply = self.ask(home, &frame(Op::Clear, 0, object, b"", b"")).await;
            assert_eq!(reply.outcome, Outcome::Done);
        }
        self.conclude(None);
    }

    pub async fn count(&mut self, space: u32, pattern: &str) -> usize {
        let (call, (home, object)) =
            (self.start(Action::Count(0), space, pattern).await, locate(space));
        let (request, pattern) =
            (frame(Op::Count, 0, object, pattern.as_bytes(), b""), pattern.to_owned());
        let count = move |port: &mut Port| port.locked(object, |it| it.count(pattern.as_bytes()));
        let count = match self.at_home(home, count).await {
            Some(count) => count.try_into().unwrap(),
            None => usize::from_le_bytes(self.ask(home, &request).await.body.try_into().unwrap()),
        };
        self.stage.history.borrow_mut().calls[call].action = Action::Count(count);
        self.conclude(None);
        count
    }

    /// Returns the tuple's name.
    pub async fn get(&mut self, object: u32, pattern: &str) -> String {
        self.fetch(Op::Get, 0, object, pattern).await.unwrap()
    }

    pub async fn fetch(&mut self, op: Op, flags: u8, space: u32, pattern: &str) -> Option<String> {
        let action = if op == Op::Get { Action::Get } else { Action::Read };
        let (call, (home, object)) = (self.start(action, space, pattern).await, locate(space));
        let (pattern, ask) =
            (Rc::<[u8]>::from(pattern.as_bytes()), Ask { takes: op == Op::Get, ..Ask::GET });
        let patience = if flags == flag::NO_WAIT { Patience::None } else { Patience::Endless };
        let wanted = pattern.clone();
        let fetch = move |port: &mut Port| {
            Ok((port.fetch(object, &wanted, ask, patience)? == Fetched::Found).then(|| found(port)))
        };
        if let Some(tuple) = self.at_home(home, fetch).await {
            return self.conclude(tuple);
        }
        let is_cached = self.cache.is_some() && op == Op::Read && home != self.host;
        let flags = flags | if is_cached { flag::REFER } else { 0 };
        loop {
            let mut deal = 0;
            if ask.takes && !is_exact(&pattern) {
                match self.take_dealt(space, pattern.clone(), patience).await {
                    Some(Ok(tuple)) => return self.conclude(Some(tuple)),
                    Some(Err(true)) => deal = flag::DEAL,
                    Some(Err(false)) | None => {}
                }
            }
            self.stage.history.borrow_mut().calls[call].is_player |= deal != 0;
            let reply = self.ask(home, &frame(op, flags | deal, object, &pattern, b"")).await;
            let tuple = match reply.outcome {
                Outcome::Dealt if deal != 0 => continue,
                Outcome::Reference => self.follow(space, reply).await,
                _ => tuple_of(reply),
            };
            return self.conclude(tuple);
        }
    }

    /// Gets from a branch. If that has nothing, it says whether the pattern is a repeat.
    async fn take_dealt(
        &mut self,
        space: u32,
        pattern: Rc<[u8]>,
        patience: Patience,
    ) -> Option<Result<Tuple, bool>> {
        let take = self.in_branch(space, move |ahead| {
            let is_found = ahead.take_at_once(&pattern, usize::MAX)
                || ahead.take(&pattern, Ask::GET, patience).unwrap();
            if is_found { Ok(found(ahead.port)) } else { Err(ahead.asks_home(&pattern).unwrap()) }
        });
        let taken = take.await?;
        self.stage.tally.add(Event::TakeFromBranch, taken.is_ok().into());
        Some(taken)
    }

    /// Asks the cache for the value that a reference names.
    async fn follow(&mut self, space: u32, Reply { name, body, .. }: Reply) -> Option<Tuple> {
        let (home, object) = locate(space);
        let ((relay, member), tally) = (self.cache.as_mut()?, &self.stage.tally);
        let (flags, tag) = member.as_ref().map_or((0, 0), |it| (flag::MAP, it.store.member()));
        let body = &[&body[..], &u32::try_from(home).unwrap().to_le_bytes()].concat();
        let request =
            Request { flags, tag, name: &name, body, ..Request::new(Op::CachedValue, object) };
        let reply = relay.call(&bytes_of(request)).await;
        let tuple = if reply.outcome == Outcome::Loan {
            tally.note(Event::LentRead);
            let offer = FromBytes::read_from_bytes(&reply.body).unwrap();
            let copy =
                member.as_mut()?.call(move |it| Loan::accept(it.store(), offer).unwrap().to_vec());
            Some((name, copy.await))
        } else {
            tally.note(Event::CopiedRead);
            tuple_of(reply)
        };
        self.connection(home).write(&frame(Op::Release, flag::QUIET, 0, b"", b"")).await;
        tuple
    }

    fn conclude(&mut self, tuple: Option<Tuple>) -> Option<String> {
        let (history, call) = (&mut *self.stage.history.borrow_mut(), self.call.take().unwrap());
        history.end(call);
        let (name, value) = tuple?;
        let put = usize::from_le_bytes(*value.first_chunk().unwrap());
        let is_intact = value == value_of(put, value.len() / 16);
        assert!(is_intact && history.calls[put].name.as_bytes() == name, "a tuple is damaged");
        history.found(call, put);
        String::from_utf8(name).ok()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let Some(call) = self.call.filter(|_| !std::thread::panicking()) else { return };
        let Call { action, object, .. } = self.stage.history.borrow().calls[call];
        if self.member.as_ref().is_some_and(Member::is_running) {
            self.stage.tally.note(Event::DeathInTheStore);
            self.set_fate(call, Fate::Unknown);
        } else if action == Action::Get {
            match self
                .connection(locate(object).0)
                .sent_reply()
                .filter(|it| it.outcome != Outcome::Dealt)
            {
                // What the kernel has accepted for a socket has been delivered.
                Some(reply) => _ = self.conclude(tuple_of(reply)),
                None => self.set_fate(call, Fate::Void),
            }
        }
    }
}
