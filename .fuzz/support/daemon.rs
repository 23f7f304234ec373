//! A run's daemon with two spaces, and a pipe from module 0 to module 1.

use std::time::Instant;

use sng_wire::control::{Kind, Links, Object, Setup};
use sng_wire::handshake::{Greeting, Hello, VERSIONS};
use tsh_node::connection::{Origin, Peers};
use tsh_node::{Node, Rest};
use zerocopy::FromBytes;

use crate::sockets::Sockets;

pub const SECRET: [u8; 32] = [7; 32];

pub fn start() -> Sockets<Node> {
    Sockets::new(node(Links::default(), 100_000), settle)
}

pub fn node(links: Links, memory_limit: usize) -> Node {
    let kinds = [Kind::Space, Kind::Space, Kind::Pipe { writer: 0, reader: 1 }];
    let setup = Setup {
        links,
        processors: 2,
        objects: kinds.map(|kind| Object { name: "it".into(), kind }).into(),
        ..Setup::new(SECRET.into(), 0)
    };
    Node::new(&setup, memory_limit, Instant::now()).unwrap()
}

/// No module holds a lock, so nothing can keep it awake for long.
fn settle(node: &mut Node, now: Instant, peers: &mut Peers) {
    assert!(
        (0..8).any(|_| node.settle(now, peers) == Rest::Sleep && node.may_sleep(peers)),
        "it spins"
    );
}

/// Connects, and returns the right answer to the greeting.
pub fn connect(daemon: &mut Sockets<Node>, place: usize, module: u32) -> Hello {
    daemon.open_from(place, Origin::Local);
    let greeting = Greeting::read_from_bytes(&daemon.take(place, usize::MAX)).unwrap();
    Hello::new(&greeting, &SECRET.into(), module, VERSIONS, [0; 16])
}
