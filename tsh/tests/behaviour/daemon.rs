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
    /// The store, or a Unix socket where no shared memory is to be had.
    Local,
    /// A Unix socket even beside the store, as for a worker under `--ft`.
    Journaled,
    Tcp,
    /// The same, with a second daemon as the cache of the module's host.
    Cached,
}

pub struct Daemon {
    control: BufReader<UnixStream>,
    thread: JoinHandle<std::io::Result<()>>,
    secret: Secret,
    unix: Endpoint,
    tcp: Endpoint,
    /// That of its modules, unless they are given another.
    pub route: Route,
    relay: Option<Box<Self>>,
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
            Route::Cached => Some(Box::new(Self::start_as(6, io, Route::Local, secret.clone())?)),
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
            tcp: Some(TcpListen { ip: Ipv4Addr::LOCALHOST.into(), ports: 0..=0 }),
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
                let addresses = [Address::Unix(ready.unix), Address::Tcp(ready.tcp.unwrap())];
                let [unix, tcp] = addresses.map(|address| Endpoint { identity, address });
                Some(Self { control, thread, secret, unix, tcp, route, relay, times: Vec::new() })
            }
            other => {
                assert!(io == Io::Uring && std::env::var_os("CI").is_none(), "{other:?}");
                std::io::stderr().write_all(format!("skipped: {other:?}\n").as_bytes()).unwrap();
                None
            }
        }
    }

    fn endpoint(&self, route: Route) -> &Endpoint {
        if matches!(route, Route::Local | Route::Journaled) { &self.unix } else { &self.tcp }
    }

    pub fn module(&self, module: u32) -> lil::Module {
        self.module_on(self.route, module, None)
    }

    /// With an attempt, the module is a worker under `--ft`.
    pub fn module_on(&self, route: Route, module: u32, attempt: Option<u32>) -> lil::Module {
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
            relay: (route == Route::Cached).then(|| self.relay.as_ref().unwrap().unix.clone()),
            batch: false,
            spare_spaces: false,
            attempt: attempt.or((route == Route::Journaled).then_some(0)),
            daemons: vec![self.endpoint(route).clone()],
            objects: vec![bind("space", Access::Space, 0), bind("pipe", end, 1)],
        })
        .unwrap()
    }

    pub fn space(&self) -> lil::Space {
        self.module(WRITER).space("space").unwrap()
    }

    /// A connection that has not said anything yet.
    pub fn stranger(&self) -> socket2::Socket {
        let fd: OwnedFd = match &self.endpoint(self.route).address {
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
        handshake::join(&mut socket, &self.secret, self.unix.identity, WRITER).unwrap();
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

    pub fn wait_until(&mut self, object: usize, mut condition: impl FnMut(&ObjectStatus) -> bool) {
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
