//! One suite over both drivers and every route, through the Rust client.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod batch;
mod daemon;
mod latencies;
mod model;
mod replay;

use std::io::{Read, Write};
use std::thread;

use daemon::{Daemon, PIPE, READER, Route, SPACE, WRITER};
use latencies::*;
use lil::{Error, Fetch, Put, Reply};
use sng_wire::control::{Io, Order};

macro_rules! everywhere {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;
            everywhere!(@case $test, uring_tcp, Uring, Tcp);
            everywhere!(@case $test, uring_local, Uring, Local);
            everywhere!(@case $test, epoll_tcp, Epoll, Tcp);
            everywhere!(@case $test, epoll_local, Epoll, Local);
            everywhere!(@case $test, uring_cached, Uring, Cached);
            everywhere!(@case $test, epoll_cached, Epoll, Cached);
        }
    )*};
    (@case $test:ident, $case:ident, $io:ident, $route:ident) => {
        #[test]
        fn $case() {
            Daemon::start(Io::$io, Route::$route).map(super::$test);
        }
    };
}

everywhere!(
    tuples_keep_their_order_and_an_overwrite_its_place,
    waiters_are_served_in_order_up_to_the_first_getter,
    every_size_arrives_exactly,
    a_deep_pipeline_is_answered_in_full,
    a_waiting_request_is_overtaken,
    a_dropped_pipeline_still_puts,
    a_put_comes_before_a_call_that_is_made_beside_a_pipeline,
    a_dead_waiter_is_passed_over,
    a_getter_that_dies_halfway_loses_nothing,
    a_putter_that_dies_halfway_stores_nothing,
    many_clients_share_a_counter,
    strangers_are_dropped,
    a_pipe_keeps_messages_whole_and_in_order,
    a_full_pipe_holds_its_writer,
    a_getters_wait_and_its_task_are_timed_apart,
    a_pipe_readers_wait_and_its_task_are_timed_apart,
    a_lost_daemon_fails_every_call,
    random_programs_agree_with_a_model,
);

/// A store is a file in memory, which this limit forbids. So every call goes by a Unix socket.
#[test]
fn the_suite_passes_without_shared_memory() {
    let mut suite = std::process::Command::new("prlimit");
    let output = suite.arg("--fsize=0").arg(std::env::current_exe().unwrap());
    let output = output.args(["::uring_local", "::epoll_local"]).output().unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    assert!(output.contains("result: ok.") && output.contains("epoll_local ... ok"), "{output}");
}

#[test]
fn random_programs_on_different_routes_at_once_agree_with_a_model() {
    use Route::*;
    for daemon in [Io::Uring, Io::Epoll].into_iter().filter_map(|it| Daemon::start(it, Cached)) {
        model::check(daemon, &[Local, Local, Tcp, Tcp, Cached]);
    }
}

fn random_programs_agree_with_a_model(daemon: Daemon) {
    let routes = [daemon.route; 4];
    model::check(daemon, &routes);
}

fn bytes(len: usize) -> Vec<u8> {
    let cycle: Vec<u8> = (0..251).collect();
    let mut bytes = cycle.repeat(len / cycle.len() + 2);
    bytes.drain(..len % cycle.len());
    bytes.truncate(len);
    bytes
}

/// A get of `*` from the space.
const GET_ANY: &[u8] = b"\x02\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0*";

fn tuples_keep_their_order_and_an_overwrite_its_place(daemon: Daemon) {
    let space = daemon.space();
    for name in ["b1", "a1", "b2"] {
        assert_eq!(space.put(name, b"old").unwrap(), Put::Stored);
    }
    assert_eq!(space.put("b1", b"new").unwrap(), Put::Replaced);
    assert_eq!(space.read("*").unwrap().value, b"new");
    assert_eq!(space.get("a?").unwrap().name, b"a1");
    assert_eq!(space.get("b*").unwrap().name, b"b1");
    assert_eq!(space.try_get("b").unwrap(), None);
    space.clear().unwrap();
    assert_eq!(space.try_read("*").unwrap(), None);
    daemon.finish();
}

