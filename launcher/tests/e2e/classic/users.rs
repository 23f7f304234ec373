//! Clients of a second user.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::fixture::*;
use crate::support::{has, run, skip, start, wait_until};

const SECOND_USER: u32 = 4243;

fn can_be_second_user() -> bool {
    let is_root = nix::unistd::geteuid().is_root();
    if !is_root {
        skip("a second user takes root");
    }
    is_root && has("perl")
}

fn as_second_user(perl: &str) -> Command {
    let mut command = Command::new("perl");
    command.args(["-MIO::Socket", "-e", perl]).current_dir("/").uid(SECOND_USER).gid(SECOND_USER);
    command
}

/// Sends `request` as the second user, and returns the length of the reply.
fn reply_length(space: &Space, request: &[u8]) -> usize {
    let request: String = request.iter().map(|byte| format!("{byte:02x}")).collect();
    let client = format!(
        "$SIG{{PIPE}} = 'IGNORE'; $s = IO::Socket::INET->new('{}');
         $s and syswrite $s, pack 'H*', '{request}'; print length join '', <$s>",
        space.address
    );
    run(&mut as_second_user(&client)).succeeds().stdout.parse().unwrap()
}

#[test]
fn another_user_is_refused_and_the_operator_told_once() {
    if !can_be_second_user() {
        return;
    }
    on_both_drivers(&[], |space| {
        assert_eq!(space.put("t", 0, b"x"), DONE);
        for request in [request(GET, "t", 0, -1), put_head("t", 0, 0), vec![0x01, 0x94]] {
            assert_eq!(reply_length(space, &request), 0);
        }
        assert_eq!(space.take("t"), hit("t", 0, b"x"));
        let notice = format!("refused a client of another user: its user id is {SECOND_USER};");
        assert_eq!(space.process.stderr().matches(&notice).count(), 1);
    });
}

#[test]
fn with_listen_another_user_is_served() {
    if !can_be_second_user() {
        return;
    }
    on_both_drivers(&["--listen", "127.0.0.1"], |space| {
        assert_eq!(reply_length(space, &put_head("t", 0, 0)), DONE.len());
        assert_eq!(space.take("t"), hit("t", 0, b""));
    });
}

#[test]
fn a_port_of_another_user_gets_no_call_back() {
    if !can_be_second_user() {
        return;
    }
    on_both_drivers(&[], |space| {
        let listener = start(&mut as_second_user(
            "$s = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 9);
             syswrite STDOUT, $s->sockport; sleep",
        ));
        wait_until("it listens", || !listener.stdout().is_empty());
        assert_eq!(space.ask(&request(GET, "t", listener.stdout().parse().unwrap(), 0)), MISS);
        let next = space.wait(GET, "t", 0);
        assert_eq!(space.put("t", 0, b"x"), DONE);
        assert_eq!(next.receive(), tuple("t", 0, b"x"));
        assert!(space.process.stderr().contains("refused a call-back to another user"));
    });
}
