//! Real nodes on made-up sockets and a made-up clock, with a seeded choice of what moves next.
//!
//! A node that has gone to sleep runs again only for a socket's event, so a lost wake-up is a hang.

use std::cell::{Cell, RefCell};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use sng_wire::control::{Kind, Object, Setup};
use sng_wire::journal;
use sng_wire::net::{Address, Endpoint};
use tsh_node::link::{Intent, Origin, Peer, Peers, Service};
use tsh_node::{Activity, Node, Rest};

pub const SECRET: [u8; 32] = [7; 32];

/// The host that holds the objects. The next has two spaces more, and the last only relays.
pub const HOME: usize = 0;
pub const HOSTS: usize = 3;

/// The objects are two spaces, then a pipe that leads from this module to itself.
pub const PIPE_OWNER: u32 = 1000;

/// More than any program needs to come to rest.
const STEPS: usize = 5_000_000;

const SOCKET_BYTES: usize = 200_000;

pub fn home() -> Endpoint {
    endpoint(HOME)
}

/// A host's number is its port.
pub fn endpoint(host: usize) -> Endpoint {
    let address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), host.try_into().unwrap());
    Endpoint { identity: host.try_into().unwrap(), address: Address::Tcp(address) }
}

/// One direction of a connection.
#[derive(Default)]
pub struct Flow {
    pub bytes: Vec<u8>,
    pub descriptor: Option<OwnedFd>,
    pub has_ended: bool,
}

pub struct Socket {
    pub input: Rc<RefCell<Flow>>,
    pub output: Rc<RefCell<Flow>>,
    /// The hosts that it leads from and to.
    way: (usize, usize),
}

impl Socket {
    fn pair(way: (usize, usize)) -> (Self, Self) {
        let [input, output]: [Rc<RefCell<Flow>>; 2] = Default::default();
        (Self { input: output.clone(), output: input.clone(), way }, Self { input, output, way })
    }

    pub fn take(&self, limit: usize) -> Vec<u8> {
        let bytes = &mut self.input.borrow_mut().bytes;
        let taken = bytes[..limit.min(bytes.len())].to_vec();
        bytes.drain(..taken.len());
        taken
    }

    pub fn send(&self, bytes: &[u8]) {
        self.output.borrow_mut().bytes.extend_from_slice(bytes);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.output.borrow_mut().has_ended = true;
    }
}

/// What programs share with the network.
pub struct Shared {
    pub random: RefCell<fastrand::Rng>,
    /// Connections that their hosts have yet to accept.
    arriving: RefCell<Vec<(usize, Origin, Socket)>>,
    has_moved: Cell<bool>,
    /// A host, and a bit for each home to and from which its bytes are held up.
    pub cut_off: Cell<Option<(usize, usize)>>,
    /// A client that is dropped then blocks for good, where it would fail the test.
    pub may_drop_clients: Cell<bool>,
}

impl Shared {
    pub fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().usize(..bound)
    }

    /// How many bytes to move at once: often all, and sometimes one.
    pub fn amount(&self) -> usize {
        1 << self.below(24)
    }

    fn is_open(&self, &Socket { way: (from, to), .. }: &Socket) -> bool {
        self.cut_off.get().is_none_or(|(host, homes)| host != from || homes >> to & 1 == 0)
    }

    /// False if no host was cut off.
    pub fn heal(&self) -> bool {
        self.cut_off.take().is_some()
    }

    pub fn connect(&self, from: usize, host: usize, is_local: bool) -> Socket {
        let (ours, theirs) = Socket::pair((from, host));
        let origin =
            if is_local { Origin::Local } else { Origin::Remote(Ipv4Addr::LOCALHOST.into()) };
        self.arriving.borrow_mut().push((host, origin, theirs));
        ours
    }

    /// Lets others run.
    pub async fn pause(&self) {
        self.has_moved.set(true);
        let mut is_first = true;
        self.until(|| !std::mem::take(&mut is_first)).await;
    }

    /// Blocks.
    pub async fn until(&self, mut condition: impl FnMut() -> bool) {
        std::future::poll_fn(|_| if condition() { Poll::Ready(()) } else { Poll::Pending }).await;
        self.has_moved.set(true);
    }
}