fn waiters_are_served_in_order_up_to_the_first_getter(mut daemon: Daemon) {
    let space = daemon.space();
    let mut waiters = Vec::new();
    for (pattern, how) in
        [("x*", Fetch::READ), ("*", Fetch::GET), ("x", Fetch::READ), ("?", Fetch::GET)]
    {
        let space = space.clone();
        waiters.push(thread::spawn(move || {
            space.fetch(pattern, how).unwrap().unwrap().into_tuple().unwrap().value
        }));
        daemon.wait_until(SPACE, |status| status.waiting.len() == waiters.len());
    }
    space.clear().unwrap();
    space.put("x", b"1").unwrap();
    space.put("x", b"2").unwrap();
    let values: Vec<_> = waiters.into_iter().map(|waiter| waiter.join().unwrap()).collect();
    assert_eq!(values, [b"1", b"1", b"2", b"2"]);
    assert_eq!(daemon.status(SPACE).items, 0);
}

fn every_size_arrives_exactly(daemon: Daemon) {
    let space = daemon.space();
    let near = |size: usize| [size - 17, size - 1, size, size + 1];
    // Small ones again at the end, to bring the receives back to multishot and out of it.
    let sizes = (0..130)
        .chain((10..=22).flat_map(|power| near(1 << power)))
        .chain(0..130)
        .chain([40 << 20]);
    for len in sizes {
        let value = bytes(len);
        space.put("v", &value).unwrap();
        let capped = space.fetch("v", Fetch::READ.at_most(2000)).unwrap().unwrap();
        assert!(capped.into_tuple().unwrap().value == value[..len.min(2000)], "{len} bytes");
        assert!(space.get("v").unwrap().value == value, "{len} bytes");
    }
}

fn a_deep_pipeline_is_answered_in_full(daemon: Daemon) {
    const DEPTH: usize = 10_000;
    let size = |n: usize| if n.is_multiple_of(100) { 70_000 } else { n % 1500 };
    let mut pipeline = daemon.space().pipeline().unwrap();
    for n in 0..DEPTH {
        pipeline.put(n.to_string(), &bytes(size(n))).unwrap();
    }
    for _ in 0..DEPTH {
        pipeline.fetch("*", Fetch::GET).unwrap();
    }
    for n in 0..2 * DEPTH {
        match pipeline.reply().unwrap().unwrap() {
            (tag, Reply::Put(Put::Stored)) => assert!(tag as usize == n && n < DEPTH),
            (_, Reply::Tuple(tuple)) => {
                let tuple = tuple.into_tuple().unwrap();
                assert_eq!(tuple.name, (n - DEPTH).to_string().as_bytes());
                assert!(tuple.value == bytes(size(n - DEPTH)));
            }
            _ => panic!("reply {n}"),
        }
    }
    assert!(pipeline.reply().unwrap().is_none());
}

fn a_put_comes_before_a_call_that_is_made_beside_a_pipeline(daemon: Daemon) {
    let space = daemon.space();
    for _ in 0..20 {
        (0..200).for_each(|n| _ = space.put(n.to_string(), &[0; 500]).unwrap());
        let _holds_that_connection = space.pipeline().unwrap();
        assert_eq!(space.count("*").unwrap(), 200);
        space.clear().unwrap();
    }
}

fn a_dropped_pipeline_still_puts(daemon: Daemon) {
    let space = daemon.space();
    let mut pipeline = space.pipeline().unwrap();
    pipeline.fetch("never", Fetch::GET).unwrap();
    (0..100).for_each(|number| _ = pipeline.put(format!("t{number}"), b"x").unwrap());
    drop(pipeline);
    assert_eq!(space.count("t*").unwrap(), 100);
}

fn a_waiting_request_is_overtaken(daemon: Daemon) {
    let space = daemon.space();
    let mut pipeline = space.pipeline().unwrap();
    let late = pipeline.fetch("late", Fetch::GET).unwrap();
    let early = pipeline.fetch("none", Fetch::GET.without_waiting()).unwrap();
    assert!(matches!(pipeline.reply().unwrap(), Some((tag, Reply::Miss)) if tag == early));
    space.put("late", b"").unwrap();
    assert!(matches!(pipeline.reply().unwrap(), Some((tag, Reply::Tuple(_))) if tag == late));
}

fn a_dead_waiter_is_passed_over(mut daemon: Daemon) {
    let space = daemon.space();
    for round in 0..50 {
        let mut waiter = daemon.raw();
        waiter.write_all(GET_ANY).unwrap();
        daemon.wait_until(SPACE, |status| status.waiting.len() == 1);
        drop(waiter);
        daemon.wait_until(SPACE, |status| status.waiting.is_empty());
        space.put("task", &[round]).unwrap();
        assert_eq!(space.try_get("task").unwrap().unwrap().value, [round]);
    }
}

