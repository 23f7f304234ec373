//! A real daemon on a thread of the test.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::Ipv4Addr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sng_wire::control::{
    self, Io, Kind, Links, Neighbour, Object, ObjectStatus, Order, Ready, Report, Setup,
};
use sng_wire::journal::{Journaling, Standing};
use sng_wire::net::{Address, Endpoint, TcpListen};
use sng_wire::ticket::{self, Access, Binding, Recovery, Ticket};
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
    /// From another host, over its daemon's link.
    Tcp,
    /// The same, and through that daemon's cache.
    Cached,
    /// The same, with `--batch`. Each module is on one of two such hosts.
    Batched,
}

const HOME: u32 = 5;
const RELAYS: [u32; 2] = [6, 7];

/// One daemon.
struct Process {
    control: BufReader<UnixStream>,
    thread: JoinHandle<std::io::Result<()>>,
    ready: Ready,
}

impl Process {
    /// `None` where the machine refuses the driver.
    fn start(setup: &Setup) -> Option<Self> {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let thread = std::thread::spawn(move || tsh::serve_run(theirs));
        ours.write_all(&control::line(setup)).unwrap();
        let mut control = BufReader::new(ours);
        match report(&mut control) {
            Report::Ready(ready) if Some(ready.io) == setup.io => {
                Some(Self { control, thread, ready })
            }
            other => {
                assert!(
                    setup.io == Some(Io::Uring) && std::env::var_os("CI").is_none(),
                    "{other:?}"
                );
                std::io::stderr().write_all(format!("skipped: {other:?}\n").as_bytes()).unwrap();
                None
            }
        }
    }

    fn order(&mut self, order: &Order) {
        self.control.get_mut().write_all(&control::line(order)).unwrap();
    }
}

/// A home, and the daemons of any other hosts that its modules are on.
pub struct Daemon {
    home: Process,
    relays: Vec<Process>,
    secret: Secret,
    /// That of its modules, unless they are given another.
    pub route: Route,
    /// What every status so far has brought, since each brings only what is new.
    pub times: Vec<control::Times>,
    journaling: Option<Journaling>,
    /// How often each module has been replaced.
    attempts: HashMap<u32, u32>,
}

fn links_of_a_relay() -> Links {
    let home = Neighbour { identity: HOME, is_client: false, daemons: vec![HOME], spaces: vec![0] };
    Links { neighbours: vec![home], ..Links::default() }
}

impl Daemon {
    /// `None` where the machine refuses the driver.
    pub fn start(io: Io, route: Route) -> Option<Self> {
        Self::with_journals(io, route, None)
    }

    /// The same for a run that may recover. A thread of that can call for only one module.
    pub fn with_journals(io: Io, route: Route, journaling: Option<Journaling>) -> Option<Self> {
        let secret = Secret::random().unwrap();
        let setup = |identity, links| Setup {
            io: Some(io),
            links,
            processors: 4,
            ..Setup::new(secret.clone(), identity)
        };
        let relays = &RELAYS[..match route {
            Route::Local => 0,
            Route::Tcp | Route::Cached => 1,
            Route::Batched => 2,
        }];
        let client = |&identity| Neighbour { identity, is_client: true, ..Neighbour::default() };
        let listen = Some(TcpListen { ip: Ipv4Addr::LOCALHOST.into(), ports: 0..=0 });
        let links =
            Links { listen, neighbours: relays.iter().map(client).collect(), ..Links::default() };
        let objects =
            [("space", Kind::Space), ("pipe", Kind::Pipe { writer: WRITER, reader: READER })];
        let objects = objects.map(|(name, kind)| Object { name: name.into(), kind }).into();
        let home = Setup { objects, journaling: journaling.clone(), ..setup(HOME, links) };
        let home = Process::start(&home)?;
        let relay = |&identity| {
            let mut relay = Process::start(&setup(identity, links_of_a_relay()))?;
            relay.order(&Order::Link(HOME, home.ready.tcp?));
            Some(relay)
        };
        let relays = relays.iter().map(relay).collect::<Option<_>>()?;
        let (times, attempts) = Default::default();
        Some(Self { home, relays, secret, route, times, journaling, attempts })
    }

