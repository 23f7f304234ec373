//! The calls of one thread, made as the library makes them, with its real tracker.

use std::rc::Rc;

use sng_store::{Ask, Fetched, Patience, Room, Value};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::{Enlist, Told, Tracker};
use zerocopy::IntoBytes;

use super::fault::Fault;
use crate::connection::Connection;
use crate::member::Member;
use crate::shared::Shared;
use crate::support::{Reply, frame};

/// A home, and an object there.
pub type Space = (usize, u32);

struct Link {
    connection: Connection,
    told: Told,
    /// Only the master, which has no journal, works on its host's store.
    member: Option<Member>,
}

/// How a thread is started.
#[derive(Clone)]
pub struct Start {
    pub module: u32,
    /// `None` for the master, which has no journal.
    pub attempt: Option<u32>,
    pub host: usize,
    pub padding: usize,
    pub fault: Option<Fault>,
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
        let Start { module, attempt, host, .. } = self.start;
        for home in 0..=home {
            if self.links[home].is_some() {
                continue;
            }
            let mut connection = Connection::open(&self.shared, module, host, home).await;
            let mut member = None;
            if let Some(attempt) = attempt {
                let enlist =
                    Enlist { attempt: attempt.into(), thread: self.number.into(), role: 9.into() };
                let reply = connection.call(&frame(Op::Enlist, 0, 0, b"", enlist.as_bytes())).await;
                self.shared.until(|| reply.outcome == Outcome::Done).await;
                self.number = u32::from_le_bytes(reply.body.try_into().unwrap());
            } else if host == home && self.shared.below(4) > 0 {
                member = Some(Member::join(&self.shared, module, host).await);
            }
            self.links[home] = Some(Link { connection, told: Told::default(), member });
        }
    }

    async fn call(&mut self, home: usize, mut request: Vec<u8>) -> Reply {
        let link = self.links[home].as_mut().unwrap();
        match self.start.attempt.map(|_| self.tracker.tell(&mut link.told)) {
            Some(Ok(stamp)) => request[3] = stamp,
            Some(Err(mark)) => {
                _ = request.splice(..0, frame(Op::Mark, flag::QUIET, 0, b"", mark.as_bytes()))
            }
            None => {}
        }
        let reply = link.connection.call(&request).await;
        // The library would fail the call, and the master would never get its answer.
        self.shared.until(|| reply.outcome != Outcome::Refused).await;
        reply
    }

    pub async fn put(&mut self, space: Space, name: &str, value: u64) {
        let (home, object) = space;
        self.connect(home).await;
        self.tracker.puts(number_of(space), name.as_bytes());
        let body = [&value.to_le_bytes()[..], &vec![0; self.start.padding]].concat();
        if let Some(member) = &mut self.link(home).member {
            let name = name.as_bytes().to_vec();
            let put =
                member.call(move |it| it.put(object, &name, Value::Bytes(&body), Room::Ordinary));
            put.await.unwrap();
        } else {
            self.call(home, frame(Op::Put, 0, object, name.as_bytes(), &body)).await;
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
        if self.start.fault == Some(Fault::EndSilentTasks) {
            self.tracker.puts(number_of(space), b"nothing");
        }
        self.fetch(Op::Get, 0, space, pattern).await.unwrap()
    }

    async fn fetch(&mut self, op: Op, flags: u8, space: Space, pattern: &str) -> Option<u64> {
        let (home, object) = space;
        self.connect(home).await;
        if let Some(member) = &mut self.link(home).member {
            // The master only gets, and always waits.
            let pattern = pattern.as_bytes().to_vec();
            let get = member.call(move |port| {
                assert_eq!(
                    port.fetch(object, &pattern, Ask::GET, Patience::Endless),
                    Ok(Fetched::Found)
                );
                port.found.value().first_chunk().copied().map(u64::from_le_bytes)
            });
            return get.await;
        }
        if op == Op::Get {
            self.tracker.asks(number_of(space), pattern.as_bytes());
        }
        let reply = self.call(home, frame(op, flags, object, pattern.as_bytes(), b"")).await;
        let name = (reply.outcome == Outcome::Tuple).then_some(&reply.name[..]);
        if op == Op::Get {
            self.tracker.got(name, &mut self.links[home].as_mut()?.told);
        }
        name.map(|_| u64::from_le_bytes(*reply.body.first_chunk().unwrap()))
    }
}
