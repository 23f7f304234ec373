//! The calls of one thread, made as the library makes them, with its real tracker.

use std::cell::Cell;
use std::rc::Rc;

use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::{Enlist, Told, Tracker};
use zerocopy::IntoBytes;

use super::Fault;
use crate::connection::{Connection, Reply, Route, frame};
use crate::network::Shared;

/// A home, and an object there.
pub type Space = (usize, u32);

struct Link {
    connection: Connection,
    told: Told,
    is_batched: bool,
    /// Names put since the last answer.
    behind: Vec<String>,
    last_get: Option<(u32, String)>,
    dealt: Option<(u32, String)>,
}

/// How a thread is started.
#[derive(Clone)]
pub struct Start {
    pub module: u32,
    /// `None` for the master, which has no journal.
    pub attempt: Option<u32>,
    pub host: usize,
    pub is_batched: bool,
    pub padding: usize,
    pub fault: Option<Fault>,
    pub claims: Rc<Cell<usize>>,
}

pub struct Thread {
    pub shared: Rc<Shared>,
    pub attempt: u32,
    start: Start,
    links: [Option<Link>; 2],
    number: u32,
    tracker: Tracker,
}

fn number_of((home, object): Space) -> u8 {
    u8::try_from(2 * home + object as usize).unwrap()
}

impl Thread {
    pub fn new(shared: Rc<Shared>, start: Start) -> Self {
        let (links, tracker) = Default::default();
        Self {
            shared,
            attempt: start.attempt.unwrap_or(0),
            start,
            links,
            number: Enlist::NEW,
            tracker,
        }
    }

    fn link(&mut self, home: usize) -> &mut Link {
        self.links[home].as_mut().unwrap()
    }

    /// Home 0 numbers the threads.
    async fn connect(&mut self, home: usize) {
        let Start { module, attempt, host, is_batched, .. } = self.start;
        for home in 0..=home {
            if self.links[home].is_some() {
                continue;
            }
            let has_ring = is_batched || host == home;
            let route =
                if has_ring { Route::Ring { host, is_lazy: is_batched } } else { Route::Socket };
            let mut connection = Connection::open_to(&self.shared, module, route, host, home).await;
            if let Some(attempt) = attempt {
                let enlist =
                    Enlist { attempt: attempt.into(), thread: self.number.into(), role: 9.into() };
                let reply = connection.call(&frame(Op::Enlist, 0, 0, b"", enlist.as_bytes())).await;
                self.shared.until(|| reply.outcome == Outcome::Done).await;
                self.number = u32::from_le_bytes(reply.body.try_into().unwrap());
            }
            let (told, behind, last_get, dealt) = Default::default();
            self.links[home] = Some(Link { connection, told, is_batched, behind, last_get, dealt });
        }
    }

    async fn catch_up_other(&mut self, home: usize) {
        let heeds_claims = self.start.fault != Some(Fault::PutBeforeClaims);
        let is_behind = |it: &Link| !it.behind.is_empty() || heeds_claims && it.told.has_claims();
        if self.links[1 - home].as_ref().is_some_and(is_behind) {
            self.call(1 - home, frame(Op::Sync, 0, 0, b"", b"")).await;
        }
    }

    async fn send(&mut self, home: usize, mut request: Vec<u8>) {
        let link = self.links[home].as_mut().unwrap();
        match self.start.attempt.map(|_| self.tracker.tell(&mut link.told)) {
            Some(Ok(stamp)) => request[3] = stamp,
            Some(Err(mark)) => {
                _ = request.splice(..0, frame(Op::Mark, flag::QUIET, 0, b"", mark.as_bytes()))
            }
            None => {}
        }
        link.connection.write(&request).await;
    }

    async fn call(&mut self, home: usize, request: Vec<u8>) -> Reply {
        self.send(home, request).await;
        let link = self.link(home);
        let reply = link.connection.reply().await;
        link.behind.clear();
        // The library would fail the call, and the master would never get its answer.
        self.shared.until(|| reply.outcome != Outcome::Refused).await;
        reply
    }