pub struct Host {
    pub node: Node,
    number: usize,
    peers: Peers,
    sockets: Vec<(Peer, Socket)>,
    is_asleep: bool,
}

impl Host {
    pub fn drain(&mut self, module: u32) {
        self.node.drain(module);
        self.is_asleep = false;
    }

    pub fn journal(&mut self, order: &journal::Order) {
        self.node.journal(order, &mut self.peers);
        self.is_asleep = false;
    }

    fn close(&mut self, peer: Peer) {
        self.sockets.retain(|(other, _)| *other != peer);
        self.node.closed(peer, &mut self.peers);
        self.peers.remove(peer);
        self.is_asleep = false;
    }

    fn turn(&mut self, shared: &Shared, now: &mut Instant) -> bool {
        if self.is_asleep {
            return false;
        }
        if self.node.poll(*now, 0, &mut self.peers) == Activity::None && shared.below(2) == 0 {
            match self.node.rest(&mut self.peers) {
                Rest::NotYet => {}
                Rest::Nap => *now += Duration::from_micros(5),
                Rest::Sleep => self.is_asleep = true,
            }
        }
        while let Some((peer, dial)) = self.peers.next_changed() {
            if let Some(to) = dial.map(|to| to.port().into()).filter(|&to| to < HOSTS) {
                self.sockets.push((peer, shared.connect(self.number, to, false)));
            }
            match self.sockets.iter().find(|(other, _)| *other == peer) {
                Some((_, socket)) if self.peers.intent(peer) != Intent::Abort => {
                    for descriptor in self.peers.take_descriptors(peer) {
                        socket.output.borrow_mut().descriptor = Some(descriptor);
                        socket.send(&[0]);
                    }
                }
                _ => self.close(peer),
            }
        }
        true
    }

    fn send(&mut self, at: usize, shared: &Shared) -> bool {
        let Some(&(peer, ref socket)) = self.sockets.get(at) else { return false };
        let outbox = self.peers.outbox(peer);
        let is_full = socket.output.borrow().bytes.len() > SOCKET_BYTES;
        if is_full || !shared.is_open(socket) || socket.input.borrow().has_ended {
            return false;
        }
        let Some(chunk) = outbox.chunks().next() else { return false };
        let count = chunk.len().min(shared.amount());
        socket.send(&chunk[..count]);
        self.node.sent(peer, outbox.advance(count), &mut self.peers);
        true
    }

    fn receive(&mut self, at: usize, shared: &Shared) -> bool {
        let Some(&(peer, ref socket)) = self.sockets.get(at) else { return false };
        if self.peers.is_paused(peer) || !shared.is_open(socket) {
            return false;
        }
        let bytes = socket.take(shared.amount());
        if bytes.is_empty() {
            let has_ended = socket.input.borrow().has_ended;
            return has_ended.then(|| self.close(peer)).is_some();
        }
        if self.peers.intent(peer) == Intent::Keep {
            self.node.received(peer, &bytes, &mut self.peers);
        }
        self.is_asleep = false;
        true
    }
}

pub type Program = Pin<Box<dyn Future<Output = ()>>>;

pub struct Network {
    pub shared: Rc<Shared>,
    pub hosts: Vec<Host>,
    /// `None` once it has ended. Dropping one kills it.
    pub programs: Vec<Option<Program>>,
    now: Instant,
    /// One round in this many lasts long enough for rings to be parked and windows to shrink.
    pub lull: usize,
}

