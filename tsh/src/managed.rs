//! A run's daemon: the node, and the orders of the agent that started it.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use sng_wire::control::{self, Order, Ready, Report, Setup};
use sng_wire::net::Address;
use tsh_node::Node;
use tsh_node::connection::{Body, Idle, Origin, Peer, Peers, Service};

use crate::disk::Files;
use crate::driver::{Driver, Listener, Sockets};
use crate::heap::{self, Trimmer};
use crate::polling::Poller;
use crate::resources;

/// Serves one run, as [`sng_wire::control`] describes, until `parent` finishes it or hangs up.
pub fn serve_run(mut parent: UnixStream) -> io::Result<()> {
    // Nothing follows the setup until it is answered, so the buffer takes nothing else.
    let mut line = String::new();
    if BufReader::new(&parent).read_line(&mut line)? == 0 {
        return Ok(());
    }
    match prepare(serde_json::from_str(&line)?, &parent) {
        Ok((driver, mut service, ready)) => {
            parent.write_all(&control::line(&Report::Ready(ready)))?;
            drop(parent);
            driver.run(&mut service)
        }
        Err(error) => parent.write_all(&control::line(&Report::Failed(error.to_string()))),
    }
}

fn prepare(setup: Setup, parent: &UnixStream) -> io::Result<(Driver, Managed, Ready)> {
    resources::raise_file_limit();
    heap::keep_freed_memory();
    let memory_limit = (setup.memory_limit).map_or_else(resources::default_memory_limit, |bytes| {
        bytes.try_into().unwrap_or(usize::MAX)
    });
    let disk =
        setup.journaling.as_ref().map(|it| Files::open(it.directory.as_deref())).transpose()?;
    let disk = disk.map(|it| Box::new(it) as _);
    let node =
        Node::with_disk(&setup, memory_limit, disk, Instant::now()).map_err(io::Error::other)?;

    let mut sockets = Sockets { listeners: Vec::new(), parent: Some(parent.try_clone()?.into()) };
    let far = setup.links.neighbours.iter().flat_map(|it| &it.daemons).copied().map(Some);
    for door in [None].into_iter().chain(far) {
        let address = Address::of(&setup.secret, setup.identity, door.unwrap_or(setup.identity));
        sockets.listeners.push(Listener { socket: address.bind()?.into(), door });
    }
    let mut tcp = None;
    if let Some(listen) = setup.links.listen {
        let listener = listen.bind()?;
        tcp = Some(listener.local_addr()?);
        sockets.listeners.push(listener.into());
    }
    let (driver, fallback) = Driver::new(setup.io, sockets)?;
    let ready = Ready { tcp, io: driver.io(), fallback };
    let service = Managed {
        node,
        poller: Poller::default(),
        parent: None,
        orders: Vec::new(),
        trimmer: Trimmer::default(),
    };
    Ok((driver, service, ready))
}

struct Managed {
    node: Node,
    poller: Poller,
    /// `None` once the agent has gone.
    parent: Option<Peer>,
    /// The start of an order's line.
    orders: Vec<u8>,
    trimmer: Trimmer,
}

impl Managed {
    fn obey(&mut self, parent: Peer, bytes: &[u8], peers: &mut Peers) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.orders.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let order = serde_json::from_slice(&std::mem::take(&mut self.orders));
            // What is reported must follow from all that has come before.
            self.node.settle(Instant::now(), peers);
            let report = match order {
                Ok(Order::ModuleEnded(module)) => {
                    self.node.module_ended(module);
                    continue;
                }
                Ok(Order::Journal(order)) => {
                    self.node.journal(order, peers);
                    continue;
                }
                Ok(Order::Suspended(is_suspended)) => {
                    self.node.set_suspended(is_suspended);
                    continue;
                }
                Ok(Order::GiveUp) => {
                    self.node.give_up();
                    continue;
                }
                Ok(Order::Audit(module)) => {
                    self.node.audit(module);
                    continue;
                }
                Ok(Order::Link(neighbour, address)) => {
                    self.node.call(neighbour, address, peers);
                    continue;
                }
                Ok(Order::Expect(guest)) => {
                    self.node.expect(guest, Instant::now());
                    Report::Expecting(guest)
                }
                Ok(Order::RollBack(_)) => Report::RolledBack,
                Ok(Order::Status) => Report::Status(self.node.status(Instant::now())),
                Ok(Order::Finish) => {
                    self.node.audit_all();
                    peers.finish(parent);
                    Report::Finished(self.node.status(Instant::now()))
                }
                Err(error) => Report::Fault(format!("tsh cannot read its agent's order: {error}")),
            };
            self.pass_on_reports(parent, peers);
            peers.to(parent).push(&control::line(&report));
        }
    }

    fn pass_on_reports(&mut self, parent: Peer, peers: &mut Peers) {
        for report in self.node.take_reports() {
            peers.to(parent).push(&control::line(&report));
        }
    }
}

impl Service for Managed {
    fn opened(&mut self, peer: Peer, origin: Origin, now: Instant, peers: &mut Peers) {
        match origin {
            Origin::Parent => self.parent = Some(peer),
            _ => self.node.opened(peer, origin, now, peers),
        }
    }

    fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        if self.parent == Some(peer) {
            self.obey(peer, bytes, peers);
        } else {
            self.node.received(peer, bytes, peers);
        }
    }

    fn missing_body(&self, peer: Peer) -> usize {
        self.node.missing_body(peer)
    }

    fn lend_body(&mut self, peer: Peer) -> Option<Body> {
        self.node.lend_body(peer)
    }

    fn return_body(&mut self, peer: Peer, body: Body, peers: &mut Peers) {
        self.node.return_body(peer, body, peers);
    }

    fn sent(&mut self, peer: Peer, total: u64, peers: &mut Peers) {
        self.node.sent(peer, total, peers);
    }

    fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        self.parent.take_if(|parent| *parent == peer);
        self.node.closed(peer, peers);
    }

    fn cannot_accept(&mut self, error: &io::Error, peers: &mut Peers) {
        self.node.cannot_accept(error, peers);
    }

    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle {
        let Some(parent) = self.parent else { return Idle::Stop };
        let idle = self.poller.serve(&mut self.node, now, peers);
        self.pass_on_reports(parent, peers);
        let trim = self.trimmer.observe(self.node.own_memory(), now);
        match self.node.idle(now, peers) {
            Idle::WaitUntil(deadline) => idle.no_later_than(Some(deadline)),
            _ => idle,
        }
        .no_later_than(trim)
    }
}
