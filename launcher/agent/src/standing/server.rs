//! The standing agent itself.

use std::io::{self, ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use nix::unistd::{User, geteuid};
use sng_wire::net::TcpListen;

use super::channel::{self, Incoming, Kind, Outgoing, Side};
use super::{GREETING, Key, client};
use crate::limits::{GREETING_TIME, STRANGERS};

/// A standing agent that has its port.
pub struct Server {
    listener: TcpListener,
    key: Key,
}

impl Server {
    /// Listens on `address`, or else on all of the host's. It takes the place of an agent with the
    /// same key that is there already.
    pub fn bind(key: Key, address: Option<IpAddr>) -> io::Result<Self> {
        let listener = match listen(address, key.port()) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                let other =
                    SocketAddr::new(address.unwrap_or(Ipv4Addr::LOCALHOST.into()), key.port());
                client::stop(&key, other).map_err(|_| {
                    io::Error::other(format!(
                        "port {} belongs to another program or key; write another into ~/.sng_key",
                        key.port()
                    ))
                })?;
                listen_when_free(address, key.port())?
            }
            listener => listener?,
        };
        Ok(Self { listener, key })
    }

    /// Serves until it is told to stop, and then exits the process. The runs that it serves end
    /// with the process, however that ends, since their lifelines pass through it.
    pub fn serve(self) -> ! {
        let login = User::from_uid(geteuid()).ok().flatten().map(|user| user.name);
        let labels = [None, login.as_deref()].map(|login| self.key.label(login));
        let greeting = format!("{GREETING}{}\n", labels.join(" "));
        // Each connection holds a copy until it has proved itself.
        let strangers = Arc::new(());
        loop {
            let Ok((mut socket, _)) = self.listener.accept() else {
                thread::sleep(Duration::from_millis(50));
                continue;
            };
            if Arc::strong_count(&strangers) <= STRANGERS
                && socket.write_all(greeting.as_bytes()).is_ok()
            {
                let (key, stranger) = (self.key.clone(), Arc::clone(&strangers));
                let _ = thread::Builder::new().spawn(move || attend(socket, &key, stranger));
            }
        }
    }
}

/// IPv6's wildcard takes IPv4 connections too.
fn listen(address: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    let bind = |ip| TcpListen { ip, ports: port..=port }.bind();
    match bind(address.unwrap_or(Ipv6Addr::UNSPECIFIED.into())) {
        Err(error) if address.is_none() && error.kind() != ErrorKind::AddrInUse => {
            bind(Ipv4Addr::UNSPECIFIED.into())
        }
        listener => listener,
    }
}

/// An exiting process may close its connections a moment before its listener.
fn listen_when_free(address: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    let deadline = Instant::now() + GREETING_TIME;
    loop {
        match listen(address, port) {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(10)),
            listener => return listener,
        }
    }
}

fn attend(socket: TcpStream, key: &Key, stranger: Arc<()>) -> io::Result<()> {
    let ends = [socket.peer_addr()?, socket.local_addr()?];
    let deadline = Instant::now() + GREETING_TIME;
    let (mut incoming, outgoing) = channel::open(socket, key, Side::Agent, deadline)?;
    // The handshake's first message could be a replay. This record cannot.
    let (kind, _) = incoming.receive()?;
    drop(stranger);
    match kind {
        Kind::Stop => {
            let _ = outgoing.send(Kind::Exit, &[0]);
            std::process::exit(0)
        }
        Kind::Shell => {
            incoming.wait_for_ever()?;
            let outgoing = Arc::new(outgoing);
            let status = start_shell(ends).and_then(|shell| relay(shell, incoming, &outgoing));
            if let Err(error) = &status {
                outgoing.send(Kind::Errors, format!("cannot run a shell: {error}\n").as_bytes())?;
            }
            outgoing.send(Kind::Exit, &[status.unwrap_or(u8::MAX)])
        }
        _ => Ok(()),
    }
}

fn start_shell(ends: [SocketAddr; 2]) -> io::Result<Child> {
    let ends = ends.map(|end| format!("{} {}", end.ip().to_canonical(), end.port()));
    let mut shell = Command::new("/bin/sh");
    // From this variable, a run learns which addresses lead from its console to here.
    shell.env("SSH_CONNECTION", ends.join(" ")).env_remove("SSH_CLIENT");
    shell.current_dir(std::env::home_dir().filter(|it| it.is_dir()).unwrap_or_else(|| "/".into()));
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Ctrl-C at the agent's terminal must leave the runs able to clean up.
    shell.process_group(0).spawn()
}

/// Returns the shell's exit status, once its output has been sent.
fn relay(mut shell: Child, mut incoming: Incoming, outgoing: &Arc<Outgoing>) -> io::Result<u8> {
    let (mut input, errors, sender) = (shell.stdin.take(), shell.stderr.take(), outgoing.clone());
    let feed = move || {
        // To the very end: a socket that is closed with bytes unread loses those that it sent last.
        while let Ok((Kind::Data, data)) = incoming.receive() {
            input.take_if(|input| data.is_empty() || input.write_all(data).is_err());
        }
    };
    let (sending, errors_sent) = mpsc::channel::<()>();
    let complain = move || {
        let _sending = sending;
        errors.map(|errors| sender.send_all(Kind::Errors, errors))
    };
    let started = thread::Builder::new().spawn(feed).and(thread::Builder::new().spawn(complain));
    if let Some(output) = shell.stdout.take().filter(|_| started.is_ok()) {
        let _ = outgoing.send_all(Kind::Data, output);
    }
    let status = shell.wait()?;
    // A process that the shell left behind may hold its standard error.
    let _ = errors_sent.recv_timeout(Duration::from_secs(1));
    started.map(|_| status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;
    use crate::standing::key::tests::sample;

    #[test]
    fn the_greeting_names_the_key_after_the_version() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        thread::spawn(|| Server { listener, key: sample("1") }.serve());
        let line = BufReader::new(socket).lines().next().unwrap().unwrap();
        assert!(matches!(
            line.split(' ').collect::<Vec<_>>()[..],
            ["sng-cid", _, "1ea52d25b7cebdbe", _]
        ));
    }
}
