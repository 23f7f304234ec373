//! Finding a standing agent, and giving it orders.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use sng_wire::net::tune_tcp;

use super::channel::{self, Incoming, Kind, Outgoing, Side, Timed};
use super::{GREETING, Key};
use crate::limits::{GREETING_BYTES, GREETING_TIME};

/// Why a host has no standing agent for us.
#[derive(Debug, thiserror::Error)]
pub enum Absence {
    /// Its name is unknown, or there is no way to it.
    #[error("{0}")]
    Unreachable(io::Error),
    /// The connection was refused.
    #[error("nothing listens on port {0}")]
    NotRunning(u16),
    /// The host is down, or a firewall drops what is sent to the port.
    #[error("port {0} does not answer")]
    Silent(u16),
    /// Another program listens there, or an agent with another key or login.
    #[error("port {0} belongs to another program, key or login")]
    Foreign(u16),
    /// The user's agent was started by a release that speaks otherwise.
    #[error(
        "its standing agent is of another release; restart it: end `sng cid` there, and run `sng sds`"
    )]
    OtherRelease,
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
            Ok(socket) => match greets(&socket, &key.label(login)) {
                Ok(()) => return Ok(address),
                Err(error) if error.kind() == ErrorKind::Unsupported => Absence::OtherRelease,
                Err(_) => Absence::Foreign(port),
            },
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => Absence::NotRunning(port),
            Err(error) if error.kind() == ErrorKind::TimedOut => Absence::Silent(port),
            Err(error) => Absence::Unreachable(error),
        };
    }
    Err(absence)
}

/// An agent says no more until it is spoken to, so a buffer takes nothing from the handshake.
fn greets(socket: &TcpStream, label: &str) -> io::Result<()> {
    let deadline = Some(Instant::now() + GREETING_TIME);
    let (timed, mut line) =
        (Timed { socket: Arc::new(socket.try_clone()?), deadline }, String::new());
    BufReader::new(timed.take(GREETING_BYTES)).read_line(&mut line)?;
    match line.split_whitespace().skip(2).any(|it| it == label) {
        true if line.starts_with(GREETING) => Ok(()),
        true => Err(io::Error::new(ErrorKind::Unsupported, Absence::OtherRelease)),
        false => Err(io::Error::other("it is not an agent with this key")),
    }
}

fn order(key: &Key, agent: SocketAddr, kind: Kind) -> io::Result<(Incoming, Outgoing)> {
    let socket = TcpStream::connect_timeout(&agent, GREETING_TIME)?;
    tune_tcp(&socket)?;
    greets(&socket, &key.label(None))?;
    let (incoming, outgoing) =
        channel::open(socket, key, Side::Client, Instant::now() + GREETING_TIME)?;
    outgoing.send(kind, &[])?;
    Ok((incoming, outgoing))
}

/// Makes an agent exit, which ends the runs that it serves. It returns when the agent is gone.
pub fn stop(key: &Key, agent: SocketAddr) -> io::Result<()> {
    let (mut incoming, _) = order(key, agent, Kind::Stop).map_err(explain)?;
    incoming.receive().map_err(explain)?;
    match incoming.receive() {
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
    let (mut incoming, outgoing) = order(key, agent, Kind::Shell).map_err(explain)?;
    incoming.wait_for_ever()?;
    thread::Builder::new().spawn(move || {
        let _ = outgoing.send_all(Kind::Data, input);
        let _ = outgoing.send(Kind::Data, &[]);
    })?;
    loop {
        match incoming.receive().map_err(explain)? {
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