    pub async fn put(&mut self, space: Space, name: &str, value: u64) {
        let (home, object) = space;
        self.connect(home).await;
        self.catch_up_other(home).await;
        self.tracker.puts(number_of(space), name.as_bytes());
        let body = [&value.to_le_bytes()[..], &vec![0; self.start.padding]].concat();
        let request = |flags| frame(Op::Put, flags, object, name.as_bytes(), &body);
        if self.link(home).is_batched {
            self.send(home, request(flag::QUIET)).await;
            self.link(home).behind.push(name.into());
        } else {
            self.call(home, request(0)).await;
        }
    }

    pub async fn read(&mut self, space: Space, pattern: &str) -> u64 {
        self.fetch(Op::Read, 0, space, pattern).await.unwrap()
    }

    pub async fn poll(&mut self, space: Space, pattern: &str) -> u64 {
        // A poller would keep a run that hangs from ever coming to rest.
        for _ in 0..20 {
            if let Some(value) = self.fetch(Op::Get, flag::NO_WAIT, space, pattern).await {
                return value;
            }
        }
        self.get(space, pattern).await
    }

    /// Returns the old value.
    pub async fn update(&mut self, space: Space, name: &str, change: impl Fn(u64) -> u64) -> u64 {
        let old = self.get(space, name).await;
        self.put(space, name, change(old)).await;
        old
    }

    pub async fn get(&mut self, space: Space, pattern: &str) -> u64 {
        let ((home, object), question) = (space, Some((space.1, pattern.to_owned())));
        self.connect(home).await;
        if self.start.fault == Some(Fault::EndSilentTasks) {
            self.tracker.puts(number_of(space), b"nothing");
        }
        let link = self.link(home);
        let is_repeat =
            pattern.contains('*') && link.last_get.replace((object, pattern.into())) == question;
        let reads_ahead = link.is_batched && (is_repeat || link.dealt == question);
        loop {
            if self.link(home).dealt == question
                && let Some(value) = self.claim(space, pattern).await
            {
                return value;
            }
            if reads_ahead {
                self.link(home).dealt.clone_from(&question);
            }
            let flags = if reads_ahead { flag::AHEAD } else { 0 };
            if let Some(value) = self.fetch(Op::Get, flags, space, pattern).await {
                return value;
            }
        }
    }

    async fn claim(&mut self, space: Space, pattern: &str) -> Option<u64> {
        if self.start.fault != Some(Fault::ClaimBeforePuts) {
            self.catch_up_other(space.0).await;
        }
        self.shared.pause().await;
        let (link, mut tuple) = (self.links[space.0].as_mut()?, Vec::new());
        let is_wanted = |name: &[u8]| !link.behind.iter().any(|it| it.as_bytes() == name);
        let name_len = link.connection.ring.as_mut()?.0.claim(usize::MAX, &mut tuple, is_wanted)?;
        self.shared.pause().await;
        link.connection.announce(false);
        self.tracker.asks(number_of(space), pattern.as_bytes());
        self.tracker.got(Some(&tuple[..name_len]), self.start.attempt.is_some(), &mut link.told);
        self.start.claims.update(|count| count + usize::from(self.start.attempt.is_some()));
        Some(u64::from_le_bytes(*tuple[name_len..].first_chunk()?))
    }

    async fn fetch(&mut self, op: Op, flags: u8, space: Space, pattern: &str) -> Option<u64> {
        let (home, object) = space;
        self.connect(home).await;
        self.catch_up_other(home).await;
        if op == Op::Get {
            self.tracker.asks(number_of(space), pattern.as_bytes());
        }
        let reply = self.call(home, frame(op, flags, object, pattern.as_bytes(), b"")).await;
        let name = (reply.outcome == Outcome::Tuple).then_some(&reply.name[..]);
        if op == Op::Get && reply.outcome != Outcome::Dealt {
            self.tracker.got(name, false, &mut self.links[home].as_mut()?.told);
        }
        name.map(|_| u64::from_le_bytes(*reply.body.first_chunk().unwrap()))
    }
}
