//! What well-behaved clients see.

use std::io::Write;
use std::net::{Shutdown, TcpListener};

use super::fixture::*;
use crate::support::wait_until;

const REGEX: &[&str] = &["--match", "regex"];

#[test]
fn the_highest_priority_wins_then_the_oldest_and_an_overwrite_keeps_its_place() {
    on_both_drivers(&[], |space| {
        for (name, priority) in [("a", 9), ("b", 1), ("c", 1), ("d", 40_000)] {
            assert_eq!(space.put(name, priority, name.as_bytes()), DONE);
        }
        assert_eq!(space.put("a", 1, b""), OVERWRITTEN);
        assert_eq!(space.ask(&request(READ, "?", 0, 0)), hit("d", 40_000, b"d"));
        for (name, priority, value) in
            [("d", 40_000, "d"), ("a", 1, ""), ("b", 1, "b"), ("c", 1, "c")]
        {
            assert_eq!(space.take("*"), hit(name, priority, value.as_bytes()));
        }
        assert_eq!(space.take("*"), MISS);
    });
}

#[test]
fn len_caps_a_reply_but_not_a_call_back_and_minus_one_does_not_wait() {
    on_both_drivers(&[], |space| {
        let (_not_queued, waiter) = (space.wait(GET, "t", -1), space.wait(READ, "t", 2));
        assert_eq!(space.put("t", 3, b"hello"), DONE);
        assert_eq!(waiter.receive(), tuple("t", 3, b"hello"));
        assert_eq!(space.ask(&request(READ, "t", 0, 99)), hit("t", 3, b"hello"));
        assert_eq!(space.ask(&request(GET, "t", 0, 2)), hit("t", 3, b"he"));
        assert_eq!(space.take("t"), MISS);
    });
}

#[test]
fn waiters_are_served_in_order_up_to_the_first_get() {
    on_both_drivers(&[], |space| {
        let [reader, getter, late] =
            [(READ, "job*"), (GET, "job1"), (READ, "*")].map(|(op, it)| space.wait(op, it, 0));
        assert_eq!(space.put("job1", 0, b"one"), DONE);
        assert_eq!(space.put("job2", 0, b"two"), DONE);
        assert_eq!(reader.receive(), tuple("job1", 0, b"one"));
        assert_eq!(getter.receive(), tuple("job1", 0, b"one"));
        assert_eq!(late.receive(), tuple("job2", 0, b"two"));
        assert_eq!(space.take("*"), hit("job2", 0, b"two"));
    });
}

#[test]
fn a_request_may_come_bytewise_and_a_name_may_fill_its_field() {
    on_both_drivers(&[], |space| {
        let mut stream = space.send(&[]);
        for byte in [put_head(&"n".repeat(128), 0, 2), b"ok".into()].concat() {
            stream.write_all(&[byte]).unwrap();
        }
        assert_eq!(rest(&stream), DONE);
        assert_eq!(space.take(&"n".repeat(128)), hit(&"n".repeat(127), 0, b"ok"));
    });
}

#[test]
fn a_client_that_half_closes_gets_its_whole_reply() {
    let large = large_value();
    on_both_drivers(&[], |space| {
        let ask = |bytes: &[u8]| {
            let stream = space.send(bytes);
            stream.shutdown(Shutdown::Write).unwrap();
            rest(&stream)
        };
        for value in [&b"small"[..]; 50].into_iter().chain([&large[..]]) {
            assert_eq!(ask(&[&put_head("t", 0, value.len()), value].concat()), DONE);
            assert!(ask(&request(GET, "t", 0, 0)) == hit("t", 0, value));
        }
        assert_eq!(ask(b"\x01\x95true\0"), [0x00, 0x00, 0x01, 0x91]);
        let waiter = space.wait(GET, "t", 0);
        assert_eq!(space.put("t", 0, &large), DONE);
        let call = waiter.accept();
        call.shutdown(Shutdown::Write).unwrap();
        assert!(rest(&call) == tuple("t", 0, &large));
        assert_eq!(space.take("t"), MISS);
    });
}

