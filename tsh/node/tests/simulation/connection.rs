//! A module's connection, on a socket or a real ring, which lets others run between any two steps.

use std::rc::Rc;

use sng_wire::control;
use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome, flag};
use sng_wire::handshake::{Greeting, Hello, VERSIONS, Welcome};
use sng_wire::ring::{ClientEnd, Region, Want};
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

use super::network::{HOME, SECRET, Shared, Socket, endpoint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A socket straight to the home.
    Socket,
    /// A ring to this host's daemon, which is the home or a relay.
    Ring { host: usize, is_lazy: bool },
    /// A ring to this host's daemon, for its cache.
    Cache(usize),
}

pub struct Reply {
    pub outcome: Outcome,
    pub name: Vec<u8>,
    pub body: Vec<u8>,
}

pub struct Connection {
    shared: Rc<Shared>,
    pub socket: Socket,
    /// With a second mapping of its memory.
    pub ring: Option<(ClientEnd, Region)>,
}

pub fn frame(op: Op, flags: u8, object: u32, name: &[u8], body: &[u8]) -> Vec<u8> {
    let header = Header::new(op as u8, 0, name.len(), body.len());
    [Header { flags, object: object.into(), ..header }.as_bytes(), name, body].concat()
}

impl Connection {
    pub async fn open(shared: &Rc<Shared>, module: u32, route: Route) -> Self {
        Self::open_to(shared, module, route, HOME, HOME).await
    }

    /// `from` is the module's host, if the route does not say.
    pub async fn open_to(
        shared: &Rc<Shared>,
        module: u32,
        route: Route,
        from: usize,
        home: usize,
    ) -> Self {
        let (host, is_lazy) = match route {
            Route::Socket => (home, false),
            Route::Ring { host, is_lazy } => (host, is_lazy),
            Route::Cache(host) => (host, false),
        };
        let socket = shared.connect(
            if route == Route::Socket { from } else { host },
            host,
            route != Route::Socket,
        );
        let mut this = Self { shared: shared.clone(), socket, ring: None };
        let greeting = Greeting::read_from_bytes(&this.read(size_of::<Greeting>()).await).unwrap();
        this.write(Hello::new(&greeting, &SECRET.into(), module, VERSIONS, [0; 16]).as_bytes())
            .await;
        this.read(size_of::<Welcome>()).await;
        if route != Route::Socket {
            let is_relayed = host != home && route != Route::Cache(host);
            let body = if is_relayed { control::line(&endpoint(home)) } else { Vec::new() };
            this.write(&frame(Op::Attach, u8::from(is_lazy) * flag::LAZY, 0, b"", &body)).await;
            this.read(1).await;
            let input = &this.socket.input;
            shared.until(|| input.borrow().descriptor.is_some()).await;
            let descriptor = this.socket.input.borrow_mut().descriptor.take().unwrap();
            let map = || Region::open(descriptor.try_clone().unwrap()).unwrap();
            this.ring = Some((ClientEnd::new(map()), map()));
        }
        this
    }

    pub fn announce(&mut self, is_waiting: bool) {
        if self.ring.as_mut().is_some_and(|(end, _)| end.announce(is_waiting)) {
            self.socket.send(&[0]);
        }
    }

    /// Returns as soon as the last byte is beyond recall.
    pub async fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            self.shared.pause().await;
            let part = &bytes[..bytes.len().min(self.shared.amount())];
            let count = match &mut self.ring {
                Some((end, _)) => end.write(part).unwrap(),
                None => {
                    self.socket.send(part);
                    part.len()
                }
            };
            self.announce(false);
            bytes = &bytes[count..];
            if count == 0 {
                self.wait(Want::Room).await;
            }
        }
    }

    /// Returns as soon as the last byte is read.
    async fn read(&mut self, len: usize) -> Vec<u8> {
        let (mut bytes, mut filled) = (vec![0; len], 0);
        while filled < len {
            self.shared.pause().await;
            let part = &mut bytes[filled..len.min(filled + self.shared.amount())];
            let count = match &mut self.ring {
                Some((end, _)) => end.read(part).unwrap(),
                None => {
                    let taken = self.socket.take(part.len());
                    part[..taken.len()].copy_from_slice(&taken);
                    taken.len()
                }
            };
            filled += count;
            if count == 0 {
                self.wait(Want::Reply).await;
            }
        }
        bytes
    }

    async fn wait(&mut self, want: Want) {
        self.announce(true);
        self.shared.pause().await;
        if self.ring.as_mut().is_none_or(|(end, _)| end.may_sleep(want).unwrap()) {
            let input = &self.socket.input;
            let has_input = || {
                assert!(
                    !input.borrow().has_ended || self.shared.may_drop_clients.get(),
                    "the daemon has dropped an honest client"
                );
                !input.borrow().bytes.is_empty()
            };
            self.shared.until(has_input).await;
            if self.ring.is_some() {
                self.socket.take(64);
            }
        }
    }

    pub async fn reply(&mut self) -> Reply {
        let header = Header::read_from_bytes(&self.read(HEADER_BYTES).await).unwrap();
        let outcome = Outcome::try_read_from_bytes(&[header.code]).unwrap();
        let name = self.read(header.name_len.into()).await;
        Reply { outcome, name, body: self.read(header.body_bytes()).await }
    }

    pub async fn call(&mut self, request: &[u8]) -> Reply {
        self.write(request).await;
        self.reply().await
    }
}
