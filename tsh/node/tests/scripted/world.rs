//! A node with a driver that sleeps whenever it may, so that a lost wake-up is a missing reply.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use sng_shm::Region;
use sng_store::limits::LAYOUT;
use sng_store::{Ask, Fetched, Patience, Port, Process, Result, Room, Store, Value};
use sng_wire::control::{Kind, Links, ObjectStatus, Setup, Wait};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::handshake::{Greeting, Hello, VERSIONS, Versions, Welcome};
use tsh_node::connection::{Intent, Origin, Peer, Peers, Service};
use tsh_node::disk::Disk;
use tsh_node::{Node, Rest};
use zerocopy::{FromBytes, IntoBytes};

use crate::support::{self, AMPLE_MEMORY, Reply, SECRET, frame, next_reply};

pub const SPACE: u32 = 0;
pub const PIPE: u32 = 1;
pub const OTHER_SPACE: u32 = 2;
pub const WRITER: u32 = 1;
pub const READER: u32 = 2;

pub fn put(name: &str, value: &[u8]) -> Vec<u8> {
    frame(Op::Put, 0, SPACE, name.as_bytes(), value)
}

pub fn get(pattern: &str) -> Vec<u8> {
    frame(Op::Get, 0, SPACE, pattern.as_bytes(), b"")
}

pub fn try_get(pattern: &str) -> Vec<u8> {
    frame(Op::Get, flag::NO_WAIT, SPACE, pattern.as_bytes(), b"")
}

pub fn attach() -> Vec<u8> {
    frame(Op::Attach, 0, 0, b"", &LAYOUT.to_le_bytes())
}

/// The whole replies at the start of `bytes`.
pub fn replies(mut bytes: &[u8]) -> Vec<Reply> {
    std::iter::from_fn(|| next_reply(&mut bytes)).collect()
}

struct Bell(Arc<AtomicBool>);

impl Process for Bell {
    fn ring(&self) {
        self.0.store(true, Relaxed);
    }
}

/// A process that has joined the store.
pub struct Member {
    pub peer: Peer,
    pub port: Box<Port>,
    pub region: Arc<Region>,
}

impl Member {
    pub fn store(&self) -> Arc<Store> {
        self.port.store().clone()
    }

    pub fn put(&mut self, name: &str, value: &[u8]) -> Result<bool> {
        self.port.put(SPACE, name.as_bytes(), Value::Bytes(value), Room::Ordinary)
    }

    /// Takes the oldest item if there is one, and returns its name.
    pub fn take(&mut self, object: u32) -> Option<String> {
        let fetched = self.port.fetch(object, b"*", Ask::GET, Patience::None).unwrap();
        self.port.found.loan = None;
        (fetched == Fetched::Found).then(|| String::from_utf8_lossy(self.port.found.name()).into())
    }
}

pub struct World {
    pub node: Node,
    pub peers: Peers,
    pub now: Instant,
    /// How the last settling ended.
    pub rest: Rest,
    /// That of every member.
    bell: Arc<AtomicBool>,
}

impl World {
    pub fn new() -> Self {
        Self::with_memory(AMPLE_MEMORY)
    }

    pub fn with_memory(limit: usize) -> Self {
        Self::with_links(0, Links::default(), limit)
    }

    pub fn with_links(identity: u32, links: Links, limit: usize) -> Self {
        Self::with_disk(Setup { links, ..Self::setup(identity) }, limit, None).unwrap()
    }

    pub fn setup(identity: u32) -> Setup {
        let pipe = Kind::Pipe { writer: WRITER, reader: READER };
        let objects = [("tasks", Kind::Space), ("flow", pipe), ("other", Kind::Space)];
        support::setup(identity, &objects)
    }

    pub fn with_disk(
        setup: Setup,
        limit: usize,
        disk: Option<Box<dyn Disk>>,
    ) -> std::result::Result<Self, String> {
        let (now, (peers, bell)) = (Instant::now(), Default::default());
        let node = Node::with_disk(&setup, limit, disk, now)?;
        Ok(Self { node, peers, now, rest: Rest::Sleep, bell })
    }

    pub fn settle(&mut self) {
        let sleeps = (0..8).any(|_| {
            self.rest = self.node.settle(self.now, &mut self.peers);
            self.node.may_sleep(&mut self.peers)
        });
        assert!(sleeps, "the node spins");
    }

    /// Lets time pass while the node does not run, and then wakes it.
    pub fn pass(&mut self, time: Duration) {
        self.now += time;
        self.settle();
        self.node.idle(self.now, &mut self.peers);
    }