#[test]
fn an_interactive_tester_is_called_back_at_its_own_address_and_gets_no_shell() {
    on_both_drivers(&[], |space| {
        let waiter = space.wait(GET, "mi*", JUNK_LEN);
        let named_host = TcpListener::bind((JUNK_HOST, waiter.port())).unwrap();
        assert_eq!(space.put("mine", 5, b"text"), DONE);
        assert_eq!(waiter.receive(), tuple("mine", 5, b"text"));
        named_host.set_nonblocking(true).unwrap();
        assert!(named_host.accept().is_err());

        let dir = tempfile::tempdir().unwrap();
        let command = format!("touch {}/ran\0", dir.path().display());
        assert_eq!(
            space.ask(&[b"\x01\x95", command.as_bytes()].concat()),
            [0x00, 0x00, 0x01, 0x91]
        );
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);
        assert_eq!(space.ask(&[0x01, 0x95]), [0x00, 0x00, 0x01, 0x91]);
        assert_eq!(space.ask(&[0x00, 0x05]), b"");
    });
}

#[test]
fn a_matrix_program_asks_for_prefixes_under_the_regex_rule() {
    on_both_drivers(REGEX, |space| {
        let (worker, master) = (space.wait(GET, "A", JUNK_LEN), space.wait(GET, "C", JUNK_LEN));
        assert_eq!(space.put("B0", 0, b"matrix"), DONE);
        assert_eq!(space.put("A12", 0, b"rows"), DONE);
        assert_eq!(worker.receive(), tuple("A12", 0, b"rows"));
        assert_eq!(
            space.ask(&request(READ, "B", worker.port(), JUNK_LEN)),
            hit("B0", 0, b"matrix")
        );
        assert_eq!(space.put("C12", 0, b"product"), DONE);
        assert_eq!(master.receive(), tuple("C12", 0, b"product"));
        assert_eq!(space.take("*"), MISS);
        assert_eq!(space.take("Z*"), hit("B0", 0, b"matrix"));
    });
}

#[test]
fn a_polling_program_leaves_no_waiters_and_reissues_work_at_a_higher_priority() {
    // So little memory that a few dozen waiters would leave no room for the puts.
    for (rule, for_row_7) in [("wildcard", MISS.into()), ("regex", hit("C_row_70", 1, b"c"))] {
        on_both_drivers(&["--match", rule, "--memory", "32K"], |space| {
            let poll = |pattern| space.ask(&request(GET, pattern, 0, 0));
            (0..100).for_each(|_| assert_eq!(poll("C_row_7"), MISS));
            for (name, priority, value) in
                [("work_1", 1, b"a"), ("work_2", 2, b"b"), ("C_row_70", 1, b"c")]
            {
                assert_eq!(space.put(name, priority, value), DONE);
            }
            assert_eq!(poll("work_*"), hit("work_2", 2, b"b"));
            assert_eq!(poll("C_row_7"), for_row_7);
        });
    }
}

#[test]
fn a_bad_expression_is_a_miss_that_is_not_queued_and_is_named_once() {
    on_both_drivers(REGEX, |space| {
        let _waiters = ["a[", r"\(a\)\1"].map(|pattern| space.wait(GET, pattern, 0));
        assert_eq!(space.put("aa[", 0, b"x"), DONE);
        assert_eq!(space.take(r"^a\{2\}\[$"), hit("aa[", 0, b"x"));
        let said = space.process.stderr();
        assert!(said.matches("bad pattern").count() == 1 && said.contains("a["), "{said}");
    });
}

#[test]
fn busy_workers_get_each_task_exactly_once() {
    on_both_drivers(&[], |space| {
        let work = || {
            let idle = space.wait(GET, "never", -1);
            let next = |_| match space.ask(&request(GET, "task*", idle.port(), 0)) {
                reply if reply == MISS => idle.receive(),
                reply => reply[4..].into(),
            };
            (0..100).map(next).collect::<Vec<_>>()
        };
        let names: Vec<_> = (0..400).map(|at| format!("task{at:03}")).collect();
        let mut got = std::thread::scope(|scope| {
            let workers = [(); 4].map(|()| scope.spawn(work));
            names.iter().for_each(|name| assert_eq!(space.put(name, 0, b"x"), DONE));
            workers.map(|worker| worker.join().unwrap()).concat()
        });
        got.sort();
        assert!(got.into_iter().eq(names.iter().map(|name| tuple(name, 0, b"x"))));
    });
}

#[test]
fn a_client_that_waits_for_a_prefix_draws_one_hint() {
    on_both_drivers(&[], |space| {
        let _waiters = ["A", "B"].map(|pattern| space.wait(GET, pattern, 0));
        assert_eq!(space.put("B0", 0, b"x"), DONE);
        let hint = r#"asks for "B" to get "B0", start the server with `--match regex`"#;
        wait_until("the hint comes", || space.process.stderr().contains(hint));
    });
}
