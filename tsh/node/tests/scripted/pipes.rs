//! Pipes with one end on a socket, or both.

use sng_store::limits::PIPE_BYTES;
use sng_store::{Ask, Error, Fetched, Patience};
use sng_wire::control::{Report, Wait};
use sng_wire::frame::{HEADER_BYTES, Op, Outcome, PIPE_WINDOW, flag};
use tsh_node::Rest;
use tsh_node::connection::{Intent, Peer};

use crate::support::frame;
use crate::world::{Member, PIPE, READER, WRITER, World};

fn request(op: Op, body: &[u8]) -> Vec<u8> {
    frame(op, 0, PIPE, b"", body)
}

fn receive(reader: &mut Member) -> sng_store::Result<Fetched> {
    reader.port.fetch(PIPE, b"*", Ask::GET, Patience::None)
}

/// Sends small messages until one is not answered.
fn fill(world: &mut World, writer: Peer) {
    let send = request(Op::Send, &[0; 8000]);
    assert!((0..PIPE_BYTES / 8000 + 2).any(|_| world.outcomes(writer, &send).is_empty()));
    assert_eq!(world.waits(PIPE), [Wait::Room]);
}

#[test]
fn a_pipe_ends_only_after_the_messages_still_on_their_way() {
    let mut world = World::new();
    let (writer, reader) = (world.join(WRITER), world.join(READER));
    let receive = frame(Op::Receive, 0, PIPE, b"", b"");
    assert_eq!(world.outcomes(writer, &frame(Op::Send, 0, PIPE, b"", b"1")), [Outcome::Done]);
    world.end_module(WRITER);
    assert_eq!(world.outcomes(reader, &receive.repeat(2)), [Outcome::Message]);
    world.feed(writer, &frame(Op::Send, flag::QUIET, PIPE, b"", b"2").repeat(2));
    world.close(writer);
    assert_eq!(
        world.outcomes(reader, &receive),
        [Outcome::Message, Outcome::Message, Outcome::End]
    );
    assert_eq!(world.outcomes(reader, &receive), [Outcome::End]);
}

#[test]
fn a_full_pipe_holds_its_writer_until_the_reader_reads_or_ends() {
    let mut world = World::new();
    let (writer, reader) = (world.join(WRITER), world.join(READER));
    let send = frame(Op::Send, 0, PIPE, b"", &vec![0; PIPE_BYTES]);
    assert_eq!(world.outcomes(writer, &send), []);
    assert_eq!(world.status(PIPE).waiting[0].wait, Wait::Room);
    world.call(reader, &frame(Op::Receive, 0, PIPE, b"", b""));
    assert_eq!(world.outcomes(writer, &send), [Outcome::Done]);
    world.end_module(READER);
    world.assert_refused(writer, b"", "the reader of pipe \"flow\" has ended");
    assert_eq!(world.node.measure_store(), 0);
}

#[test]
fn a_send_waits_for_those_of_the_connection_that_it_follows() {
    let mut world = World::new();
    let (first, second) = (world.join(WRITER), world.join(WRITER));
    let send = |flags| frame(Op::Send, flags, PIPE, b"", b"x");
    let follow = |count: u64| frame(Op::Follow, 0, PIPE, b"", &count.to_le_bytes());
    assert_eq!(world.outcomes(first, &send(0)), [Outcome::Done]);
    assert_eq!(world.outcomes(second, &follow(1)), []);
    world.feed(first, &send(flag::QUIET));
    assert_eq!(world.outcomes(second, &follow(2)), [Outcome::Done]);
    world.close(first);
    assert_eq!(world.outcomes(second, &[]), [Outcome::Done]);
}

#[test]
fn a_writer_beyond_its_window_is_dropped() {
    let mut world = World::new();
    let writer = world.join(WRITER);
    world.call(writer, &frame(Op::Send, 0, PIPE, b"", b""));
    let quiet = frame(Op::Send, flag::QUIET, PIPE, b"", b"");
    world.feed(writer, &quiet.repeat(PIPE_WINDOW / HEADER_BYTES));
    assert_eq!(world.peers.intent(writer), Intent::Keep);
    world.feed(writer, &quiet);
    assert_eq!(world.peers.intent(writer), Intent::Abort);
}

