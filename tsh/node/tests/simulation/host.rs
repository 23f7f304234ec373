//! A real node and its driver. Once asleep it runs only for a socket's event or its own deadline,
//! so a lost wake-up is a hang.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sng_shm::probe::Access;
use sng_wire::control::{ObjectStatus, Setup};
use sng_wire::journal;
use tsh_node::connection::{Destination, Idle, Intent, Origin, Peer, Peers, Service};
use tsh_node::disk::Disk;
use tsh_node::{Node, Rest};

use crate::probing::with_probe;
use crate::shared::{Shared, Socket};
use crate::support::address;

const SOCKET_BYTES: usize = 200_000;

/// What a node is made from.
pub type Plan = (Setup, Option<Box<dyn Disk>>);

pub struct Host {
    pub node: Node,
    shared: Rc<Shared>,
    number: usize,
    peers: Peers,
    pub sockets: Vec<(Peer, Socket)>,
    is_asleep: bool,
    start: Instant,
    /// The time of the run at which it wakes by itself.
    pub alarm: Duration,
}

impl Host {
    /// It calls those with lower numbers.
    pub fn new(shared: Rc<Shared>, (setup, disk): Plan) -> Result<Self, String> {
        let (number, start) = (setup.identity as usize, Instant::now());
        let mut node = Node::with_disk(&setup, shared.cluster.memory_limit, disk, start)?;
        let (mut peers, sockets, alarm) = Default::default();
        let elders = setup.links.neighbours.iter().map(|it| it.identity);
        let elders = elders.filter(|&it| it < setup.identity);
        elders.for_each(|it| node.call(it, address(it), &mut peers));
        Ok(Self { node, shared, number, peers, sockets, is_asleep: false, start, alarm })
    }

    fn now(&self) -> Instant {
        self.start + self.shared.time.get()
    }

    fn set_alarm(&mut self) {
        self.alarm = match self.node.idle(self.now(), &mut self.peers) {
            Idle::WaitUntil(deadline) => deadline - self.start,
            _ => Duration::MAX,
        };
    }

    /// Wakes the node for a call, between whose accesses to the store the modules' calls go on.
    pub fn act<T>(&mut self, call: impl FnOnce(&mut Node, &mut Peers) -> T) -> T {
        let shared = self.shared.clone();
        let (odds, left) = (4 << shared.below(8), Cell::new(0));
        let probe = move |access: Access<'_>| {
            match access {
                Access::Sleep(..) | Access::Pause => panic!("the daemon waits"),
                Access::Wake(word) => shared.threads.wake(word),
                _ if left.get() > 0 || shared.threads.count() == 0 => {}
                _ => {
                    left.set(shared.below(odds));
                    shared.turn(shared.below(shared.threads.count()));
                }
            }
            left.update(|it| it.saturating_sub(1));
            None
        };
        self.is_asleep = false;
        with_probe(probe, || call(&mut self.node, &mut self.peers))
    }

    /// For a run at rest, which it leaves at rest.
    pub fn status(&mut self) -> Vec<ObjectStatus> {
        let (now, objects) = (self.now(), self.node.status(self.now()).objects);
        assert!((0..8).any(|_| {
            self.node.settle(now, &mut self.peers) == Rest::Sleep
                && self.node.may_sleep(&mut self.peers)
        }));
        self.set_alarm();
        objects
    }

    /// The same at any time.
    pub fn glance(&mut self) -> Vec<ObjectStatus> {
        let now = self.now();
        self.act(|node, _| node.status(now).objects)
    }

    /// The bytes that it has yet to send to those who are still there, with or without its links'.
    pub fn output(&mut self, has_links: bool) -> usize {
        let counts =
            |it: &Socket| !it.input.borrow().has_ended && (has_links || it.way.0 == it.way.1);
        let sockets = self.sockets.iter().filter(|it| counts(&it.1));
        sockets.map(|it| self.peers.outbox(it.0).chunks().map(|it| it.len()).sum::<usize>()).sum()
    }

    pub fn journal(&mut self, order: journal::Order) {
        self.act(|node, peers| node.journal(order, peers));
    }

    pub fn end_module(&mut self, module: u32) {
        self.act(|node, _| node.module_ended(module));
    }

    /// Breaks the link that another host has opened.
    pub fn hang_up(&mut self, other: usize) {
        let link = self.sockets.iter().find(|it| it.1.way.0 == other).map(|it| it.0);
        link.into_iter().for_each(|peer| self.close(peer));
    }

    pub fn accept(&mut self, origin: Origin, socket: Socket) {
        let (peer, now) = (self.peers.add(), self.now());
        self.act(|node, peers| node.opened(peer, origin, now, peers));
        self.sockets.push((peer, socket));
    }

    fn close(&mut self, peer: Peer) {
        self.sockets.retain(|(other, _)| *other != peer);
        self.act(|node, peers| {
            node.closed(peer, peers);
            peers.remove(peer);
        });
    }

    pub fn turn(&mut self) -> bool {
        if self.is_asleep && self.shared.time.get() < self.alarm {
            return false;
        }
        let (now, [polls, is_watched]) =
            (self.now(), [2, 200].map(|it| self.shared.below(it) == 0));
        self.is_asleep = self.act(|node, peers| {
            if is_watched {
                node.status(now);
            }
            node.settle(now, peers) == Rest::Sleep && !polls && node.may_sleep(peers)
        });
        self.set_alarm();
        while let Some((peer, dial)) = self.peers.next_changed() {
            if let Some(Destination::Remote(to)) = dial {
                self.sockets.push((peer, self.shared.dial(self.number, to.port().into())));
            }
            match self.sockets.iter().find(|(other, _)| *other == peer) {
                Some((_, socket)) if self.peers.intent(peer) != Intent::Abort => {
                    pass_descriptors(&mut self.peers, peer, socket);
                }
                _ => self.close(peer),
            }
        }
        true
    }

    pub fn send(&mut self, at: usize) -> bool {
        let Some(&(peer, ref socket)) = self.sockets.get(at) else { return false };
        let is_full = socket.output.borrow().bytes.len() > SOCKET_BYTES;
        if is_full || !self.shared.is_open(socket) || socket.input.borrow().has_ended {
            return false;
        }
        pass_descriptors(&mut self.peers, peer, socket);
        let Some(chunk) = self.peers.outbox(peer).chunks().next() else { return false };
        let count = chunk.len().min(self.shared.amount());
        socket.send(&chunk[..count]);
        if self.shared.cluster.is_plain && socket.way.0 != socket.way.1 {
            self.shared.tap.borrow_mut().hear(self.number, socket.way, &chunk[..count]);
        }
        self.act(|node, peers| node.sent(peer, peers.outbox(peer).advance(count), peers));
        true
    }

    pub fn receive(&mut self, at: usize) -> bool {
        let Some(&(peer, ref socket)) = self.sockets.get(at) else { return false };
        if self.peers.is_paused(peer) || !self.shared.is_open(socket) {
            return false;
        }
        let bytes = socket.take(self.shared.amount());
        if bytes.is_empty() {
            let has_ended = socket.input.borrow().has_ended;
            return has_ended.then(|| self.close(peer)).is_some();
        }
        if self.peers.intent(peer) == Intent::Keep {
            self.act(|node, peers| node.received(peer, &bytes, peers));
        }
        true
    }
}

fn pass_descriptors(peers: &mut Peers, peer: Peer, socket: &Socket) {
    for descriptor in peers.take_descriptors(peer) {
        socket.output.borrow_mut().descriptor = Some(descriptor);
        socket.send(&[0]);
    }
}
