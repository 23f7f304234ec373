//! The times that the node samples for its sockets' clients.

use std::time::Duration;

use sng_wire::control::{Sample, Times};
use sng_wire::frame::{Op, flag};

use crate::support::frame;
use crate::world::{PIPE, READER, SPACE, WRITER, World};

/// For each object with samples: its index, its tasks, its waits, and the gets that had none.
/// A second passes, so that events as few as a test's are all sampled.
fn times(world: &mut World) -> Vec<(usize, u64, u64, u64)> {
    world.now += Duration::from_secs(1);
    let count = |samples: &[Sample], is_zero: bool| -> u64 {
        samples.iter().filter(|it| (it.1 == 0) == is_zero).map(|it| it.2).sum()
    };
    let counts = |it: Times| {
        (it.object, count(&it.tasks, false), count(&it.waits, false), count(&it.waits, true))
    };
    world.node.status(world.now).times.into_iter().map(counts).collect()
}

#[test]
fn takes_are_timed_but_not_reads_nor_what_is_given_up() {
    let mut world = World::new();
    let (master, worker) = (world.join(0), world.join(1));
    let (put, get) = (frame(Op::Put, 0, SPACE, b"t", b""), frame(Op::Get, 0, SPACE, b"t", b""));
    world.call(master, &put);
    world.call(worker, &frame(Op::Read, 0, SPACE, b"t", b""));
    assert_eq!(times(&mut world), []);
    world.call(worker, &get);
    assert_eq!(times(&mut world), [(0, 0, 0, 1)]);

    world.call(worker, &frame(Op::Read, 0, SPACE, b"u", b""));
    world.call(worker, &frame(Op::Cancel, flag::QUIET, SPACE, b"u", b""));
    world.call(worker, &get);
    assert_eq!(times(&mut world), [(0, 1, 0, 0)]);
    world.call(worker, &frame(Op::Cancel, flag::QUIET, SPACE, b"t", b""));
    world.call(worker, &get);
    assert_eq!(times(&mut world), []);
    world.call(master, &put);
    assert_eq!(times(&mut world), [(0, 0, 1, 0)]);

    world.drain(worker, usize::MAX);
    world.close(worker);
    let successor = world.join(2);
    assert_eq!(successor, worker);
    world.call(successor, &get);
    assert_eq!(times(&mut world), []);
}

#[test]
fn a_pipes_reader_waits_once_for_the_messages_that_come_together() {
    let mut world = World::new();
    let (writer, reader) = (world.join(WRITER), world.join(READER));
    let [watch, send, receive] =
        [Op::Watch, Op::Send, Op::Receive].map(|op| frame(op, 0, PIPE, b"", b""));
    world.call(reader, &watch);
    world.call(writer, &send.repeat(3));
    world.call(reader, &receive);
    assert_eq!(times(&mut world), [(1, 0, 1, 2)]);
    world.call(reader, &receive);
    assert_eq!(times(&mut world), [(1, 3, 0, 0)]);
}
