//! A module's socket, which lets others run between any two steps.

use std::rc::Rc;

use sng_wire::handshake::{Greeting, Hello, VERSIONS, Welcome};
use zerocopy::{FromBytes, IntoBytes};

use crate::shared::{Shared, Socket};
use crate::support::{Reply, SECRET, next_reply};

pub struct Connection {
    shared: Rc<Shared>,
    pub socket: Socket,
    /// What has been taken from the socket, and not used yet.
    inbox: Vec<u8>,
}

impl Connection {
    /// From the module's host to a node's.
    pub async fn open(shared: &Rc<Shared>, module: u32, from: usize, to: usize) -> Self {
        let socket = shared.connect(from, to);
        let mut this = Self { shared: shared.clone(), socket, inbox: Vec::new() };
        let greeting = Greeting::read_from_bytes(&this.read(size_of::<Greeting>()).await).unwrap();
        let hello = Hello::new(&greeting, &SECRET.into(), module, VERSIONS, [0; 16]);
        this.write(hello.as_bytes()).await;
        this.read(size_of::<Welcome>()).await;
        this
    }

    /// Returns as soon as the last byte is beyond recall.
    pub async fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            self.shared.pause().await;
            let (part, rest) = bytes.split_at(bytes.len().min(self.shared.amount()));
            self.socket.send(part);
            bytes = rest;
        }
    }

    async fn receive(&mut self) {
        self.shared.pause().await;
        let has_input = || {
            let input = self.socket.input.borrow();
            let is_dropped = input.has_ended && !self.shared.may_drop_clients.get();
            assert!(!is_dropped, "the daemon has dropped an honest client");
            !input.bytes.is_empty()
        };
        self.shared.until(has_input).await;
        self.inbox.extend(self.socket.take(self.shared.amount()));
    }

    pub async fn read(&mut self, len: usize) -> Vec<u8> {
        while self.inbox.len() < len {
            self.receive().await;
        }
        self.inbox.drain(..len).collect()
    }

    fn take_reply(&mut self) -> Option<Reply> {
        let mut rest = &self.inbox[..];
        let reply = next_reply(&mut rest)?;
        self.inbox = rest.into();
        Some(reply)
    }

    pub async fn reply(&mut self) -> Reply {
        loop {
            match self.take_reply() {
                Some(reply) => return reply,
                None => self.receive().await,
            }
        }
    }

    /// The next reply, if the daemon has sent all of it.
    pub fn sent_reply(&mut self) -> Option<Reply> {
        self.inbox.extend(self.socket.take(usize::MAX));
        self.take_reply()
    }

    pub async fn call(&mut self, request: &[u8]) -> Reply {
        self.write(request).await;
        self.reply().await
    }
}