impl Network {
    pub fn new(seed: u64, processors: usize, memory_limit: usize) -> Self {
        let now = Instant::now();
        let host = |identity: usize| {
            let pipe = Kind::Pipe { writer: PIPE_OWNER, reader: PIPE_OWNER };
            let mut kinds = vec![Kind::Space, Kind::Space, pipe];
            kinds.truncate([3, 2, 0][identity]);
            let setup = Setup {
                copies: Vec::new(),
                secret: SECRET.into(),
                identity: identity.try_into().unwrap(),
                tcp: None,
                io: None,
                memory_limit: None,
                processors,
                objects: kinds.into_iter().map(|kind| Object { name: "it".into(), kind }).collect(),
            };
            let node = Node::new(&setup, memory_limit, now).unwrap();
            Host {
                node,
                number: identity,
                peers: Peers::default(),
                sockets: Vec::new(),
                is_asleep: true,
            }
        };
        let (random, arriving, has_moved) =
            (fastrand::Rng::with_seed(seed).into(), RefCell::default(), Cell::default());
        let (cut_off, may_drop_clients) = Default::default();
        let shared = Rc::new(Shared { random, arriving, has_moved, cut_off, may_drop_clients });
        Self { shared, hosts: (0..HOSTS).map(host).collect(), programs: Vec::new(), now, lull: 100 }
    }

    pub fn spawn(&mut self, program: impl Future<Output = ()> + 'static) {
        self.programs.push(Some(Box::pin(program)));
    }

    /// Runs until nothing can move, and calls `watch` after each move.
    pub fn run(&mut self, mut watch: impl FnMut(&mut Self)) {
        // Each round favours some actors and starves others, which makes for long delays.
        let (mut steps, mut frozen) = (0, None);
        while steps < STEPS {
            // Now and then a whole daemon loses its processor for long.
            if self.shared.below(if frozen.is_some() { 150 } else { 50 }) == 0 {
                frozen = frozen.xor(Some(self.shared.below(HOSTS)));
            }
            let mut actors = self.actors(frozen);
            self.shared.random.borrow_mut().shuffle(&mut actors);
            let (mut has_moved, mut eager) = (false, Vec::new());
            for actor in actors {
                if self.step(actor) {
                    has_moved = true;
                    watch(self);
                }
                if self.shared.below(4) > 0 && matches!(actor, Actor::Program(_) | Actor::Turn(_))
                    || self.shared.below(2) > 0
                {
                    eager.push(actor);
                }
            }
            if !has_moved && frozen.take().is_none() {
                return;
            }
            for _ in 0..eager.len() * self.shared.below(12) {
                if self.step(eager[self.shared.below(eager.len())]) {
                    steps += 1;
                    watch(self);
                }
            }
            steps += 1;
            self.now +=
                Duration::from_micros(if self.shared.below(self.lull) == 0 { 6000 } else { 2 });
        }
        panic!("the run never comes to rest");
    }

    fn actors(&self, frozen: Option<usize>) -> Vec<Actor> {
        let mut actors: Vec<_> = (0..self.programs.len()).map(Actor::Program).collect();
        for (number, host) in self.hosts.iter().enumerate().filter(|it| Some(it.0) != frozen) {
            actors.push(Actor::Turn(number));
            for at in 0..host.sockets.len() {
                actors.extend([Actor::Send(number, at), Actor::Receive(number, at)]);
            }
        }
        actors.push(Actor::Accept);
        actors
    }

    fn step(&mut self, actor: Actor) -> bool {
        let shared = &self.shared;
        match actor {
            Actor::Program(number) => {
                let context = &mut Context::from_waker(Waker::noop());
                self.programs[number].take_if(|it| it.as_mut().poll(context).is_ready()).is_some()
                    | shared.has_moved.take()
            }
            Actor::Turn(host) => self.hosts[host].turn(shared, &mut self.now),
            Actor::Send(host, at) => self.hosts[host].send(at, shared),
            Actor::Receive(host, at) => self.hosts[host].receive(at, shared),
            Actor::Accept => {
                let Some((host, origin, socket)) = shared.arriving.borrow_mut().pop() else {
                    return false;
                };
                let Host { node, peers, sockets, is_asleep, .. } = &mut self.hosts[host];
                let peer = peers.add();
                node.opened(peer, origin, self.now, peers);
                sockets.push((peer, socket));
                *is_asleep = false;
                true
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Actor {
    Program(usize),
    Turn(usize),
    Send(usize, usize),
    Receive(usize, usize),
    Accept,
}
