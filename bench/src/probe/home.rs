//! The module on the home. It leads the rounds, answers bare TCP and pipes, and watches the daemons.

use std::fs::File;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::thread;
use std::time::Duration;

use lil::{Module, Space};
use sng_wire::Secret;
use sng_wire::net::{Endpoint, TcpListen};
use sng_wire::ticket::Ticket;

use super::callers::{file_offset, tuple_name};
use super::echo::{self, Pipes};
use super::messages::{
    ANSWERS, DATA, FILE, Mail, ORDERS, Order, Program, Report, Round, pipe_names,
};
use super::payload::{check, payload};
use super::system::{self, Server};
use crate::results::{Direction, Host, Object, Traffic};
use crate::tally::Tally;

struct Leader<'a> {
    module: &'a Module,
    mail: &'a Mail,
    hosts: usize,
    space: Space,
    tsh: Server,
    /// The file object behind its daemon's back, and that daemon.
    file: Option<(File, Server)>,
}

/// Measures the program on standard input.
pub fn lead(module: &Module, ticket: &Ticket, mail: &Mail) -> io::Result<()> {
    let program: Program = serde_json::from_reader(io::stdin().lock())?;
    let (file, hosts) = open(&program, mail)?;
    let port = listen(&program, &hosts, &ticket.secret)?;
    report(&Report::Hosts([system::describe()?].into_iter().chain(hosts).collect()))?;
    let leader = Leader {
        module,
        mail,
        hosts: program.hosts,
        space: module.space(DATA)?,
        tsh: keeper(ticket, DATA)?,
        file: file.map(|file| keeper(ticket, FILE).map(|fah| (file, fah))).transpose()?,
    };
    for (number, &point) in (0..).zip(&program.points) {
        report(&leader.round(Round { point, number, duration: program.duration, port })?)?;
    }
    (0..program.hosts).try_for_each(|host| mail.send(ORDERS, host, &Order::Finish))
}

/// The daemon that holds an object.
fn keeper(ticket: &Ticket, object: &str) -> io::Result<Server> {
    let binding = ticket.objects.iter().find(|it| it.name == object);
    let daemon = binding.and_then(|it| ticket.daemons.get(it.daemon));
    let identity = daemon.ok_or(io::ErrorKind::NotFound)?.identity;
    // Over loopback, the ticket's own address for it is the relay's.
    Server::listening_at(&Endpoint::local(&ticket.secret, identity).address)
}

fn report(report: &Report) -> io::Result<()> {
    io::stdout().write_all(&sng_wire::control::line(report))
}

/// Has every client open the file, which then needs no name, and so cannot be left behind.
fn open(program: &Program, mail: &Mail) -> io::Result<(Option<File>, Vec<Host>)> {
    let (clients, path) = (program.most_clients(Object::File), &program.file);
    let create = || File::options().read(true).write(true).create_new(true).mode(0o600).open(path);
    let file = (clients > 0)
        .then(create)
        .transpose()
        .map_err(|error| io::Error::other(format!("cannot create {}: {error}", path.display())))?;
    let name = file.as_ref().map(|_| system::Doomed::new(path)).transpose()?;
    for host in 0..program.hosts {
        mail.send(ORDERS, host, &Order::Open((host..clients).step_by(program.hosts).len()))?;
    }
    let hosts: io::Result<_> = (0..program.hosts).map(|host| mail.receive(ANSWERS, host)).collect();
    drop(name);
    Ok((file, hosts?))
}

/// Starts the echo server if any round needs it, and returns its port.
fn listen(program: &Program, hosts: &[Host], secret: &Secret) -> io::Result<u16> {
    let ips: Vec<_> = hosts.iter().filter_map(|host| host.home_address).collect();
    let Some(&first) = ips.first().filter(|_| program.most_clients(Object::Tcp) > 0) else {
        return Ok(0);
    };
    let bind = |ip| TcpListen { ip, ports: program.ports.clone() }.bind();
    let has_v6 = ips.iter().any(IpAddr::is_ipv6);
    let any = if has_v6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    // Behind address translation, the address that the clients use is not this host's own.
    let own = ips.iter().all(|&ip| ip == first).then(|| bind(first).ok()).flatten();
    let listener = own.map_or_else(|| bind(any), Ok)?;
    let (port, secret) = (listener.local_addr()?.port(), secret.clone());
    thread::Builder::new().spawn(move || echo::serve_tcp(&listener, &secret))?;
    Ok(port)
}