    fn endpoint(&self, route: Route, relay: u32) -> Endpoint {
        if route == Route::Local {
            return Endpoint::local(&self.secret, HOME);
        }
        let address = Address::of(&self.secret, relay, HOME);
        Endpoint { identity: HOME, address, host: Some(Ipv4Addr::LOCALHOST.into()) }
    }

    pub fn module(&self, module: u32) -> lil::Module {
        self.module_on(self.route, module)
    }

    pub fn module_on(&self, route: Route, module: u32) -> lil::Module {
        let relay = RELAYS[if route == Route::Batched { module as usize % 2 } else { 0 }];
        let branch = links_of_a_relay()
            .branches(0)
            .next()
            .map(|it| it.2)
            .filter(|_| route == Route::Batched);
        let bind = |name: &str, access, object| {
            let branch = branch.filter(|_| access == Access::Space);
            Binding { name: name.into(), access, daemon: 0, object, branch }
        };
        let end = if module == WRITER { Access::PipeWriter } else { Access::PipeReader };
        let recovery = self.journaling.as_ref().map(|it| Recovery {
            attempt: self.attempts.get(&module).copied().unwrap_or(0),
            home: 0,
            role: it.roles[module as usize],
            compares_values: true,
            is_durable: it.directory.is_some(),
        });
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
            arg_bytes: None,
            relay: matches!(route, Route::Cached | Route::Batched)
                .then(|| Endpoint::local(&self.secret, relay)),
            batch: false,
            spare_spaces: false,
            recovery,
            predecessor: None,
            daemons: vec![self.endpoint(route, relay)],
            objects: vec![bind("space", Access::Space, 0), bind("pipe", end, 1)],
        })
        .unwrap()
    }

    pub fn space(&self) -> lil::Space {
        self.module(WRITER).space("space").unwrap()
    }

    /// A connection that has not said anything yet.
    pub fn stranger(&self) -> UnixStream {
        let address = self.endpoint(self.route, RELAYS[0]).address;
        let socket =
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(address.name()).unwrap())
                .unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket
    }

    /// A connection past its handshake, for literal frames.
    pub fn raw(&self) -> impl Read + Write + use<> {
        let mut socket = self.stranger();
        handshake::join(&mut socket, &self.secret, HOME, WRITER).unwrap();
        socket
    }

    pub fn order(&mut self, order: &Order) {
        self.home.order(order);
    }

    pub fn status(&mut self, object: usize) -> ObjectStatus {
        self.order(&Order::Status);
        let Report::Status(mut status) = report(&mut self.home.control) else {
            panic!("no status")
        };
        self.times.append(&mut status.times);
        status.objects.remove(object)
    }

    /// Ends a module's attempt, whose threads must have ended.
    pub fn replace(&mut self, module: u32) -> Standing {
        let attempt = *self.attempts.entry(module).and_modify(|it| *it += 1).or_insert(1);
        self.standing(journal::Order::Replace { module, attempt })
    }

    pub fn review(&mut self, module: u32) -> Standing {
        self.standing(journal::Order::Review(module))
    }

    fn standing(&mut self, order: journal::Order) -> Standing {
        self.order(&Order::Journal(order));
        match report(&mut self.home.control) {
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
        assert!(matches!(report(&mut self.home.control), Report::Finished(_)));
        self.home.thread.join().unwrap().unwrap();
    }

    /// Breaks the home's lifeline, and returns what keeps the other daemons alive.
    pub fn abandon(self) -> impl Sized {
        drop(self.home.control);
        self.home.thread.join().unwrap().unwrap();
        self.relays
    }
}

/// It seals any checkpoint on the way.
fn report(control: &mut BufReader<UnixStream>) -> Report {
    loop {
        let mut line = String::new();
        control.read_line(&mut line).unwrap();
        match serde_json::from_str(&line).unwrap() {
            Report::Journal(journal::Report::Opened(_)) => {}
            Report::Journal(journal::Report::Cut) => {
                let seal = Order::Journal(journal::Order::Seal(String::new()));
                control.get_mut().write_all(&control::line(&seal)).unwrap();
            }
            report => return report,
        }
    }
}
