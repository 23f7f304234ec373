//! A member's call at each of the node's accesses to the store in turn. No wake-up is lost.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use sng_shm::probe::{self, Access};
use sng_store::limits::PIPE_BYTES;
use sng_wire::frame::{Op, Outcome};
use tsh_node::Rest;
use tsh_node::connection::Peer;

use crate::support::frame;
use crate::world::{Member, PIPE, READER, SPACE, WRITER, World, get, put};

/// Runs a call until it ends, or waits for a lock.
fn start(mut member: Member, call: fn(&mut Member)) -> thread::JoinHandle<()> {
    let (is_waiting, news) = mpsc::channel();
    let thread = thread::spawn(move || {
        probe::install(Some(Rc::new(move |access| {
            matches!(access, Access::Pause | Access::Sleep(..)).then(|| is_waiting.send(()));
            None
        })));
        call(&mut member);
        probe::install(None);
    });
    let _ = news.recv();
    thread
}

/// The request of the socket that `prepare` gives must wait, until the member has made its call.
fn race(
    prepare: impl Fn() -> (World, Member, Peer),
    request: &[u8],
    call: fn(&mut Member),
    answer: Outcome,
) {
    for step in 0.. {
        let (mut world, member, socket) = prepare();
        let (member, left, thread) =
            (Cell::new(Some(member)), Cell::new(step), Rc::new(Cell::new(None)));
        let started = thread.clone();
        probe::install(Some(Rc::new(move |_| {
            if left.replace(left.get() - 1) == 0 {
                started.set(member.take().map(|it| start(it, call)));
            }
            None
        })));
        world.feed(socket, request);
        probe::install(None);
        let Some(thread) = thread.take() else { return assert!(step > 0) };
        thread.join().unwrap();
        if world.has_rung() || world.rest == Rest::Nap {
            world.settle();
        }
        assert_eq!(world.answers(socket), [answer], "at step {step}");
    }
}

/// A member whose gets at this object take no lock, and a socket of the pipe's writer.
fn with_taker(mut world: World, object: u32) -> (World, Member, Peer) {
    let (mut member, socket) = (world.member(READER), world.join(WRITER));
    (0..8).for_each(|_| assert_eq!(member.take(object), None));
    (world, member, socket)
}

#[test]
fn a_put_meets_a_get() {
    let prepare = || with_taker(World::new(), SPACE);
    race(prepare, &get("t"), |it| _ = it.put("t", b"").unwrap(), Outcome::Tuple);
}

#[test]
fn a_take_meets_a_put_that_needs_its_room() {
    let prepare = || {
        let (world, mut member, socket) = with_taker(World::with_memory(8000), SPACE);
        member.put("old", &[0; 5000]).unwrap();
        (world, member, socket)
    };
    race(prepare, &put("new", &[0; 5000]), |it| _ = it.take(SPACE).unwrap(), Outcome::Done);
}

#[test]
fn a_receive_meets_the_send_that_fills_the_pipe() {
    let send = |len| frame(Op::Send, 0, PIPE, b"", &vec![0; len]);
    let prepare = || {
        let (mut world, member, socket) = with_taker(World::new(), PIPE);
        for len in [5000, PIPE_BYTES - 6000] {
            assert_eq!(world.outcomes(socket, &send(len)), [Outcome::Done]);
        }
        (world, member, socket)
    };
    race(prepare, &send(2000), |it| _ = it.take(PIPE).unwrap(), Outcome::Done);
}