#[test]
fn a_members_send_answers_a_sockets_watch_and_receive() {
    let mut world = World::new();
    let (mut writer, reader) = (world.member(WRITER), world.join(READER));
    for _ in 0..3 {
        let requests = [request(Op::Watch, b""), request(Op::Receive, b"")].concat();
        assert_eq!(world.outcomes(reader, &requests), []);
        assert_eq!(world.waits(PIPE), [Wait::Message, Wait::Message]);
        writer.port.send(PIPE, b"x").unwrap();
        world.hear_bell();
        assert_eq!(world.answers(reader), [Outcome::Done, Outcome::Message]);
    }
    writer.port.send(PIPE, b"x").unwrap();
    assert!(!world.has_rung());
}

#[test]
fn a_members_messages_come_before_the_end_of_its_module_or_its_close() {
    for closes in [false, true] {
        let mut world = World::new();
        let (mut writer, reader) = (world.member(WRITER), world.join(READER));
        let socket = world.join(WRITER);
        world.feed(reader, &request(Op::Receive, b"").repeat(2));
        writer.port.send(PIPE, b"last").unwrap();
        if closes {
            assert_eq!(world.outcomes(socket, &request(Op::Close, b"")), [Outcome::Done]);
        } else {
            world.end_module(WRITER);
        }
        assert_eq!(world.answers(reader), [Outcome::Message, Outcome::End]);
        assert_eq!(writer.port.send(PIPE, b"late"), Err(Error::Declined));
        world.assert_refused(socket, &request(Op::Send, b"late"), "closed");
        assert_eq!(matches!(world.node.take_reports()[..], [Report::Fault(_)]), !closes);
    }
}

#[test]
fn a_member_reads_a_sockets_messages_up_to_their_end() {
    let mut world = World::new();
    let (writer, mut reader) = (world.join(WRITER), world.member(READER));
    world.call(writer, &request(Op::Send, b"first"));
    world.end_module(WRITER);
    assert_eq!([(); 2].map(|()| receive(&mut reader)), [Ok(Fetched::Found), Ok(Fetched::Missed)]);
    world.feed(writer, &frame(Op::Send, flag::QUIET, PIPE, b"", b"last"));
    world.close(writer);
    assert_eq!(receive(&mut reader), Ok(Fetched::Found));
    assert_eq!(reader.port.found.value(), b"last");
    assert_eq!(receive(&mut reader), Ok(Fetched::Ended));
}

#[test]
fn a_members_receive_lets_a_sockets_writer_go_on() {
    let mut world = World::new();
    let (writer, mut reader) = (world.join(WRITER), world.member(READER));
    for _ in 0..3 {
        fill(&mut world, writer);
        reader.take(PIPE).unwrap();
        world.hear_bell();
        assert_eq!(world.answers(writer), [Outcome::Done]);
    }
}

#[test]
fn a_close_ends_a_wait_for_room() {
    let mut world = World::new();
    let (writer, closer) = (world.join(WRITER), world.join(WRITER));
    fill(&mut world, writer);
    world.call(closer, &request(Op::Close, b""));
    assert_eq!(world.answers(writer), [Outcome::Done]);
    assert_eq!(world.rest, Rest::Sleep);
}

#[test]
fn the_end_of_a_reader_on_a_socket_frees_a_members_messages() {
    let mut world = World::new();
    let mut writer = world.member(WRITER);
    writer.port.send(PIPE, &[0; 100_000]).unwrap();
    world.end_module(READER);
    assert_eq!(writer.port.send(PIPE, b"late"), Err(Error::Declined));
    let socket = world.join(WRITER);
    world.assert_refused(socket, &request(Op::Send, b"late"), "has ended");
    world.node.audit_all();
    assert!(world.node.take_reports().is_empty());
    assert_eq!(world.node.measure_store(), 0);
}
