//! The calls of a simulated module on spaces, routed as the library routes them, and recorded.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sng_store::{Ask, Error, Fetched, Loan, Patience, Room, Value};
use sng_wire::control;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::Request;
use zerocopy::FromBytes;

use crate::connection::Connection;
use crate::history::{Action, Fate, History};
use crate::member::Member;
use crate::shared::{HOME, Shared, endpoint};
use crate::support::{Reply, bytes_of, frame};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It works on the home's store.
    Store,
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

/// How often the rarer paths were taken.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub copied_reads: Cell<usize>,
    pub lent_reads: Cell<usize>,
    pub puts_without_room: Cell<usize>,
    pub deaths_in_the_store: Cell<usize>,
}

fn count(counter: &Cell<usize>) {
    counter.update(|it| it + 1);
}

/// Dropping it kills its process.
pub struct Module {
    pub shared: Rc<Shared>,
    stage: Rc<Stage>,
    number: u32,
    pub home: Connection,
    /// Of the home's store.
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

fn tuple_of(Reply { outcome, name, body, .. }: Reply) -> Option<Tuple> {
    assert!(matches!(outcome, Outcome::Tuple | Outcome::Miss), "{}", body.escape_ascii());
    (outcome == Outcome::Tuple).then_some((name, body))
}

impl Module {
    pub async fn join(shared: Rc<Shared>, stage: Rc<Stage>, number: u32, route: Route) -> Self {
        let (mut member, mut cache) = (None, None);
        let host = match route {
            Route::Store => {
                member = Some(Member::join(&shared, number, HOME).await);
                HOME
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
        let home = Connection::open(&shared, number, host, HOME).await;
        Self { shared, stage, number, home, member, cache, call: None }
    }

    pub async fn compute(&self) {
        self.stage.busy.borrow_mut().push(self.number);
        self.shared.until(|| !self.stage.busy.borrow().contains(&self.number)).await;
    }

    fn start(&mut self, action: Action, object: u32, name: &str) -> usize {
        *self.call.insert(self.stage.history.borrow_mut().start(self.number, action, object, name))
    }

    fn set_fate(&self, call: usize, fate: Fate) {
        self.stage.history.borrow_mut().set_fate(call, fate);
    }

    /// The value has 16 bytes for each of its `words`.
    pub async fn put(&mut self, object: u32, name: &str, words: usize) {
        let call = self.start(Action::Put, object, name);
        let (value, mut flags) = (value_of(call, words), 0);
        self.set_fate(call, Fate::Void);
        if let Some(member) = &mut self.member {
            let (name, value) = (name.to_owned(), value.clone());
            let put = member.call(move |port| {
                let room = port.next_room();
                (room, port.put(object, name.as_bytes(), Value::Bytes(&value), room))
            });
            match put.await {
                (_, Ok(_)) => return drop(self.conclude(None)),
                (Room::Reserve, Err(Error::NoRoom)) => flags = flag::RESERVE,
                (_, result) => assert_eq!(result, Err(Error::NoRoom)),
            }
            count(&self.stage.tally.puts_without_room);
        }
        self.home.write(&frame(Op::Put, flags, object, name.as_bytes(), &value)).await;
        self.set_fate(call, Fate::Sure);
        assert!(matches!(self.home.reply().await.outcome, Outcome::Done | Outcome::Replaced));
        self.conclude(None);
    }

    pub async fn clear(&mut self, object: u32) {
        self.start(Action::Clear, object, "");
        if let Some(member) = &mut self.member {
            member.call(move |port| port.locked(object, |space| space.clear())).await.unwrap();
        } else {
            let reply = self.home.call(&frame(Op::Clear, 0, object, b"", b"")).await;
            assert_eq!(reply.outcome, Outcome::Done);
        }
        self.conclude(None);
    }

    /// Returns the tuple's name.
    pub async fn get(&mut self, object: u32, pattern: &str) -> String {
        self.fetch(Op::Get, 0, object, pattern).await.unwrap()
    }

    pub async fn fetch(&mut self, op: Op, flags: u8, object: u32, pattern: &str) -> Option<String> {
        self.start(if op == Op::Get { Action::Get } else { Action::Read }, object, pattern);
        let pattern = pattern.as_bytes().to_vec();
        let tuple = if let Some(member) = &mut self.member {
            let ask = Ask { takes: op == Op::Get, ..Ask::GET };
            let patience = if flags == flag::NO_WAIT { Patience::None } else { Patience::Endless };
            let fetch = member.call(move |port| {
                let is_found =
                    port.fetch(object, &pattern, ask, patience).unwrap() == Fetched::Found;
                is_found.then(|| (port.found.name().into(), port.found.value().into()))
            });
            fetch.await
        } else {
            let refer = if self.cache.is_some() && op == Op::Read { flag::REFER } else { 0 };
            match self.home.call(&frame(op, flags | refer, object, &pattern, b"")).await {
                reply if reply.outcome == Outcome::Reference => self.follow(object, reply).await,
                reply => tuple_of(reply),
            }
        };
        self.conclude(tuple)
    }

    /// Asks the cache for the value that a reference names.
    async fn follow(&mut self, object: u32, Reply { name, body, .. }: Reply) -> Option<Tuple> {
        let ((relay, member), tally) = (self.cache.as_mut()?, &self.stage.tally);
        let (flags, tag) = member.as_ref().map_or((0, 0), |it| (flag::MAP, it.store.member()));
        let body = &[body, control::line(&endpoint(HOME))].concat();
        let request =
            Request { flags, tag, name: &name, body, ..Request::new(Op::CachedValue, object) };
        let reply = relay.call(&bytes_of(request)).await;
        let tuple = if reply.outcome == Outcome::Loan {
            count(&tally.lent_reads);
            let offer = FromBytes::read_from_bytes(&reply.body).unwrap();
            let copy =
                member.as_mut()?.call(move |it| Loan::accept(it.store(), offer).unwrap().to_vec());
            Some((name, copy.await))
        } else {
            count(&tally.copied_reads);
            tuple_of(reply)
        };
        self.home.write(&frame(Op::Release, flag::QUIET, 0, b"", b"")).await;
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
        let is_get = self.stage.history.borrow().calls[call].action == Action::Get;
        if self.member.as_ref().is_some_and(Member::is_running) {
            count(&self.stage.tally.deaths_in_the_store);
            self.set_fate(call, Fate::Unknown);
        } else if is_get {
            match self.home.sent_reply() {
                // What the kernel has accepted for a socket has been delivered.
                Some(reply) => _ = self.conclude(tuple_of(reply)),
                None => self.set_fate(call, Fate::Void),
            }
        }
    }
}
