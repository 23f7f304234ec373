//! The launcher's side of a call.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use nix::sys::socket::{Shutdown, shutdown};
use sng_agent::sealed::Side;

use crate::greeting;
use crate::invitation::Invitation;
use crate::limits::STRANGERS;
use crate::session::{Offer, Session};

/// How long it waits for a stranger's place, or a descriptor, to become free.
const PAUSE: Duration = Duration::from_millis(10);

/// Dropping it refuses all later connections.
pub struct Door(Arc<TcpListener>);

impl Door {
    /// Gives `receive` each caller that proves the key, on a thread of its own.
    pub fn open(
        listener: TcpListener,
        invitation: Invitation,
        receive: impl Fn(Offer, Session) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (listener, host) = (Arc::new(listener), Arc::new((invitation, receive)));
        let door = Self(listener.clone());
        // Each connection holds a copy until it has proved itself.
        let strangers = Arc::new(());
        thread::Builder::new().spawn(move || {
            while Arc::strong_count(&listener) > 1 {
                let has_room = Arc::strong_count(&strangers) <= STRANGERS;
                let Some(Ok((socket, _))) = has_room.then(|| listener.accept()) else {
                    thread::sleep(PAUSE);
                    continue;
                };
                let (host, stranger) = (host.clone(), strangers.clone());
                let _ = thread::Builder::new().spawn(move || {
                    let proved = prove(socket, &host.0);
                    drop(stranger);
                    proved.map(|(offer, session)| host.1(offer, session))
                });
            }
        })?;
        Ok(door)
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        // It also ends an `accept`.
        let _ = shutdown(self.0.as_raw_fd(), Shutdown::Both);
    }
}

/// The handshake's first message could be a replay. The offer cannot.
fn prove(mut socket: TcpStream, invitation: &Invitation) -> io::Result<(Offer, Session)> {
    socket.write_all(greeting::line(invitation).as_bytes())?;
    let mut session = Session::open(socket, Side::Agent, invitation)?;
    Ok((session.hear()?, session))
}
