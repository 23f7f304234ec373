//! The service on a made-up clock, with no sockets.

use tsh_node::connection::{Intent, Origin, Peer, Peers, Service};

use super::budget::Budget;
use super::limits::{REQUEST_TIME, TICK, UNMET_TIME};
use super::owner::Owner;
use super::service::Classic;
use super::*;

const MEMORY: usize = 1_000_000;

struct Bench {
    service: Classic<fn(&str)>,
    budget: Budget,
    peers: Peers,
    now: Instant,
}

impl Bench {
    fn new(rule: Rule, capacity: usize) -> Self {
        let budget = Budget::new(MEMORY);
        let service = Classic::<fn(&str)>::new(rule, budget.clone(), capacity, |_| {});
        Self { service, budget, peers: Peers::default(), now: Instant::now() }
    }

    fn client(&mut self, bytes: &[u8]) -> Peer {
        let (peer, origin) = (
            self.peers.add(),
            Origin::Remote { from: ([127, 0, 0, 1], 2).into(), to: ([127, 0, 0, 1], 1).into() },
        );
        self.service.opened(peer, origin, self.now, &mut self.peers);
        self.service.received(peer, bytes, &mut self.peers);
        peer
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.service.idle(self.now, &mut self.peers);
    }
}

fn put_head(length: u32) -> Vec<u8> {
    [&[0x01, 0x91][..], &[0; 204], &length.to_be_bytes(), &[0; 4]].concat()
}

#[test]
fn a_claimed_length_takes_no_memory_and_an_abandoned_put_gives_all_back() {
    let mut bench = Bench::new(Rule::Wildcard, 10);
    let peer = bench.client(&put_head(900_000));
    assert!(bench.budget.free() > MEMORY - 2000);
    bench.service.received(peer, &[7; 100_000], &mut bench.peers);
    assert!((MEMORY - 202_000..MEMORY - 100_000).contains(&bench.budget.free()));
    bench.service.closed(peer, &mut bench.peers);
    assert_eq!(bench.budget.free(), MEMORY);
}

#[test]
fn a_silent_client_is_dropped_and_a_slow_one_is_not() {
    let mut bench = Bench::new(Rule::Wildcard, 10);
    let [silent, slow] = [(); 2].map(|()| bench.client(&put_head(10)));
    bench.pass(TICK);
    bench.pass(REQUEST_TIME - TICK);
    assert_eq!(bench.peers.intent(silent), Intent::Keep);
    bench.service.received(slow, b"x", &mut bench.peers);
    bench.pass(TICK);
    assert_eq!([silent, slow].map(|it| bench.peers.intent(it)), [Intent::Abort, Intent::Keep]);
}

#[test]
fn a_client_too_many_displaces_the_longest_silent() {
    let mut bench = Bench::new(Rule::Wildcard, 2);
    let clients = [(); 3].map(|()| {
        bench.pass(TICK);
        bench.pass(TICK);
        bench.client(&[0x01])
    });
    assert_eq!(
        clients.map(|it| bench.peers.intent(it)),
        [Intent::Abort, Intent::Keep, Intent::Keep]
    );
}

impl Owners for Owner {
    fn of_client(&self, _: SocketAddr, _: SocketAddr) -> Owner {
        *self
    }

    fn of_listener(&self, _: SocketAddr) -> Owner {
        *self
    }
}

#[test]
fn a_refused_client_displaces_nobody_and_is_not_heard() {
    for owner in [Owner::Other(7), Owner::Unknown] {
        let mut bench = Bench::new(Rule::Wildcard, 1);
        let admitted = bench.client(&[0x01]);
        bench.service.owners = Some(Box::new(owner));
        let refused = bench.client(&[0x01, 0x94]);
        let intents = [admitted, refused].map(|it| bench.peers.intent(it));
        assert_eq!(intents, [Intent::Keep, Intent::Abort]);
        bench.service.closed(refused, &mut bench.peers);
        assert_eq!(bench.service.ending, None);
    }
}

#[test]
fn junk_requests_in_any_pieces_get_a_reply() {
    let mut random = fastrand::Rng::with_seed(5);
    for rule in [Rule::Wildcard, Rule::Regex] {
        let mut bench = Bench::new(rule, 10);
        for _ in 0..2000 {
            let mut bytes = vec![0x01, random.u8(0x91..=0x93)];
            let letters = b"\0\0\0\0\0\0a*?.[]\\(){}1^$\xff";
            bytes.extend((0..212).map(|_| random.choice(letters).unwrap()));
            // Any put is then either whole or too large.
            bytes[208] = 0;
            bytes.resize(214 + 255, 0);
            let peer = bench.client(&[]);
            for piece in bytes.chunks(random.usize(1..300)) {
                bench.service.received(peer, piece, &mut bench.peers);
            }
            assert!(bench.peers.outbox(peer).queued() >= 4);
            bench.service.closed(peer, &mut bench.peers);
            bench.pass(TICK);
        }
    }
}

/// The hints after these steps: `+NAME` puts, `!PATTERN` polls, `=PATTERN` waits, and `.` lets time pass.
fn hints(rule: Rule, steps: &str) -> usize {
    thread_local!(static HINTS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    let count = |line: &str| HINTS.set(HINTS.get() + usize::from(line.contains("--match regex")));
    let mut bench = Bench::new(rule, 100);
    bench.service = Classic::new(rule, bench.budget.clone(), 100, count);
    for step in steps.split(' ').chain(["."; 4]) {
        let (kind, name) = step.split_at(1);
        let mut request = put_head(0);
        request[66..][..name.len()].copy_from_slice(name.as_bytes());
        request[1] += u8::from(kind != "+");
        request[199] = u8::from(kind == "=");
        if kind != "." {
            bench.client(&request);
        }
        bench.pass(if kind == "." { UNMET_TIME } else { Duration::ZERO });
    }
    HINTS.take()
}

#[test]
fn only_a_pattern_that_stays_unmet_and_would_match_as_a_regex_draws_the_hint() {
    for steps in
        ["+B0 =B", "=B . . . . +B0", "+B0 !B . . . !B", "+A1 +B0 =A =B . . . =B", "+t1 =^t.*"]
    {
        assert_eq!(hints(Rule::Wildcard, steps), 1, "{steps}");
        assert_eq!(hints(Rule::Regex, steps), 0, "{steps}");
    }
    for steps in ["+A0 =B", "+A0 =B*", "+B0 !B", "+row_10 =row_1 . +row_1", "+x =\\("] {
        assert_eq!(hints(Rule::Wildcard, steps), 0, "{steps}");
    }
}
