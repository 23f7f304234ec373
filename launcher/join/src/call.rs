//! A joining host's side of a call.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;

use sng_agent::sealed::Side;

use crate::greeting;
use crate::invitation::Invitation;
use crate::limits::CALLING_TIME;
use crate::session::{Offer, Session};

/// Why a host does not get in.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The run itself has said why.
    #[error("{0}")]
    Declined(String),
    /// The two would not understand each other.
    #[error("its run is of another release of sng; join with the same")]
    OtherRelease,
    /// The file has been changed.
    #[error("its run does not accept its key; copy the file again")]
    WrongKey,
    /// The port has a new owner.
    #[error("its run has ended, and another program or run has {0} now")]
    Foreign(SocketAddr),
    /// The launcher's host answers, and the port is closed.
    #[error("its run has ended, or takes no more workers: nothing listens at {0}")]
    Ended(SocketAddr),
    /// With what went wrong at each address.
    #[error(
        "its run has ended, or cannot be reached. If a firewall is in the way, open some ports and name them with \
         `prun --ports`. It tried:\n  {}", .0.join("\n  ")
    )]
    Unreachable(Vec<String>),
}

impl Refusal {
    fn of(address: SocketAddr, error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => Self::Ended(address),
            ErrorKind::WouldBlock => Self::Unreachable(vec![format!("{address}: no answer")]),
            _ => Self::Unreachable(vec![format!("{address}: {error}")]),
        }
    }
}

/// The first of the run's addresses at which it answers.
pub fn find(invitation: &Invitation) -> Result<SocketAddr, Refusal> {
    let (sender, answers) = mpsc::channel();
    for &address in &invitation.addresses {
        let (sender, invitation) = (sender.clone(), invitation.clone());
        let tried = move || sender.send(connect(address, &invitation).map(|_| address));
        thread::Builder::new().spawn(tried).map_err(|it| Refusal::of(address, &it))?;
    }
    drop(sender);
    let mut refusals = Vec::new();
    for answer in answers {
        match answer {
            Ok(address) => return Ok(address),
            Err(Refusal::OtherRelease) => return Err(Refusal::OtherRelease),
            Err(refusal) => refusals.push(refusal),
        }
    }
    // An address that both hosts have, such as a private bridge's, says nothing of the run.
    if !refusals.iter().any(|it| matches!(it, Refusal::Unreachable(_))) {
        return Err(refusals.swap_remove(0));
    }
    let lines = refusals.into_iter().flat_map(|refusal| match refusal {
        Refusal::Unreachable(lines) => lines,
        Refusal::Ended(address) => vec![format!("{address}: nothing listens")],
        Refusal::Foreign(address) => vec![format!("{address}: another program answers")],
        other => vec![other.to_string()],
    });
    Err(Refusal::Unreachable(lines.collect()))
}

/// Makes an offer to the run at that address.
pub fn call(
    invitation: &Invitation,
    address: SocketAddr,
    offer: &Offer,
) -> Result<Session, Refusal> {
    let opened = Session::open(connect(address, invitation)?, Side::Client, invitation);
    // A launcher hangs up on a wrong key without a word.
    let mut session = opened.map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidData => Refusal::WrongKey,
        _ => Refusal::of(address, &error),
    })?;
    match session.say(offer).and_then(|()| session.hear()) {
        Ok(Ok(())) => Ok(session),
        Ok(Err(reason)) => Err(Refusal::Declined(reason)),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(Refusal::Ended(address)),
        Err(error) => Err(Refusal::of(address, &error)),
    }
}

/// It says nothing, so a stranger at that address learns nothing.
fn connect(address: SocketAddr, invitation: &Invitation) -> Result<TcpStream, Refusal> {
    let mut line = Vec::new();
    let socket = TcpStream::connect_timeout(&address, CALLING_TIME).and_then(|socket| {
        socket.set_read_timeout(Some(CALLING_TIME))?;
        // A launcher says no more until it is spoken to, so a buffer takes nothing from the handshake.
        BufReader::new((&socket).take(greeting::BYTES)).read_until(b'\n', &mut line).map(|_| socket)
    });
    match socket {
        Ok(socket) if line == greeting::line(invitation).as_bytes() => Ok(socket),
        Ok(_) if line.starts_with(greeting::opening(invitation).as_bytes()) => {
            Err(Refusal::OtherRelease)
        }
        Ok(_) => Err(Refusal::Foreign(address)),
        Err(error) => Err(Refusal::of(address, &error)),
    }
}
