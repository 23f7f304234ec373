//! Finding a standing agent, and giving it orders.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::thread;
use std::time::Duration;

use sng_wire::net::tune_tcp;

use super::greeting::{Greeting, PROTOCOL};
use super::timed::Timed;
use super::{Absence, HostKey, Key};
use crate::limits::GREETING_TIME;
use crate::sealed::channel::{self, Incoming, Kind, Outgoing, Side};

/// Who gives an order.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    /// The user, whom all their agents obey.
    User(&'a Key),
    /// A host, which only its own agent obeys.
    Host(&'a HostKey),
}

/// The address at which `host` has an agent that says it has `key`, and runs as `login` if that
/// is given. Nothing is sent to whatever listens there.
pub fn find(
    key: &Key,
    host: &str,
    login: Option<&str>,
    patience: Duration,
) -> Result<SocketAddr, Absence> {
    let port = key.port();
    let mut absence = Absence::NotRunning(port);
    for address in (host, port).to_socket_addrs().map_err(Absence::Unreachable)? {
        absence = match TcpStream::connect_timeout(&address, patience) {
            Ok(socket) => match recognise(key, &socket, address, login) {
                Ok(_) => return Ok(address),
                Err(absence) => absence,
            },
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => Absence::NotRunning(port),
            Err(error) if error.kind() == ErrorKind::TimedOut => Absence::Silent(port),
            Err(error) => Absence::Unreachable(error),
        };
    }
    Err(absence)
}

/// The key of the agent that greets on `socket`, if runs may use it.
fn recognise(
    key: &Key,
    socket: &TcpStream,
    agent: SocketAddr,
    login: Option<&str>,
) -> Result<HostKey, Absence> {
    let greeting = Greeting::read(socket, &key.label(), agent.port())?;
    if login.is_some_and(|login| !greeting.runs_as(login)) {
        return Err(Absence::Foreign(agent.port()));
    }
    if !greeting.name.covers(agent.ip()) {
        return Err(Absence::OtherAddress { agent, addresses: greeting.name.addresses().into() });
    }
    Ok(HostKey::named(key, greeting.name))
}

fn connect(agent: SocketAddr) -> io::Result<TcpStream> {
    let socket = TcpStream::connect_timeout(&agent, GREETING_TIME)?;
    tune_tcp(&socket).map(|()| socket)
}

fn order(
    key: &HostKey,
    socket: &TcpStream,
    kind: Kind,
) -> io::Result<(Incoming, Outgoing<TcpStream>)> {
    let (mut source, sink) = (Timed::new(socket), socket.try_clone()?);
    let (incoming, outgoing) =
        channel::open(&mut source, sink, Side::Client, PROTOCOL, Some(&key.secret))?;
    outgoing.send(kind, &[])?;
    Ok((incoming, outgoing))
}

/// Makes an agent exit, which ends the runs that it serves. It returns when the agent is gone.
/// The order gives nothing away, so it goes to an agent at any address.
///
/// If the agent's greeting rules it out, the error holds an [`Absence`].
pub fn stop(holder: Holder, agent: SocketAddr) -> io::Result<()> {
    let socket = connect(agent).map_err(explain)?;
    let greeting = |label: &str| Greeting::read(&socket, label, agent.port());
    let key = match holder {
        Holder::User(key) => greeting(&key.label()).map(|it| HostKey::named(key, it.name)),
        Holder::Host(key) => greeting(&key.label).map(|_| key.clone()),
    };
    let key = key.map_err(io::Error::other)?;
    let (mut incoming, _) = order(&key, &socket, Kind::Stop).map_err(explain)?;
    let mut source = Timed::new(&socket);
    incoming.receive(&mut source).map_err(explain)?;
    match incoming.receive(&mut source) {
        Err(error) if error.kind() == ErrorKind::TimedOut => Err(explain(error)),
        _ => Ok(()),
    }
}

/// Runs `/bin/sh` through an agent, on these three streams, and returns its exit status.
pub fn shell(
    key: &Key,
    agent: SocketAddr,
    input: impl Read + Send + 'static,
    mut output: impl Write,
    mut errors: impl Write,
) -> io::Result<u8> {
    let socket = connect(agent).map_err(explain)?;
    let key = recognise(key, &socket, agent, None).map_err(io::Error::other)?;
    let (mut incoming, outgoing) = order(&key, &socket, Kind::Shell).map_err(explain)?;
    thread::Builder::new().spawn(move || {
        let _ = outgoing.send_all(Kind::Data, input);
        let _ = outgoing.send(Kind::Data, &[]);
    })?;
    loop {
        match incoming.receive(&mut &socket).map_err(explain)? {
            (Kind::Data, data) => output.write_all(data).and_then(|()| output.flush())?,
            (Kind::Errors, data) => drop(errors.write_all(data)),
            (_, status) => return Ok(status.first().copied().unwrap_or(u8::MAX)),
        }
    }
}

fn explain(error: io::Error) -> io::Error {
    io::Error::other(match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
            "its standing agent hung up".into()
        }
        _ => format!("its standing agent: {error}"),
    })
}
