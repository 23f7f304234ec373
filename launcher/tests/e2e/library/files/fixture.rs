//! A `fah` of the test's own, with the test as its agent.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::process::Command;

use sng_wire::control::{Io, Kind, Object, Order, Ready, Report, Setup, Status, line};
use sng_wire::net::Endpoint;
use sng_wire::ticket::{self, Access, Binding, Ticket};
use sng_wire::{Secret, handshake};

use crate::support::{Sandbox, Started, start};

const FILES: [&str; 2] = ["data", "other"];

/// Runs a test on each driver.
pub fn each_driver(mut test: impl FnMut(Io)) {
    let is_refused =
        matches!(Daemon::attempt(fah, None).1, Report::Ready(it) if it.io != Io::Uring);
    if is_refused {
        crate::support::skip("the io_uring half: the kernel refuses it");
    }
    for io in [Io::Uring, Io::Epoll].into_iter().skip(is_refused.into()) {
        eprintln!("{io}");
        test(io);
    }
}

fn fah(sandbox: &Sandbox) -> Command {
    sandbox.sng(&["fah", "--managed"])
}

/// It serves the files `data` and `other` of its sandbox.
pub struct Daemon {
    pub process: Started,
    pub sandbox: Sandbox,
    pub control: UnixStream,
    reports: Lines<BufReader<UnixStream>>,
    pub secret: Secret,
}

impl Daemon {
    pub fn start(driver: Io) -> Self {
        Self::start_by(fah, driver)
    }

    pub fn start_by(command: impl FnOnce(&Sandbox) -> Command, driver: Io) -> Self {
        match Self::attempt(command, Some(driver)) {
            (daemon, Report::Ready(Ready { io, .. })) if io == driver => daemon,
            (_, report) => panic!("{report:?}"),
        }
    }

    /// Returns the answer to the setup too.
    pub fn attempt(command: impl FnOnce(&Sandbox) -> Command, io: Option<Io>) -> (Self, Report) {
        let sandbox = Sandbox::new();
        let (mut control, theirs) = UnixStream::pair().unwrap();
        let process = start(command(&sandbox).stdin(OwnedFd::from(theirs)));
        let object = |name: &str| Object {
            name: name.into(),
            kind: Kind::File { path: sandbox.path(name).into(), number: 0 },
        };
        let secret = Secret::random().unwrap();
        let setup =
            Setup { io, objects: FILES.map(object).into(), ..Setup::new(secret.clone(), 1) };
        control.write_all(&line(&setup)).unwrap();
        let reports = BufReader::new(control.try_clone().unwrap()).lines();
        let mut daemon = Self { process, sandbox, control, reports, secret };
        let report = daemon.report();
        (daemon, report)
    }

    pub fn report(&mut self) -> Report {
        serde_json::from_str(&self.reports.next().unwrap().unwrap()).unwrap()
    }

    pub fn order(&mut self, order: &Order) -> Report {
        self.control.write_all(&line(order)).unwrap();
        self.report()
    }

    pub fn status(&mut self) -> Status {
        match self.order(&Order::Status) {
            Report::Status(status) => status,
            other => panic!("{other:?}"),
        }
    }

    /// Checks that nothing was lost, and that the daemon exits.
    pub fn finish(mut self) {
        let report = self.order(&Order::Finish);
        assert!(matches!(report, Report::Finished(_)), "{report:?}");
        self.process.finish().succeeds();
    }

    pub fn ticket(&self) -> Ticket {
        let binding = |(object, name): (u32, &str)| Binding {
            name: name.into(),
            access: Access::File,
            daemon: 0,
            object,
            branch: None,
        };
        Ticket {
            relay: None,
            batch: false,
            spare_spaces: false,
            recovery: None,
            predecessor: None,
            format: ticket::FORMAT,
            secret: self.secret.clone(),
            module: 5,
            name: "tester".into(),
            rank: 0,
            processors: 1,
            factor: 0,
            threshold: 1,
            debug: 0,
            args: Vec::new(),
            arg_bytes: None,
            daemons: vec![Endpoint::local(&self.secret, 1)],
            objects: (0..).zip(FILES).map(binding).collect(),
        }
    }

    pub fn module(&self) -> lil::Module {
        lil::Module::with_ticket(self.ticket()).unwrap()
    }

    pub fn connect(&self) -> UnixStream {
        let address = Endpoint::local(&self.secret, 1).address;
        UnixStream::connect_addr(&SocketAddr::from_abstract_name(address.name()).unwrap()).unwrap()
    }

    /// A connection that is past its handshake.
    pub fn join(&self) -> UnixStream {
        let mut stream = self.connect();
        handshake::join(&mut stream, &self.secret, 1, 5).unwrap();
        stream
    }

    /// One of the process's files under `/proc`.
    pub fn inspect(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.process.pid())).unwrap()
    }
}
