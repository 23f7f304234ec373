//! A host's copies of the large values of another home.

use sng_store::Loan;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::Request;
use tsh_node::connection::Peer;
use zerocopy::FromBytes;

use crate::pair::{HANG_UP_TIME, Pair};
use crate::support::{AMPLE_MEMORY, Reply, bytes_of, frame};
use crate::world::{SPACE, put, replies};

const LIMIT: usize = 1 << 20;
const VALUE: &[u8] = &[7; LIMIT / 5];

/// A home with the tuple `B`, and a host whose module has been sent a reference to that.
struct Hosts {
    pair: Pair,
    /// The body of a request for it.
    reference: Vec<u8>,
}

impl Hosts {
    fn new() -> Self {
        let mut pair = Pair::with([AMPLE_MEMORY, LIMIT], |_| {});
        let home = &mut pair.home;
        let (peer, read) = (home.join(0), frame(Op::Read, flag::REFER, SPACE, b"B", b""));
        let reply = home.call(peer, &[put("B", VALUE), read].concat()).remove(1);
        assert_eq!(reply.outcome, Outcome::Reference);
        Self { pair, reference: [reply.body, 0_u32.to_le_bytes().into()].concat() }
    }

    /// With a member's number, a loan is welcome.
    fn ask(&mut self, member: Option<u32>) -> Peer {
        let (peer, (flags, tag)) =
            (self.pair.host.join(1), member.map_or((0, 0), |it| (flag::MAP, it)));
        let (name, body) = (b"B", &self.reference);
        let request = Request { flags, tag, name, body, ..Request::new(Op::CachedValue, SPACE) };
        self.pair.host.feed(peer, &bytes_of(request));
        peer
    }

    fn reply(&mut self, peer: Peer) -> Reply {
        replies(&self.pair.host.drain(peer, usize::MAX)).remove(0)
    }
}

#[test]
fn a_value_crosses_once_and_is_lent_to_members() {
    let mut hosts = Hosts::new();
    let store = hosts.pair.host.member(1).store();
    let early = [Some(store.member()), None].map(|member| hosts.ask(member));
    // Each record adds its length, its lane, a header and a tag.
    assert!((VALUE.len()..VALUE.len() + 100 + 4 * 37).contains(&hosts.pair.carry()));
    let late = [Some(store.member()), Some(store.member() + 1)].map(|member| hosts.ask(member));
    for [borrower, copier] in [early, late] {
        let Reply { outcome, body, .. } = hosts.reply(borrower);
        assert_eq!(outcome, Outcome::Loan);
        let loan = Loan::accept(&store, FromBytes::read_from_bytes(&body).unwrap()).unwrap();
        assert!(*loan == *VALUE && hosts.reply(copier).body == VALUE);
    }
    assert_eq!(hosts.pair.host.node.own_memory(), VALUE.len());
    assert_eq!(hosts.pair.home.node.status(hosts.pair.home.now).joined, [0]);
}

#[test]
fn a_copy_gives_way_to_the_hosts_own_tuple() {
    let mut hosts = Hosts::new();
    let reader = hosts.ask(None);
    hosts.pair.carry();
    assert!(hosts.reply(reader).body == VALUE);
    let own = put("own", &vec![0; LIMIT / 4 * 3]);
    assert_eq!(hosts.pair.host.outcomes(reader, &own), [Outcome::Done]);
    assert_eq!(hosts.pair.host.node.own_memory(), 0);
}

#[test]
fn a_lost_link_refuses_its_readers() {
    let mut hosts = Hosts::new();
    let (reader, gone) = (hosts.ask(None), hosts.ask(None));
    hosts.pair.host.close(gone);
    hosts.pair.host.close(hosts.pair.calling);
    hosts.pair.host.pass(HANG_UP_TIME);
    hosts.pair.host.assert_refused(reader, b"", "the link to the home is lost");
}
