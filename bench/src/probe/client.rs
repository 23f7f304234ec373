//! The module on a host of clients. Each client is a thread, with its own connection.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use lil::{File, Module};
use sng_wire::ticket::Ticket;

use super::callers::{FilePart, Tuples, file_offset};
use super::echo::{Echo, Pipes, Socket};
use super::messages::{ANSWERS, DATA, FILE, Mail, ORDERS, Order, Round, pipe_names};
use super::pacing::{Caller, Client, Timed};
use super::system;
use crate::results::{Host, Object};
use crate::tally::Tally;

struct Follower<'a> {
    module: &'a Module,
    ticket: &'a Ticket,
    mail: &'a Mail,
    host: usize,
}

/// Carries out the home's orders.
pub fn follow(module: &Module, ticket: &Ticket, mail: &Mail, host: usize) -> io::Result<()> {
    let follower = Follower { module, ticket, mail, host };
    let mut files = Vec::new();
    loop {
        match mail.receive(ORDERS, host)? {
            Order::Open(count) => {
                files = (0..count).map(|_| module.file(FILE, "r+")).collect::<Result<_, _>>()?;
                let home_address = follower.home_address();
                mail.send(ANSWERS, host, &Host { home_address, ..system::describe()? })?;
            }
            Order::Prepare(round, clients) => {
                mail.send(ANSWERS, host, &follower.round(round, &clients, &mut files)?)?;
            }
            Order::Start | Order::Finish => return Ok(()),
        }
    }
}

impl Follower<'_> {
    /// Where this host reaches the daemons. Bare TCP goes there too, and so takes the same path.
    fn home_address(&self) -> Option<IpAddr> {
        self.ticket.daemons.first()?.host
    }

    fn round(&self, round: Round, clients: &[usize], files: &mut [File]) -> io::Result<Tally> {
        let mut files = files.iter_mut();
        let timed = thread::scope(|scope| {
            let (connected, connections) = mpsc::channel();
            let (mut starters, mut threads) = (Vec::new(), Vec::new());
            for &number in clients {
                let (file, connected) = (files.next(), connected.clone());
                let (starter, start) = mpsc::channel();
                starters.push(starter);
                threads.push(thread::Builder::new().spawn_scoped(scope, move || {
                    let client = self.connect(round, number, file);
                    let client =
                        client.map(|it| Client::new(it, round.point.traffic, number, round.number));
                    let _ = connected.send(());
                    client?.run(start.recv().map_err(io::Error::other)?, round.duration)
                })?);
            }
            drop(connected);
            connections.iter().take(clients.len()).for_each(drop);
            self.mail.send(ANSWERS, self.host, &())?;
            self.mail.receive::<Order>(ORDERS, self.host)?;
            let start = Instant::now();
            starters.iter().for_each(|starter| starter.send(start).unwrap_or(()));
            let join = |it: thread::ScopedJoinHandle<'_, _>| {
                it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(join).collect::<io::Result<Vec<_>>>()
        })?;
        Ok(tally(&timed))
    }

    fn connect<'a>(
        &self,
        round: Round,
        client: usize,
        file: Option<&'a mut File>,
    ) -> io::Result<Box<dyn Caller + 'a>> {
        let traffic = round.point.traffic;
        Ok(match traffic.object {
            Object::Tcp => {
                let home = self.home_address().ok_or(io::ErrorKind::AddrNotAvailable)?;
                let payload = [round.number, client as u64, traffic.bytes as u64];
                let server = SocketAddr::new(home, round.port);
                Box::new(Echo(Socket::connect(server, &self.ticket.secret, payload)?))
            }
            Object::Tuple => Box::new(Tuples::new(&self.module.space(DATA)?, traffic, client)?),
            Object::Pipe => {
                let [up, down] = pipe_names(client);
                Box::new(Echo(Pipes(
                    self.module.pipe_reader(&down)?,
                    self.module.pipe_writer(&up)?,
                )))
            }
            Object::File => {
                let file = file.ok_or(io::ErrorKind::NotFound)?;
                Box::new(FilePart { file, offset: file_offset(traffic, client) })
            }
        })
    }
}

/// The rate is over the time that any client ran, since on a crowded host they may take turns.
fn tally(clients: &[Timed]) -> Tally {
    let (mut tally, mut latencies) = (Tally::default(), sng_record::Histogram::default());
    for client in clients {
        latencies += &client.nanoseconds;
        tally.served += client.served;
        tally.unsent += client.unsent;
    }
    tally.latencies = (&latencies).into();
    let answered = latencies.len() - tally.unsent;
    let spans = clients.iter().map(|it| &it.span);
    if let Some((start, end)) =
        spans.clone().map(|it| it.start).min().zip(spans.map(|it| it.end).max())
    {
        tally.calls_per_s = answered as f64 / (end - start).as_secs_f64();
    }
    tally
}
