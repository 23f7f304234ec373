//! A real daemon on a thread of the test.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sng_wire::control::{self, Io, Kind, Object, ObjectStatus, Order, Report, Setup};
use sng_wire::net::{Address, Endpoint, TcpListen};
use sng_wire::ticket::{self, Access, Binding, Ticket};
use sng_wire::{Secret, handshake, journal};

pub const SPACE: usize = 0;
pub const PIPE: usize = 1;
pub const WRITER: u32 = 0;
pub const READER: u32 = 1;

const DEADLINE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Tcp,
    /// A ring, if shared memory is to be had.
    Local,
    Batch,
    /// Batched, through a second daemon.
    Relay,
}

pub struct Daemon {
    control: BufReader<UnixStream>,
    thread: JoinHandle<std::io::Result<()>>,
    secret: Secret,
    endpoint: Endpoint,
    relay: Option<Box<Self>>,
    pub writes_behind: bool,
    /// What every status so far has brought, since each brings only what is new.
    pub times: Vec<control::Times>,
}

impl Daemon {
    /// `None` where the machine refuses the driver.
    pub fn start(io: Io, route: Route) -> Option<Self> {
        Self::start_as(5, io, route, Secret::random().unwrap())
    }

    fn start_as(identity: u32, io: Io, route: Route, secret: Secret) -> Option<Self> {
        let relay = match route {
            Route::Relay => Some(Box::new(Self::start_as(6, io, Route::Local, secret.clone())?)),
            _ => None,
        };
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let thread = std::thread::spawn(move || tsh::serve_run(theirs));
        let objects =
            [("space", Kind::Space), ("pipe", Kind::Pipe { writer: WRITER, reader: READER })];
        let setup = Setup {
            copies: Vec::new(),
            secret: secret.clone(),
            identity,
            tcp: matches!(route, Route::Tcp | Route::Relay)
                .then(|| TcpListen { ip: Ipv4Addr::LOCALHOST.into(), ports: 0..=0 }),
            io: Some(io),
            memory_limit: None,
            processors: 1,
            objects: objects.map(|(name, kind)| Object { name: name.into(), kind }).into(),
        };
        ours.write_all(&control::line(&setup)).unwrap();
        let mut control = BufReader::new(ours);
        match report(&mut control) {
            Report::Ready(ready) => {
                assert_eq!(ready.io, io);
                let address = ready.tcp.map_or(Address::Unix(ready.unix), Address::Tcp);
                let endpoint = Endpoint { identity, address };
                let writes_behind = matches!(route, Route::Batch | Route::Relay);
                let times = Vec::new();
                Some(Self { control, thread, secret, endpoint, relay, writes_behind, times })
            }
            other => {
                assert!(io == Io::Uring && std::env::var_os("CI").is_none(), "{other:?}");
                std::io::stderr().write_all(format!("skipped: {other:?}\n").as_bytes()).unwrap();
                None
            }
        }
    }

    pub fn module(&self, module: u32) -> lil::Module {
        self.attempt(module, None)
    }

    /// With an attempt, the module is a worker under `--ft`.
    pub fn attempt(&self, module: u32, attempt: Option<u32>) -> lil::Module {
        let bind =
            |name: &str, access, object| Binding { name: name.into(), access, daemon: 0, object };
        let end = if module == WRITER { Access::PipeWriter } else { Access::PipeReader };
        lil::Module::with_ticket(Ticket {
            format: ticket::FORMAT,
            secret: self.secret.clone(),
            module,
            name: "test".into(),
            rank: 0,
            processors: 1,
            factor: 0,
            threshold: 1,
            debug: 0,
            args: Vec::new(),
            relay: self.relay.as_ref().map(|relay| relay.endpoint.clone()),
            batch: self.writes_behind,
            spare_spaces: false,
            attempt,
            daemons: vec![self.endpoint.clone()],
            objects: vec![bind("space", Access::Space, 0), bind("pipe", end, 1)],
        })
        .unwrap()
    }

    pub fn space(&self) -> lil::Space {
        self.module(WRITER).space("space").unwrap()
    }

    /// A connection that has not said anything yet.
    pub fn stranger(&self) -> socket2::Socket {
        let fd: OwnedFd = match &self.endpoint.address {
            Address::Tcp(address) => TcpStream::connect(address).unwrap().into(),
            Address::Unix(name) => {
                UnixStream::connect_addr(&SocketAddr::from_abstract_name(name).unwrap())
                    .unwrap()
                    .into()
            }
        };
        let socket = socket2::Socket::from(fd);
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket
    }

    /// A connection past its handshake, for literal frames.
    pub fn raw(&self) -> impl Read + Write + use<> {
        let mut socket = self.stranger();
        handshake::join(&mut socket, &self.secret, self.endpoint.identity, WRITER).unwrap();
        socket
    }

    pub fn order(&mut self, order: &Order) {
        self.control.get_mut().write_all(&control::line(order)).unwrap();
    }

    pub fn status(&mut self, object: usize) -> ObjectStatus {
        self.order(&Order::Status);
        let Report::Status(mut status) = report(&mut self.control) else { panic!("no status") };
        self.times.append(&mut status.times);
        status.objects.remove(object)
    }

    pub fn journal(&mut self, order: journal::Order) -> journal::Standing {
        self.order(&Order::Journal(order));
        match report(&mut self.control) {
            Report::Journal(journal::Report::Standing(_, standing)) => standing,
            other => panic!("{other:?}"),
        }
    }

    pub fn wait_until(&mut self, object: usize, condition: impl Fn(&ObjectStatus) -> bool) {
        let start = Instant::now();
        while !condition(&self.status(object)) {
            assert!(start.elapsed() < DEADLINE, "{:?}", self.status(object));
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn finish(mut self) {
        self.order(&Order::Finish);
        assert!(matches!(report(&mut self.control), Report::Finished(_)));
        self.thread.join().unwrap().unwrap();
    }

    /// Breaks the lifeline.
    pub fn abandon(self) {
        drop(self.control);
        self.thread.join().unwrap().unwrap();
    }
}

fn report(control: &mut BufReader<UnixStream>) -> Report {
    let mut line = String::new();
    control.read_line(&mut line).unwrap();
    serde_json::from_str(&line).unwrap()
}