impl Leader<'_> {
    fn round(&self, round: Round) -> io::Result<Report> {
        let traffic = round.point.traffic;
        let payload_of = |client| payload(round.number, client, traffic.bytes);
        let mut echoes = Vec::new();
        for client in 0..traffic.clients {
            if traffic.object == Object::Pipe {
                let ([up, down], payload) = (pipe_names(client), payload_of(client));
                let pipes = Pipes(self.module.pipe_reader(&up)?, self.module.pipe_writer(&down)?);
                echoes.push(thread::Builder::new().spawn(move || echo::serve(pipes, &payload))?);
            } else if traffic.direction == Direction::Down {
                self.stock(traffic, client, &payload_of(client))?;
            }
        }
        let daemon = match &self.file {
            Some((_, fah)) if traffic.object == Object::File => fah,
            _ => &self.tsh,
        };
        let servers: &[_] = match traffic.object {
            Object::Tcp => &[&Server::this()],
            Object::Tuple | Object::Pipe => &[daemon],
            // Calls that come over a link reach `fah` through `tsh`.
            Object::File => &[daemon, &self.tsh],
        };
        let cpu_time = || servers.iter().map(|it| it.cpu_time()).sum::<io::Result<Duration>>();
        let hosts = self.prepare(round)?;
        let before = cpu_time()?;
        hosts.iter().try_for_each(|&host| self.mail.send(ORDERS, host, &Order::Start))?;
        let mut tally = Tally::default();
        for host in hosts {
            tally.add(&self.mail.receive(ANSWERS, host)?);
        }
        let cpu = cpu_time()?.saturating_sub(before);
        for echo in echoes {
            echo.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        if traffic.direction == Direction::Up {
            (0..traffic.clients).try_for_each(|it| self.verify(traffic, it, &payload_of(it)))?;
        }
        self.space.clear()?;
        Ok(Report::Round { tally, cpu, io: daemon.driver()? })
    }

    /// Returns the hosts that take part, once their clients have connected.
    fn prepare(&self, round: Round) -> io::Result<Vec<usize>> {
        let mut hosts = Vec::new();
        for host in 0..self.hosts {
            let clients: Vec<_> = round.point.clients_on(host, self.hosts).collect();
            if !clients.is_empty() {
                self.mail.send(ORDERS, host, &Order::Prepare(round, clients))?;
                hosts.push(host);
            }
        }
        hosts.iter().try_for_each(|&host| self.mail.receive::<()>(ANSWERS, host))?;
        Ok(hosts)
    }

    /// Lays out what a client is to fetch.
    fn stock(&self, traffic: Traffic, client: usize, payload: &[u8]) -> io::Result<()> {
        match (traffic.object, &self.file) {
            (Object::Tuple, _) => (0..traffic.depth)
                .try_for_each(|place| self.space.put(tuple_name(client, place), payload).map(drop))
                .map_err(Into::into),
            (Object::File, Some((file, _))) => {
                file.write_all_at(&payload.repeat(traffic.depth), file_offset(traffic, client))
            }
            _ => Ok(()),
        }
    }

    /// Checks what a client's last batch left with a daemon.
    fn verify(&self, traffic: Traffic, client: usize, payload: &[u8]) -> io::Result<()> {
        match (traffic.object, &self.file) {
            (Object::Tuple, _) => (0..traffic.depth).try_for_each(|place| {
                let tuple = self.space.try_get(tuple_name(client, place))?;
                check(&mut tuple.map(|it| it.value).unwrap_or_default(), payload)
            }),
            (Object::File, Some((file, _))) => {
                let mut written = vec![0; payload.len() * traffic.depth];
                file.read_exact_at(&mut written, file_offset(traffic, client))?;
                written.chunks_mut(payload.len()).try_for_each(|it| check(it, payload))
            }
            _ => Ok(()),
        }
    }
}
