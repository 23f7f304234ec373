//! The calls of a simulated module, made as the library makes them, and recorded.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sng_wire::control;
use sng_wire::frame::{Op, Outcome, flag};

use crate::connection::{Connection, Reply, Route, frame};
use crate::history::{Action, History};
use crate::network::{Shared, home};

/// What a run's modules share.
#[derive(Default)]
pub struct Stage {
    pub history: RefCell<History>,
    /// The modules that compute until everything else has come to rest.
    pub busy: RefCell<Vec<u32>>,
    pub cached_reads: Cell<usize>,
}

pub struct Module {
    pub shared: Rc<Shared>,
    stage: Rc<Stage>,
    number: u32,
    connection: Connection,
    cache: Option<Connection>,
    is_batched: bool,
    last_get: Option<(u32, String)>,
    /// What the deals in the ring match.
    dealt: Option<(u32, String)>,
    /// Names put since the last answer.
    behind: Vec<String>,
}

/// A value says which put it is from, all the way through.
fn value_of(put: usize, words: usize) -> Vec<u8> {
    [put.to_le_bytes(), words.to_le_bytes()].concat().repeat(words)
}

impl Module {
    pub async fn join(
        shared: Rc<Shared>,
        stage: Rc<Stage>,
        number: u32,
        route: Route,
        cache: Option<usize>,
    ) -> Self {
        let connection = Connection::open(&shared, number, route).await;
        let cache = match cache {
            Some(host) => Some(Connection::open(&shared, number, Route::Cache(host)).await),
            None => None,
        };
        let is_batched = matches!(route, Route::Ring { is_lazy: true, .. });
        let (last_get, dealt, behind) = Default::default();
        Self { shared, stage, number, connection, cache, is_batched, last_get, dealt, behind }
    }

    pub async fn compute(&self) {
        self.stage.busy.borrow_mut().push(self.number);
        self.shared.until(|| !self.stage.busy.borrow().contains(&self.number)).await;
    }

    fn start(&self, action: Action, object: u32, name: &str) -> usize {
        self.stage.history.borrow_mut().start(self.number, action, object, name)
    }

    /// The value has 16 bytes for each of its `words`.
    pub async fn put(&mut self, object: u32, name: &str, words: usize) {
        let call = self.start(Action::Put { is_whole: false }, object, name);
        let flags = if self.is_batched { flag::QUIET } else { 0 };
        let request = frame(Op::Put, flags, object, name.as_bytes(), &value_of(call, words));
        self.connection.write(&request).await;
        self.stage.history.borrow_mut().calls[call].action = Action::Put { is_whole: true };
        if self.is_batched {
            return self.behind.push(name.into());
        }
        let outcome = self.connection.reply().await.outcome;
        assert!(matches!(outcome, Outcome::Done | Outcome::Replaced));
        self.stage.history.borrow_mut().end(call);
    }

    pub async fn clear(&mut self, object: u32) {
        let call = self.start(Action::Clear, object, "");
        assert_eq!(self.call(&frame(Op::Clear, 0, object, b"", b"")).await.outcome, Outcome::Done);
        self.stage.history.borrow_mut().end(call);
    }

    /// Returns the tuple's name.
    pub async fn get(&mut self, object: u32, pattern: &str) -> String {
        let question = Some((object, pattern.to_owned()));
        let is_repeat = std::mem::replace(&mut self.last_get, question.clone()) == question;
        let reads_ahead =
            self.is_batched && pattern.contains('*') && (is_repeat || self.dealt == question);
        let call = self.start(Action::Get { reads_ahead }, object, pattern);
        let flags = if reads_ahead { flag::AHEAD } else { 0 };
        loop {
            self.shared.pause().await;
            if let Some(reply) = (self.dealt == question).then(|| self.claim()).flatten() {
                self.stage.history.borrow_mut().calls[call].is_claim = true;
                return self.conclude(call, reply).unwrap();
            }
            if reads_ahead {
                self.dealt.clone_from(&question);
            }
            let reply = self.call(&frame(Op::Get, flags, object, pattern.as_bytes(), b"")).await;
            if reply.outcome != Outcome::Dealt {
                return self.conclude(call, reply).unwrap();
            }
        }
    }

    pub async fn try_get(&mut self, object: u32, pattern: &str) -> Option<String> {
        let call = self.start(Action::Get { reads_ahead: false }, object, pattern);
        let reply =
            self.call(&frame(Op::Get, flag::NO_WAIT, object, pattern.as_bytes(), b"")).await;
        self.conclude(call, reply)
    }

    pub async fn read(&mut self, object: u32, pattern: &str, mut flags: u8) -> Option<String> {
        let call = self.start(Action::Read, object, pattern);
        flags |= if self.cache.is_some() { flag::REFER } else { 0 };
        let mut reply = self.call(&frame(Op::Read, flags, object, pattern.as_bytes(), b"")).await;
        if let (Outcome::Reference, Some(cache)) = (reply.outcome, &mut self.cache) {
            let Reply { name, body: version, .. } = reply;
            let body = [&version[..], &control::line(&home())].concat();
            reply = cache.call(&frame(Op::CachedValue, 0, object, &name, &body)).await;
            if reply.outcome == Outcome::Tuple {
                self.stage.cached_reads.update(|count| count + 1);
            } else {
                reply = self.call(&frame(Op::Value, 0, object, &name, &version)).await;
            }
        }
        self.conclude(call, reply)
    }

    async fn call(&mut self, request: &[u8]) -> Reply {
        let reply = self.connection.call(request).await;
        self.behind.clear();
        reply
    }

    fn claim(&mut self) -> Option<Reply> {
        let (mut name, (end, _)) = (Vec::new(), self.connection.ring.as_mut()?);
        let is_wanted = |name: &[u8]| !self.behind.iter().any(|it| it.as_bytes() == name);
        let name_len = end.claim(usize::MAX, &mut name, is_wanted)?;
        self.connection.announce(false);
        Some(Reply { outcome: Outcome::Tuple, body: name.split_off(name_len), name })
    }

    fn conclude(&self, call: usize, Reply { outcome, name, body }: Reply) -> Option<String> {
        let history = &mut *self.stage.history.borrow_mut();
        history.end(call);
        if outcome == Outcome::Miss {
            return None;
        }
        assert_eq!(outcome, Outcome::Tuple, "{}", body.escape_ascii());
        let put = usize::from_le_bytes(*body.first_chunk().unwrap());
        let is_intact = body == value_of(put, body.len() / 16);
        assert!(is_intact && history.calls[put].name.as_bytes() == name, "a tuple is damaged");
        history.calls[call].found = Some(put);
        history.end(put);
        String::from_utf8(name).ok()
    }
}
