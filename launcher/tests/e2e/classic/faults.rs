//! Clients that die, stall or ask for too much.

use std::io::Write;
use std::net::Shutdown;

use super::fixture::*;
use crate::support::{SNG, Sandbox};

#[test]
fn a_failed_call_back_passes_the_tuple_on_or_stores_it() {
    on_both_drivers(&[], |space| {
        let _dead = [GET, READ, GET].map(|opcode| space.wait(opcode, "t", 0).die());
        let alive = space.wait(GET, "t", 0);
        let _last = space.wait(GET, "t", 0).die();
        assert_eq!(space.put("t", 0, b"one"), DONE);
        assert_eq!(alive.receive(), tuple("t", 0, b"one"));
        assert_eq!(space.put("t", 0, b"two"), DONE);
        assert_eq!(space.take_when_back("t"), hit("t", 0, b"two"));
    });
}

#[test]
fn a_get_that_is_cut_short_leaves_the_tuple() {
    let large = large_value();
    on_both_drivers(&[], |space| {
        assert_eq!(space.put("t", 4, &large), DONE);
        let dying = space.send(&request(GET, "t", 0, 0));
        assert_eq!(status(&dying), DONE);
        assert_eq!(space.take("t"), MISS);
        drop(dying);
        assert!(space.take_when_back("t") == hit("t", 4, &large));
    });
}

#[test]
fn stalled_clients_hold_up_nobody_and_lose_their_tuples_in_time() {
    let large = large_value();
    on_both_drivers(&[], |space| {
        let _silent = [space.send(&[]), space.send(&[0x01]), space.send(&put_head("half", 0, 9))];
        let [_deaf, next] = [(); 2].map(|()| space.wait(GET, "called", 0));
        assert_eq!(space.put("called", 0, &large), DONE);
        assert_eq!(space.put("asked", 0, &large), DONE);
        let stalled = space.send(&request(GET, "asked", 0, 0));
        assert_eq!(status(&stalled), DONE);
        let after_stalled = space.wait(GET, "asked", 0);

        assert_eq!(space.put("other", 0, b"x"), DONE);
        assert_eq!(space.take("other"), hit("other", 0, b"x"));
        assert!(next.receive() == tuple("called", 0, &large));
        assert!(after_stalled.receive() == tuple("asked", 0, &large));
    });
}

#[test]
fn an_unfinished_put_stores_nothing() {
    on_both_drivers(&[], |space| {
        let stream = space.send(&[put_head("t", 0, 5), b"four".into()].concat());
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(rest(&stream), b"");
        assert_eq!(space.take("*"), MISS);
    });
}

#[test]
fn past_the_memory_limit_puts_and_waits_are_refused_until_there_is_room() {
    let large = large_value();
    on_both_drivers(&["--memory", "64K"], |space| {
        assert_eq!(status(&space.send(&put_head("claim", 0, 0xffff_ffff))), NO_MEMORY);
        let mut writer = space.send(&put_head("large", 0, large.len()));
        writer.write_all(&large).unwrap();
        assert_eq!(rest(&writer), NO_MEMORY);

        assert_eq!(space.put("a", 0, &large[..60_000]), DONE);
        assert_eq!(space.put("b", 0, &large[..60_000]), NO_MEMORY);
        let waiter = space.wait(GET, "never", 0);
        let wait = || space.ask(&request(GET, "never", waiter.port(), 0));
        assert!((0..20).any(|_| wait() == NO_MEMORY));
        assert_eq!(space.take("*"), hit("a", 0, &large[..60_000]));
        assert_eq!(space.put("b", 0, &large[..50_000]), DONE);
    });
}

#[test]
fn more_clients_and_call_backs_than_descriptors_are_still_served() {
    let sandbox = Sandbox::new();
    for io in DRIVERS {
        let mut command = sandbox.command("sh");
        command.args(["-c", "ulimit -n 64; exec \"$0\" tsh 0", SNG]).env("SNG_IO", io);
        let space = Space::start(&mut command);
        let _silent: Vec<_> = (0..100).map(|_| space.send(&[])).collect();
        let readers: Vec<_> = (0..100).map(|_| space.wait(READ, "t", 0)).collect();
        assert_eq!(space.put("t", 0, b"x"), DONE);
        readers.iter().for_each(|reader| assert_eq!(reader.receive(), tuple("t", 0, b"x")));
    }
}
