//! A `fah` of the test's own, with the test as its agent.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::process::Command;

use sng_wire::control::{Io, Kind, Object, Order, Ready, Report, Setup, Status, line};
use sng_wire::net::{Address, Endpoint, TcpListen};
use sng_wire::ticket::{self, Access, Binding, Ticket};
use sng_wire::{Secret, handshake};

use crate::support::{Sandbox, Started, start};

pub const SECRET: [u8; 32] = [7; 32];
const FILES: [&str; 2] = ["data", "other"];

#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub io: Io,
    pub tcp: bool,
}

/// Runs a test on each driver with each kind of socket.
pub fn each_way(mut test: impl FnMut(Way)) {
    let is_refused =
        matches!(Daemon::attempt(fah, None).1, Report::Ready(it) if it.io != Io::Uring);
    if is_refused {
        crate::support::skip("the io_uring half: the kernel refuses it");
    }
    for io in [Io::Uring, Io::Epoll].into_iter().skip(is_refused.into()) {
        for tcp in [false, true] {
            let way = Way { io, tcp };
            eprintln!("{way:?}");
            test(way);
        }
    }
}

fn fah(sandbox: &Sandbox) -> Command {
    sandbox.sng(&["fah", "--managed"])
}

pub trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// It serves the files `data` and `other` of its sandbox.
pub struct Daemon {
    pub process: Started,
    pub sandbox: Sandbox,
    pub control: UnixStream,
    reports: Lines<BufReader<UnixStream>>,
    address: Address,
}

impl Daemon {
    pub fn start(way: Way) -> Self {
        Self::start_by(fah, way)
    }

    pub fn start_by(command: impl FnOnce(&Sandbox) -> Command, way: Way) -> Self {
        match Self::attempt(command, Some(way.io)) {
            (daemon, Report::Ready(Ready { unix, tcp, io, .. })) if io == way.io => {
                let address =
                    if way.tcp { Address::Tcp(tcp.unwrap()) } else { Address::Unix(unix) };
                Self { address, ..daemon }
            }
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
            kind: Kind::File { path: sandbox.path(name).into() },
        };
        let setup = Setup {
            copies: Vec::new(),
            processors: 1,
            secret: SECRET.into(),
            identity: 1,
            tcp: Some(TcpListen { ip: Ipv4Addr::LOCALHOST.into(), ports: 0..=0 }),
            io,
            memory_limit: None,
            objects: FILES.map(object).into(),
        };
        control.write_all(&line(&setup)).unwrap();
        let reports = BufReader::new(control.try_clone().unwrap()).lines();
        let address = Address::Unix(String::new());
        let mut daemon = Self { process, sandbox, control, reports, address };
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
        };
        Ticket {
            relay: None,
            batch: false,
            spare_spaces: false,
            attempt: None,
            format: ticket::FORMAT,
            secret: SECRET.into(),
            module: 5,
            name: "tester".into(),
            rank: 0,
            processors: 1,
            factor: 0,
            threshold: 1,
            debug: 0,
            args: Vec::new(),
            daemons: vec![Endpoint { identity: 1, address: self.address.clone() }],
            objects: (0..).zip(FILES).map(binding).collect(),
        }
    }

    pub fn module(&self) -> lil::Module {
        lil::Module::with_ticket(self.ticket()).unwrap()
    }

    pub fn connect(&self) -> Box<dyn Stream> {
        match &self.address {
            Address::Tcp(address) => Box::new(TcpStream::connect(address).unwrap()),
            Address::Unix(name) => {
                let address = SocketAddr::from_abstract_name(name).unwrap();
                Box::new(UnixStream::connect_addr(&address).unwrap())
            }
        }
    }

    /// A connection that is past its handshake.
    pub fn join(&self) -> Box<dyn Stream> {
        let mut stream = self.connect();
        handshake::join(&mut stream, &Secret::from(SECRET), 1, 5).unwrap();
        stream
    }

    /// One of the process's files under `/proc`.
    pub fn inspect(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.process.pid())).unwrap()
    }
}
