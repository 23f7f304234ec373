//! The objects that a daemon holds, with their counts.

use sng_wire::control::{self, Kind, ObjectStatus, Wait, Waiting};

use super::clients::Clients;
use super::refused::Refused;
use super::timing::Timing;
use crate::limits::NAMES_REPORTED;
use crate::link::Peers;
use crate::pipe::{Event, Pipe};
use crate::space::{Asker, Space, Tuple};

pub(super) enum Held {
    Space(Box<Space>),
    Pipe(Box<Pipe>),
}

#[derive(Default)]
pub(super) struct Counts {
    puts: u64,
    takes: u64,
    reads: u64,
    bytes_in: u64,
    bytes_out: u64,
    pub(super) timing: Timing,
}

impl Counts {
    /// Returns the put's number.
    #[inline]
    pub(super) fn put(&mut self, bytes: usize) -> u64 {
        self.puts += 1;
        self.bytes_in += bytes as u64;
        self.puts
    }

    #[inline]
    pub(super) fn answer(&mut self, asker: &Asker, bytes: usize) {
        if asker.accepts(bytes) {
            self.deliver(asker.takes, bytes);
        }
    }

    #[inline]
    pub(super) fn deliver(&mut self, takes: bool, bytes: usize) {
        *(if takes { &mut self.takes } else { &mut self.reads }) += 1;
        self.bytes_out += bytes as u64;
    }
}

pub(super) struct Object {
    pub(super) name: String,
    pub(super) held: Held,
    pub(super) counts: Counts,
    pub(super) refused: Refused,
    pub(super) is_stirred: bool,
}

/// What a space calls to hand a tuple to an asker that was waiting.
#[inline]
pub(super) fn hand_over<'a>(
    object: usize,
    counts: &'a mut Counts,
    clients: &'a mut Clients,
    peers: &'a mut Peers,
) -> impl FnMut(Asker, Tuple) + 'a {
    move |asker, tuple| {
        counts.answer(&asker, tuple.value().len());
        if asker.removes(tuple.value().len()) {
            counts.timing.wakes(asker.peer, clients);
        }
        let client = clients.get(asker.peer);
        client.waiting -= 1;
        client.hold.end(asker.peer, peers);
        clients.send_tuple(asker, object, tuple, peers);
    }
}

impl Object {
    pub(super) fn new(object: &control::Object, is_timed: bool) -> Result<Self, String> {
        let held = match object.kind {
            Kind::Space => Held::Space(Box::default()),
            Kind::Pipe { writer, reader } => Held::Pipe(Pipe::new(writer, reader).into()),
            Kind::File { .. } => return Err(format!("tsh cannot hold the file {:?}", object.name)),
        };
        let counts = Counts { timing: Timing::new(is_timed), ..Counts::default() };
        Ok(Self {
            name: object.name.clone(),
            held,
            counts,
            refused: Refused::default(),
            is_stirred: false,
        })
    }

    /// The memory that its contents take.
    #[inline]
    pub(super) fn cost(&self) -> usize {
        match &self.held {
            Held::Space(space) => space.cost(),
            Held::Pipe(pipe) => pipe.cost(),
        }
    }

    /// Answers the requests that a pipe's new state allows.
    pub(super) fn settle(&mut self, clients: &mut Clients, peers: &mut Peers) {
        if let Held::Pipe(pipe) = &mut self.held {
            let mut batch = 0;
            pipe.settle(|caller, event| {
                if let Event::Message { message, more, is_taken: true } = &event {
                    self.counts.deliver(true, message.len());
                    batch += 1;
                    if !more {
                        self.counts.timing.gets_messages(caller.peer, batch, clients);
                        batch = 0;
                    }
                }
                clients.send_pipe_event(caller, &event, &self.name, peers);
            });
        }
    }

    /// Takes back tuples that never reached their getter.
    pub(super) fn restore(
        &mut self,
        index: usize,
        tuples: Vec<Tuple>,
        clients: &mut Clients,
        peers: &mut Peers,
    ) {
        if let Held::Space(space) = &mut self.held {
            self.counts.takes -= tuples.len() as u64;
            self.counts.bytes_out -= tuples.iter().map(|it| it.value().len() as u64).sum::<u64>();
            space.restore(tuples, hand_over(index, &mut self.counts, clients, peers));
        }
    }

    pub(super) fn status(&self, clients: &Clients) -> ObjectStatus {
        let (items, bytes, waiting) = match &self.held {
            Held::Space(space) => {
                let waiting = space.waiters().map(|(pattern, asker)| {
                    let pattern = String::from_utf8_lossy(pattern).into_owned();
                    let wait = if asker.takes { Wait::Get(pattern) } else { Wait::Read(pattern) };
                    Waiting { module: clients.module(asker.peer), wait }
                });
                (space.len(), space.value_bytes(), waiting.collect())
            }
            Held::Pipe(pipe) => {
                let waiting = [
                    vec![Waiting { module: pipe.writer, wait: Wait::Room }; pipe.waiting_senders()],
                    vec![
                        Waiting { module: pipe.reader, wait: Wait::Message };
                        pipe.waiting_receivers()
                    ],
                ];
                (pipe.len(), pipe.message_bytes(), waiting.concat())
            }
        };
        let Counts { puts, takes, reads, bytes_in, bytes_out, .. } = self.counts;
        ObjectStatus {
            items: items as u64,
            bytes: bytes as u64,
            puts,
            takes,
            reads,
            bytes_in,
            bytes_out,
            waiting,
            names: Vec::new(),
        }
    }

    pub(super) fn oldest_names(&self) -> Vec<String> {
        let Held::Space(space) = &self.held else { return Vec::new() };
        space
            .names()
            .take(NAMES_REPORTED)
            .map(|name| String::from_utf8_lossy(name).into())
            .collect()
    }
}