fn a_getter_that_dies_halfway_loses_nothing(daemon: Daemon) {
    let (space, value) = (daemon.space(), bytes(64 << 20));
    space.put("large", &value).unwrap();
    let mut getter = daemon.raw();
    getter.write_all(GET_ANY).unwrap();
    getter.read_exact(&mut [0; 1000]).unwrap();
    // The stalled transfer holds nobody up.
    space.put("small", b"").unwrap();
    drop(getter);
    assert!(space.read("large").unwrap().value == value);
    assert_eq!(space.get("*").unwrap().name, b"large");
}

fn a_putter_that_dies_halfway_stores_nothing(mut daemon: Daemon) {
    let mut putter = daemon.raw();
    putter.write_all(GET_ANY).unwrap();
    putter.write_all(b"\x01\0\x01\0\0\0\0\0\0\0\0\0\0\0\x80\0x").unwrap();
    putter.write_all(&bytes(1 << 20)).unwrap();
    daemon.wait_until(SPACE, |status| status.waiting.len() == 1);
    drop(putter);
    daemon.wait_until(SPACE, |status| status.waiting.is_empty());
    assert_eq!(daemon.status(SPACE).puts, 0);
    daemon.finish();
}

fn many_clients_share_a_counter(daemon: Daemon) {
    // More clients than the io_uring driver has buffers or submission entries.
    const CLIENTS: u32 = 300;
    let space = daemon.space();
    thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| {
                for _ in 0..10 {
                    let count =
                        u32::from_le_bytes(space.get("count").unwrap().value.try_into().unwrap());
                    space.put("count", &(count + 1).to_le_bytes()).unwrap();
                }
            });
        }
        space.put("count", &[0; 4]).unwrap();
    });
    assert_eq!(space.get("count").unwrap().value, (CLIENTS * 10).to_le_bytes());
}

fn strangers_are_dropped(daemon: Daemon) {
    let space = daemon.space();
    space.put("private", b"value").unwrap();
    let wrong_proof = [&b"SNG\0\x01\0\x01\0"[..], &[0; 52], GET_ANY].concat();
    for words in [&b"GET / HTTP/1.1\r\n\r\n"[..], GET_ANY, &wrong_proof] {
        let mut stranger = daemon.stranger();
        stranger.read_exact(&mut [0; 24]).unwrap();
        stranger.write_all(words).unwrap();
        let after_greeting = stranger.read(&mut [0; 1]).map_err(|error| error.kind());
        assert!(matches!(after_greeting, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)));
    }
    assert_eq!(space.try_get("*").unwrap().unwrap().value, b"value");
}

fn a_pipe_keeps_messages_whole_and_in_order(daemon: Daemon) {
    let size = |n: usize| if n.is_multiple_of(500) { 3 << 20 } else { n % 300 };
    let writer = daemon.module(WRITER).pipe_writer("pipe").unwrap();
    let reader = daemon.module(READER).pipe_reader("pipe").unwrap();
    let writing = thread::spawn(move || {
        (0..5000).for_each(|n| writer.send(&bytes(size(n))).unwrap());
        writer.close().unwrap();
        assert!(matches!(writer.send(b"late"), Err(Error::Refused(_))));
    });
    for n in 0..5000 {
        assert!(reader.receive().unwrap().unwrap() == bytes(size(n)), "message {n}");
    }
    assert_eq!([reader.receive().unwrap(), reader.receive().unwrap()], [None, None]);
    writing.join().unwrap();
}

fn a_full_pipe_holds_its_writer(mut daemon: Daemon) {
    let writer = daemon.module(WRITER).pipe_writer("pipe").unwrap();
    let writing = thread::spawn(move || {
        std::iter::repeat_with(|| writer.send(&[0; 1000])).find_map(Result::err)
    });
    daemon.wait_until(PIPE, |status| status.waiting.len() == 1);
    assert!(daemon.status(PIPE).bytes < 3 << 20);
    daemon.order(&Order::ModuleEnded(READER));
    assert!(writing.join().unwrap().unwrap().to_string().contains("has ended"));
}

fn a_lost_daemon_fails_every_call(mut daemon: Daemon) {
    let space = daemon.space();
    let waiter = thread::spawn({
        let space = space.clone();
        move || space.get("never")
    });
    daemon.wait_until(SPACE, |status| status.waiting.len() == 1);
    let _relays = daemon.abandon();
    assert!(matches!(waiter.join().unwrap(), Err(Error::Lost(_))));
    assert!(matches!(space.put("x", b""), Err(Error::Lost(_))));
}