    pub fn has_aborted(&self, peer: Peer) -> bool {
        self.peers.intent(peer) == Intent::Abort
    }

    /// Wakes the node for a member's bell.
    #[track_caller]
    pub fn hear_bell(&mut self) {
        assert!(self.has_rung(), "no member has rung");
        self.settle();
    }

    pub fn has_rung(&self) -> bool {
        self.bell.swap(false, Relaxed)
    }

    pub fn open(&mut self, origin: Origin) -> Peer {
        let peer = self.peers.add();
        self.node.opened(peer, origin, self.now, &mut self.peers);
        peer
    }

    pub fn accept(&mut self, origin: Origin) -> (Peer, Greeting) {
        let peer = self.open(origin);
        (peer, Greeting::read_from_bytes(&self.drain(peer, usize::MAX)).unwrap())
    }

    pub fn hello(&mut self, secret: [u8; 32], module: u32, versions: Versions) -> Peer {
        let (peer, greeting) = self.accept(Origin::Local);
        let hello = Hello::new(&greeting, &secret.into(), module, versions, [0; 16]);
        self.feed(peer, hello.as_bytes());
        peer
    }

    pub fn join(&mut self, module: u32) -> Peer {
        let peer = self.hello(SECRET, module, VERSIONS);
        assert_eq!(self.drain(peer, usize::MAX).len(), size_of::<Welcome>());
        peer
    }

    pub fn member(&mut self, module: u32) -> Member {
        let peer = self.join(module);
        self.feed(peer, &attach());
        let descriptor = self.peers.take_descriptors(peer).pop().unwrap();
        let region = Arc::new(Region::open(descriptor.as_fd()).unwrap());
        let number = u32::from_le_bytes(self.drain(peer, usize::MAX).try_into().unwrap());
        let store = Store::join(region.clone(), number, Box::new(Bell(self.bell.clone()))).unwrap();
        Member { peer, port: Port::new(store, module), region }
    }

    pub fn feed(&mut self, peer: Peer, bytes: &[u8]) {
        self.node.received(peer, bytes, &mut self.peers);
        self.settle();
    }

    /// Sends at most `limit` bytes of the outbox.
    pub fn drain(&mut self, peer: Peer, limit: usize) -> Vec<u8> {
        let outbox = self.peers.outbox(peer);
        let mut bytes = outbox.chunks().map(|chunk| &chunk[..]).collect::<Vec<_>>().concat();
        bytes.truncate(limit);
        if !bytes.is_empty() {
            let total = outbox.advance(bytes.len());
            self.node.sent(peer, total, &mut self.peers);
            self.settle();
        }
        bytes
    }

    /// What it has been sent by now. Unless there is something, the node is not woken.
    pub fn answers(&mut self, peer: Peer) -> Vec<Outcome> {
        replies(&self.drain(peer, usize::MAX)).into_iter().map(|it| it.outcome).collect()
    }

    pub fn call(&mut self, peer: Peer, request: &[u8]) -> Vec<Reply> {
        self.feed(peer, request);
        replies(&self.drain(peer, usize::MAX))
    }

    pub fn outcomes(&mut self, peer: Peer, request: &[u8]) -> Vec<Outcome> {
        self.feed(peer, request);
        self.answers(peer)
    }

    #[track_caller]
    pub fn assert_refused(&mut self, peer: Peer, request: &[u8], words: &str) {
        let [Reply { outcome: Outcome::Refused, body, .. }] = &self.call(peer, request)[..] else {
            panic!("not refused")
        };
        assert!(str::from_utf8(body).unwrap().contains(words), "{}", body.escape_ascii());
    }

    /// Takes all that the space holds, and returns the names.
    pub fn empty_space(&mut self) -> Vec<String> {
        let peer = self.join(9);
        let next = || self.call(peer, &try_get("*")).pop().filter(|it| it.outcome != Outcome::Miss);
        std::iter::from_fn(next).map(|it| String::from_utf8(it.name).unwrap()).collect()
    }

    pub fn status(&mut self, object: u32) -> ObjectStatus {
        self.node.status(self.now).objects.remove(object as usize)
    }

    pub fn waits(&mut self, object: u32) -> Vec<Wait> {
        self.status(object).waiting.into_iter().map(|it| it.wait).collect()
    }

    pub fn end_module(&mut self, module: u32) {
        self.node.module_ended(module);
        self.settle();
    }

    pub fn close(&mut self, peer: Peer) {
        self.node.closed(peer, &mut self.peers);
        self.peers.remove(peer);
        self.settle();
    }
}
