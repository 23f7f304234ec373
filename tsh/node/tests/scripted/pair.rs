//! A home and a host that uses it, with a link whose bytes move only when a test says so.

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use sng_wire::control::{Links, Neighbour};
use sng_wire::handshake::{Greeting, Hello, VERSIONS, Welcome};
use tsh_node::connection::{Origin, Peer};
use zerocopy::{FromBytes, IntoBytes};

use crate::disk::{Image, Platter};
use crate::journals::home_with;
use crate::support::{AMPLE_MEMORY, Reply, SECRET, address};
use crate::world::{OTHER_SPACE, SPACE, World, replies};

/// How long a lost link takes to be reported by a home, and by its client.
pub const REPORT_TIME: Duration = Duration::from_millis(200);
pub const HANG_UP_TIME: Duration = Duration::from_secs(1);

pub struct Pair {
    pub home: World,
    pub host: World,
    /// The link's socket at each.
    pub called: Peer,
    pub calling: Peer,
}

/// The host's.
pub fn links() -> Links {
    let (daemons, spaces) = (vec![0], vec![SPACE, OTHER_SPACE]);
    let home = Neighbour { identity: 0, is_client: false, daemons, spaces };
    Links { neighbours: vec![home], ..Links::default() }
}

/// Somebody connects to a home's address.
pub fn answer_call(home: &mut World) -> Peer {
    home.open(Origin::Remote { from: address(1), to: address(0) })
}

impl Pair {
    pub fn new() -> Self {
        Self::with([AMPLE_MEMORY; 2], |_| {})
    }

    /// The home's memory limit comes first.
    pub fn with(limits: [usize; 2], change: impl Fn(&mut Links)) -> Self {
        let mut pair = Self::dial(address(0), limits, change);
        pair.carry();
        pair
    }

    /// The host has dialled this address, and reached the home. Nothing has crossed yet.
    pub fn dial(dialled: SocketAddr, limits: [usize; 2], change: impl Fn(&mut Links)) -> Self {
        let client = Neighbour { identity: 1, is_client: true, ..Neighbour::default() };
        let all = [(0, Links { neighbours: vec![client], ..Links::default() }), (1, links())];
        let [mut home, mut host] = all.map(|(identity, mut links)| {
            change(&mut links);
            match links.are_taped && identity == 0 {
                true => home_with(links, &Rc::new(Platter::new(Image::new(), 0).into())).unwrap(),
                false => World::with_links(identity, links, limits[identity as usize]),
            }
        });
        host.node.call(0, dialled, &mut host.peers);
        let (calling, called) = (host.peers.next_changed().unwrap().0, answer_call(&mut home));
        Self { home, host, called, calling }
    }

    /// What the host has sent since the last look, which is now the test's to deliver.
    pub fn intercept(&mut self) -> Vec<u8> {
        self.host.settle();
        self.host.drain(self.calling, usize::MAX)
    }

    /// Carries bytes until there are no more, and returns how many the home sent.
    pub fn carry(&mut self) -> usize {
        let mut total = 0;
        loop {
            let up = self.intercept();
            if !up.is_empty() {
                self.home.feed(self.called, &up);
            }
            let down = self.home.drain(self.called, 50_000);
            if up.is_empty() && down.is_empty() {
                return total;
            }
            if !down.is_empty() {
                self.host.feed(self.calling, &down);
            }
            total += down.len();
        }
    }

    /// Lets time pass for both, and carries what follows.
    pub fn pass(&mut self, time: Duration) {
        self.home.pass(time);
        self.host.pass(time);
        self.carry();
    }

    /// A connection of a module on the host, through its door to the home.
    pub fn join(&mut self, module: u32) -> Peer {
        let door = self.host.open(Origin::Door(0));
        self.carry();
        let greeting = Greeting::read_from_bytes(&self.host.drain(door, usize::MAX)).unwrap();
        self.send(
            door,
            Hello::new(&greeting, &SECRET.into(), module, VERSIONS, [0; 16]).as_bytes(),
        );
        assert_eq!(self.host.drain(door, usize::MAX).len(), size_of::<Welcome>());
        door
    }

    pub fn send(&mut self, door: Peer, bytes: &[u8]) {
        self.host.feed(door, bytes);
        self.carry();
    }

    pub fn call(&mut self, door: Peer, request: &[u8]) -> Vec<Reply> {
        self.send(door, request);
        replies(&self.host.drain(door, usize::MAX))
    }
}
