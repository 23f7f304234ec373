//! How the server starts and ends.

use std::net::TcpListener;

use nix::sys::signal::Signal;

use super::fixture::*;
use crate::support::{SNG, Sandbox, run};

#[test]
fn it_exits_1_without_a_usable_port() {
    let sandbox = Sandbox::new();
    run(&mut sandbox.sng(&["tsh"])).exits(1).says("needs a port");
    for port in ["http", "65536", "-1"] {
        run(&mut sandbox.sng(&["tsh", port])).exits(1).says(port);
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    run(&mut sandbox.sng(&["tsh", &port])).exits(1).says(&port).says("in use");
}

#[test]
fn it_listens_on_loopback_and_restarts_on_the_same_port_however_it_ended() {
    let sandbox = Sandbox::new();
    on_both_drivers(&[], |space| assert_eq!(space.address.ip().to_string(), "127.0.0.1"));
    for io in DRIVERS {
        // An address of its own, so that no other test takes the port in between.
        let start = |port: u16| {
            let flags = ["tsh", &port.to_string(), "--listen", "127.0.0.77"];
            let space = Space::start(sandbox.sng(&flags).env("SNG_IO", io));
            assert_eq!(space.put("t", 0, b"x"), DONE);
            space
        };
        let space = start(0);
        let (port, _lingering) = (space.address.port(), space.send(&[0x01]));
        assert_eq!(space.address.ip().to_string(), "127.0.0.77");
        assert_eq!(space.ask(&[0x01, 0x94]), DONE);
        space.process.finish().exits(179);
        start(port).end(Signal::SIGTERM).exits(0);
        start(port).end(Signal::SIGKILL);
        start(port);
    }
}

#[test]
fn where_io_uring_is_refused_it_says_so_and_uses_epoll_unless_forced() {
    let sandbox = Sandbox::new();
    sandbox.compile("running/refuse_uring");
    let refused = |io: &str| {
        let mut command = sandbox.command(sandbox.path("refuse_uring"));
        command.args([&nix::libc::EPERM.to_string(), SNG, "tsh", "0"]).env("SNG_IO", io);
        command
    };
    for (io, lines) in [("", 1), ("epoll", 0)] {
        let space = Space::start(&mut refused(io));
        assert_eq!(space.put("t", 0, b"x"), DONE);
        assert_eq!(space.process.stderr().matches("using epoll").count(), lines);
    }
    run(&mut refused("uring")).exits(1).says("io_uring");
    run(&mut refused("select")).exits(1).says("SNG_IO");
}
