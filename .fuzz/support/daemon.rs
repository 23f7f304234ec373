//! A run's daemon with two spaces, and a pipe from module 0 to module 1.

use std::time::Instant;

use sng_wire::control::{Kind, Links, Object, Setup};
use sng_wire::handshake::{Greeting, Hello, VERSIONS};
use sng_wire::journal::{Journaling, Role};
use tsh_node::connection::{Origin, Peers};
use tsh_node::disk::Disk;
use tsh_node::{Node, Rest};
use zerocopy::{FromBytes, IntoBytes};

use crate::sockets::Sockets;

pub const SECRET: [u8; 32] = [7; 32];

pub fn start() -> Sockets<Node> {
    Sockets::new(node(Links::default(), 100_000), settle)
}

/// The home of a run that recovers. It fails if that refuses what is on the disk.
#[allow(dead_code, reason = "not every target has journals")]
pub fn start_home(disk: impl Disk + 'static, is_durable: bool) -> Result<Sockets<Node>, String> {
    Ok(Sockets::new(home((Links::default(), 100_000), disk, is_durable)?, settle))
}

pub fn home(
    (links, memory_limit): (Links, usize),
    disk: impl Disk + 'static,
    is_durable: bool,
) -> Result<Node, String> {
    let roles = vec![Role::Master, Role::Worker, Role::Stateless];
    let journaling = Some(Journaling { roles, directory: is_durable.then(|| "journal".into()) });
    let setup = Setup { journaling, ..setup(links) };
    Node::with_disk(&setup, memory_limit, Some(Box::new(disk)), Instant::now())
}

pub fn node(links: Links, memory_limit: usize) -> Node {
    Node::new(&setup(links), memory_limit, Instant::now()).unwrap()
}

fn setup(links: Links) -> Setup {
    let kinds = [Kind::Space, Kind::Space, Kind::Pipe { writer: 0, reader: 1 }];
    Setup {
        links,
        processors: 2,
        objects: kinds.map(|kind| Object { name: "it".into(), kind }).into(),
        ..Setup::new(SECRET.into(), 0)
    }
}

/// No module holds a lock, so nothing can keep it awake for long.
fn settle(node: &mut Node, now: Instant, peers: &mut Peers) {
    assert!(
        (0..8).any(|_| node.settle(now, peers) == Rest::Sleep && node.may_sleep(peers)),
        "it spins"
    );
}

/// Connects a module whose number is that of the place.
#[allow(dead_code, reason = "not every target needs it")]
pub fn join(daemon: &mut Sockets<Node>, place: usize) {
    let hello = connect(daemon, place, place as u32);
    daemon.feed(place, hello.as_bytes());
    daemon.take(place, usize::MAX);
}

/// Connects, and returns the right answer to the greeting.
pub fn connect(daemon: &mut Sockets<Node>, place: usize, module: u32) -> Hello {
    daemon.open_from(place, Origin::Local);
    let greeting = Greeting::read_from_bytes(&daemon.take(place, usize::MAX)).unwrap();
    Hello::new(&greeting, &SECRET.into(), module, VERSIONS, [0; 16])
}
