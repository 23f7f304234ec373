//! A host's copies of the large values of another home.

use sng_store::Loan;
use sng_wire::control;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::net::{Address, Endpoint};
use sng_wire::request::Request;
use tsh_node::connection::{Origin, Peer, Service};
use zerocopy::FromBytes;

use crate::support::{Reply, bytes_of, frame};
use crate::world::{SPACE, World, put, replies};

const LIMIT: usize = 1 << 20;
const VALUE: &[u8] = &[7; LIMIT / 5];

/// A home with the tuple `B`, and a host whose module has been sent a reference to that.
struct Hosts {
    home: World,
    branch: World,
    /// The body of a request for it.
    reference: Vec<u8>,
}

impl Hosts {
    fn new() -> Self {
        let mut home = World::new();
        let (peer, read) = (home.join(0), frame(Op::Read, flag::REFER, SPACE, b"B", b""));
        let reply = home.call(peer, &[put("B", VALUE), read].concat()).remove(1);
        assert_eq!(reply.outcome, Outcome::Reference);
        let endpoint = Endpoint { identity: 0, address: Address::Tcp(([127, 0, 0, 1], 1).into()) };
        let reference = [reply.body, control::line(&endpoint)].concat();
        Self { home, branch: World::with_memory(LIMIT), reference }
    }

    /// With a member's number, a loan is welcome.
    fn ask(&mut self, member: Option<u32>) -> Peer {
        let (peer, (flags, tag)) =
            (self.branch.join(1), member.map_or((0, 0), |it| (flag::MAP, it)));
        let (name, body) = (b"B", &self.reference);
        let request = Request { flags, tag, name, body, ..Request::new(Op::CachedValue, SPACE) };
        self.branch.feed(peer, &bytes_of(request));
        peer
    }

    fn dialled(&mut self) -> Option<Peer> {
        std::iter::from_fn(|| self.branch.peers.next_changed()).find_map(|it| it.1.and(Some(it.0)))
    }

    /// Carries the link's bytes until there are no more, and returns how many the home sent.
    fn carry(&mut self) -> usize {
        let (near, far, mut total) = (self.dialled().unwrap(), self.home.peers.add(), 0);
        self.home.node.opened(far, Origin::Local, self.home.now, &mut self.home.peers);
        while let bytes @ [_, ..] = &self.home.drain(far, 50_000)[..] {
            total += bytes.len();
            self.branch.feed(near, bytes);
            self.home.feed(far, &self.branch.drain(near, usize::MAX));
        }
        total
    }

    fn reply(&mut self, peer: Peer) -> Reply {
        replies(&self.branch.drain(peer, usize::MAX)).remove(0)
    }
}

#[test]
fn a_value_crosses_once_and_is_lent_to_members() {
    let mut hosts = Hosts::new();
    let store = hosts.branch.member(1).store();
    let early = [Some(store.member()), None].map(|member| hosts.ask(member));
    assert!((VALUE.len()..VALUE.len() + 100).contains(&hosts.carry()));
    let late = [Some(store.member()), Some(store.member() + 1)].map(|member| hosts.ask(member));
    for [borrower, copier] in [early, late] {
        let Reply { outcome, body, .. } = hosts.reply(borrower);
        assert_eq!(outcome, Outcome::Loan);
        let loan = Loan::accept(&store, FromBytes::read_from_bytes(&body).unwrap()).unwrap();
        assert!(*loan == *VALUE && hosts.reply(copier).body == VALUE);
    }
    assert_eq!(hosts.branch.node.own_memory(), VALUE.len());
    assert_eq!(hosts.home.node.status(hosts.home.now).joined, [0]);
}

#[test]
fn a_copy_gives_way_to_the_hosts_own_tuple() {
    let mut hosts = Hosts::new();
    let reader = hosts.ask(None);
    hosts.carry();
    assert!(hosts.reply(reader).body == VALUE);
    let own = put("own", &vec![0; LIMIT / 4 * 3]);
    assert_eq!(hosts.branch.outcomes(reader, &own), [Outcome::Done]);
    assert_eq!(hosts.branch.node.own_memory(), 0);
}

#[test]
fn a_lost_link_refuses_its_readers() {
    let mut hosts = Hosts::new();
    let (reader, gone) = (hosts.ask(None), hosts.ask(None));
    let link = hosts.dialled().unwrap();
    hosts.branch.close(gone);
    hosts.branch.close(link);
    hosts.branch.assert_refused(reader, b"", "the link to the home is lost");
}
