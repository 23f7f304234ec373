//! A run's daemon with two spaces, and a pipe from module 0 to module 1.

use std::time::Instant;

use sng_wire::control::{Kind, Object, Setup};
use sng_wire::handshake::{Greeting, Hello, VERSIONS};
use tsh_node::connection::Peers;
use tsh_node::{Node, Rest};
use zerocopy::FromBytes;

use crate::sockets::Sockets;

pub const SECRET: [u8; 32] = [7; 32];

pub fn start() -> Sockets<Node> {
    let kinds = [Kind::Space, Kind::Space, Kind::Pipe { writer: 0, reader: 1 }];
    let setup = Setup {
        copies: Vec::new(),
        secret: SECRET.into(),
        identity: 0,
        tcp: None,
        io: None,
        memory_limit: None,
        processors: 2,
        objects: kinds.map(|kind| Object { name: "it".into(), kind }).into(),
    };
    let node = Node::new(&setup, 100_000, Instant::now()).unwrap();
    Sockets::new(node, settle)
}

/// No module holds a lock, so nothing can keep it awake for long.
fn settle(node: &mut Node, peers: &mut Peers) {
    assert!((0..8).any(|_| node.settle(peers) == Rest::Sleep && node.may_sleep()), "it spins");
}

/// Connects, and returns the right answer to the greeting.
pub fn connect(daemon: &mut Sockets<Node>, place: usize, module: u32) -> Hello {
    daemon.open(place);
    let greeting = Greeting::read_from_bytes(&daemon.take(place, usize::MAX)).unwrap();
    Hello::new(&greeting, &SECRET.into(), module, VERSIONS, [0; 16])
}
