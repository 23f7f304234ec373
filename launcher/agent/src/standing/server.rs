//! The standing agent itself.

use std::io::{self, ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use nix::unistd::{User, geteuid};
use sng_wire::net::TcpListen;

use super::greeting::{self, PROTOCOL};
use super::timed::Timed;
use super::{Absence, Holder, HostKey, Key, client};
use crate::facts::architecture;
use crate::limits::{GREETING_TIME, STRANGERS};
use crate::sealed::channel::{self, Kind, Side};
use crate::sealed::relay;

/// A standing agent that has its port.
pub struct Server {
    listener: TcpListener,
    key: HostKey,
}

impl Server {
    /// Listens on `address`, or else on all of the host's. It takes the place of an agent with the
    /// same key that is there already or, given the user's key, of any of the user's.
    pub fn bind(key: HostKey, user: Option<&Key>, address: Option<IpAddr>) -> io::Result<Self> {
        let listener = match listen(address, key.port()) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                let other =
                    SocketAddr::new(address.unwrap_or(Ipv4Addr::LOCALHOST.into()), key.port());
                client::stop(user.map_or(Holder::Host(&key), Holder::User), other)
                    .map_err(|error| explain_taken_port(error, key.port()))?;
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
        let greeting = greeting::line(&self.key, &login.unwrap_or_default());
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

fn explain_taken_port(refusal: io::Error, port: u16) -> io::Error {
    if let Some(Absence::OtherRelease) = refusal.get_ref().and_then(|it| it.downcast_ref()) {
        return refusal;
    }
    io::Error::other(format!(
        "port {port} belongs to another program or key; \
         stop your agent there with `sng kds`, or write another port into ~/.sng_key"
    ))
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

fn attend(socket: TcpStream, key: &HostKey, stranger: Arc<()>) -> io::Result<()> {
    // Or the second of two reports in a row would wait for the first to be acknowledged.
    socket.set_nodelay(true)?;
    let ends = [socket.peer_addr()?, socket.local_addr()?];
    let (mut source, sink) = (Timed::new(&socket), socket.try_clone()?);
    let (mut incoming, outgoing) =
        channel::open(&mut source, sink, Side::Agent, PROTOCOL, Some(&key.secret))?;
    // The handshake's first message could be a replay. This record cannot.
    let (kind, _) = incoming.receive(&mut source)?;
    drop(stranger);
    match kind {
        Kind::Stop => {
            let _ = outgoing.send(Kind::Exit, &[0]);
            std::process::exit(0)
        }
        Kind::Shell => relay::run(shell(ends), incoming, socket, outgoing).map(drop),
        _ => Ok(()),
    }
}

fn shell(ends: [SocketAddr; 2]) -> Command {
    let ends = ends.map(|end| format!("{} {}", end.ip().to_canonical(), end.port()));
    let mut shell = Command::new("/bin/sh");
    // From this variable, a run learns which addresses lead from its console to here.
    shell.env("SSH_CONNECTION", ends.join(" ")).env_remove("SSH_CLIENT");
    shell.env("SNG_MACHINE", architecture());
    shell.current_dir(std::env::home_dir().filter(|it| it.is_dir()).unwrap_or_else(|| "/".into()));
    // Ctrl-C at the agent's terminal must leave the runs able to clean up.
    shell.process_group(0);
    shell
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;
    use crate::standing::key::tests::sample;

    fn serve(key: HostKey) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        thread::spawn(|| Server { listener, key }.serve());
        address
    }

    fn key_for(address: &str) -> HostKey {
        HostKey::for_host(&sample("1"), &[address]).unwrap()
    }

    #[test]
    fn the_greeting_names_the_key_after_the_version() {
        let socket = TcpStream::connect(serve(key_for("127.0.0.1"))).unwrap();
        let line = BufReader::new(socket).lines().next().unwrap().unwrap();
        assert!(matches!(
            line.split(' ').collect::<Vec<_>>()[..],
            ["sng-cid", _, "1ea52d25b7cebdbe", ..]
        ));
    }

    #[test]
    fn the_shell_is_told_what_uname_would_say() {
        let (agent, script) =
            (serve(key_for("127.0.0.1")), br#"[ "$SNG_MACHINE" = "$(uname -m)" ]"#);
        assert_eq!(client::shell(&sample("1"), agent, &script[..], vec![], vec![]).unwrap(), 0);
    }

    #[test]
    fn a_stored_key_of_a_host_still_serves_its_user() {
        let user = Key::read(&include_bytes!("../../../tests/released/samples/key-1.json")[..]);
        let host = include_bytes!("../../../tests/released/samples/host-key-1.json");
        let agent = serve(HostKey::read(&host[..]).unwrap());
        assert_eq!(
            client::shell(&user.unwrap(), agent, &b"exit 7"[..], vec![], vec![]).unwrap(),
            7
        );
    }

    #[test]
    fn a_run_uses_an_agent_only_at_the_address_that_its_key_was_made_for() {
        let run = |key| {
            let status = client::shell(&sample("1"), serve(key), &b"exit 7"[..], vec![], vec![]);
            status.map_err(|error| error.to_string())
        };
        assert_eq!(run(key_for("127.0.0.1")), Ok(7));
        assert!(run(key_for("127.0.0.2")).unwrap_err().contains("a key for 127.0.0.2 only"));
        let mut edited = key_for("127.0.0.2");
        edited.name.0 = edited.name.0.replace("127.0.0.2", "127.0.0.1");
        assert_eq!(run(edited), Err("its standing agent hung up".into()));
    }
}
