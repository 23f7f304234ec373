//! A running server, and the records of its protocol, written out by offset.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use crate::support::{Finished, Sandbox, Started, start, wait_until};

pub const GET: [u8; 2] = [0x01, 0x92];
pub const READ: [u8; 2] = [0x01, 0x93];

pub const DONE: [u8; 4] = [0x00, 0x01, 0x01, 0x90];
pub const OVERWRITTEN: [u8; 4] = [0x00, 0x01, 0x01, 0x94];
pub const MISS: [u8; 4] = [0x00, 0x00, 0x01, 0x92];
pub const NO_MEMORY: [u8; 4] = [0x00, 0x00, 0x01, 0x93];

/// What fills every unused byte of a request. As a host, it is still this machine.
const JUNK: u8 = 0x7f;
pub const JUNK_HOST: Ipv4Addr = Ipv4Addr::new(JUNK, JUNK, JUNK, JUNK);
pub const JUNK_LEN: i32 = -559_038_737;

/// Values of `SNG_IO`. With none named, io_uring serves where it is allowed.
pub const DRIVERS: [&str; 2] = ["", "epoll"];

const PATIENCE: Option<Duration> = Some(Duration::from_secs(120));

fn record(size: usize, fill: u8, name: &str, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut record = vec![fill; size];
    for (offset, bytes) in [(64, name.as_bytes()), (64 + name.len(), &[0])].iter().chain(fields) {
        record[*offset..][..bytes.len()].copy_from_slice(bytes);
    }
    record
}

pub fn put_head(name: &str, priority: u16, length: usize) -> Vec<u8> {
    let length = u32::try_from(length).unwrap().to_be_bytes();
    let fields = [(192, &priority.to_be_bytes()[..]), (204, &length)];
    [vec![0x01, 0x91], record(212, JUNK, name, &fields)].concat()
}

pub fn request(opcode: [u8; 2], pattern: &str, port: u16, len: i32) -> Vec<u8> {
    let fields = [(196, &port.to_be_bytes()[..]), (200, &len.to_be_bytes())];
    [opcode.into(), record(212, JUNK, pattern, &fields)].concat()
}

/// What a call-back carries.
pub fn tuple(name: &str, priority: u16, value: &[u8]) -> Vec<u8> {
    let length = u32::try_from(value.len()).unwrap().to_be_bytes();
    [&record(200, 0, name, &[(192, &length), (196, &priority.to_be_bytes())]), value].concat()
}

pub fn hit(name: &str, priority: u16, value: &[u8]) -> Vec<u8> {
    [DONE.into(), tuple(name, priority, value)].concat()
}

/// More than the kernel buffers for a connection.
pub fn large_value() -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(100_000)
}

/// Everything, up to the server's close.
pub fn rest(mut stream: &TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    stream.set_read_timeout(PATIENCE).unwrap();
    stream.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn status(mut stream: &TcpStream) -> [u8; 4] {
    let mut status = [0; 4];
    stream.read_exact(&mut status).unwrap();
    status
}

pub struct Space {
    pub process: Started,
    pub address: SocketAddr,
}

/// Runs the test against a new server on each driver, which must then still end cleanly.
pub fn on_both_drivers(flags: &[&str], test: impl Fn(&Space) + Sync) {
    std::thread::scope(|scope| {
        for io in DRIVERS {
            let test = &test;
            let thread = std::thread::Builder::new().name(format!("SNG_IO={io}"));
            let serve = move || {
                let sandbox = Sandbox::new();
                let space = Space::start(sandbox.sng(&["tsh", "0"]).args(flags).env("SNG_IO", io));
                test(&space);
                space.end(Signal::SIGTERM).succeeds();
            };
            thread.spawn_scoped(scope, serve).unwrap();
        }
    });
}

impl Space {
    pub fn start(command: &mut Command) -> Self {
        let process = start(command);
        let address = || {
            let said = process.stderr();
            assert!(!said.contains("sng: "), "it did not start");
            said.split_once("listening on ")?.1.split_once('\n')?.0.parse().ok()
        };
        wait_until("it listens", || address().is_some());
        Self { address: address().unwrap(), process }
    }

    pub fn end(self, signal: Signal) -> Finished {
        kill(self.process.pid(), signal).unwrap();
        self.process.finish()
    }

    pub fn send(&self, bytes: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.write_all(bytes).unwrap();
        stream
    }

    pub fn ask(&self, bytes: &[u8]) -> Vec<u8> {
        rest(&self.send(bytes))
    }

    pub fn put(&self, name: &str, priority: u16, value: &[u8]) -> Vec<u8> {
        self.ask(&[&put_head(name, priority, value.len()), value].concat())
    }

    /// A get that does not wait.
    pub fn take(&self, pattern: &str) -> Vec<u8> {
        self.ask(&request(GET, pattern, 0, -1))
    }

    pub fn take_when_back(&self, pattern: &str) -> Vec<u8> {
        let mut reply = Vec::new();
        wait_until("the tuple is back", || {
            reply = self.take(pattern);
            reply != MISS
        });
        reply
    }

    /// Asks, misses, and listens for the call-back.
    pub fn wait(&self, opcode: [u8; 2], pattern: &str, len: i32) -> Waiter {
        let waiter = Waiter(TcpListener::bind("127.0.0.1:0").unwrap());
        waiter.0.set_nonblocking(true).unwrap();
        assert_eq!(self.ask(&request(opcode, pattern, waiter.port(), len)), MISS);
        waiter
    }
}

pub struct Waiter(TcpListener);

impl Waiter {
    pub fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    pub fn accept(&self) -> TcpStream {
        let mut stream = None;
        wait_until("the server calls back", || {
            stream = self.0.accept().ok();
            stream.is_some()
        });
        stream.unwrap().0
    }

    pub fn receive(&self) -> Vec<u8> {
        rest(&self.accept())
    }

    /// Stops listening. The streams keep the port from being given to anyone else.
    pub fn die(self) -> [TcpStream; 2] {
        let client = TcpStream::connect(self.0.local_addr().unwrap()).unwrap();
        let accepted = self.accept();
        // Merely closing would leave it listening in a child that another test is starting.
        let listener = std::os::fd::AsRawFd::as_raw_fd(&self.0);
        nix::sys::socket::shutdown(listener, nix::sys::socket::Shutdown::Both).unwrap();
        [client, accepted]
    }
}
