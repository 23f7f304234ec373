//! Taking connections, and admitting those that prove the run's secret.

use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use bytes::Bytes;
use nix::libc::EMFILE;
use sng_wire::control::Report;
use sng_wire::handshake::{Greeting, Hello, VERSIONS};
use sng_wire::limits::HANDSHAKE_TIME;
use socket2::Socket;
use tokio::io::unix::AsyncFd;
use tokio::time::{sleep, timeout};
use zerocopy::IntoBytes;

use crate::driver::Driver;
use crate::limits::RETRY_TIME;
use crate::link::Link;
use crate::readiness::watch;
use crate::session;
use crate::spare::Spare;
use crate::state::State;

pub(crate) struct Listener {
    socket: AsyncFd<Socket>,
}

impl Listener {
    pub(crate) fn new(socket: OwnedFd) -> io::Result<Self> {
        let socket = Socket::from(socket);
        socket.set_nonblocking(true)?;
        Ok(Self { socket: watch(socket)? })
    }

    pub(crate) async fn serve<D: Driver>(self, state: Rc<State>) {
        loop {
            match self.accept(&state.spare).await.and_then(Link::<D>::new) {
                Ok(link) => drop(tokio::task::spawn_local(converse(link, state.clone()))),
                Err(_) => sleep(RETRY_TIME).await,
            }
        }
    }

    async fn accept(&self, spare: &Spare) -> io::Result<OwnedFd> {
        let attempt = |socket: &Socket| {
            let _ = spare.keep();
            socket.accept().or_else(|error| {
                if error.raw_os_error() != Some(EMFILE) {
                    return Err(error);
                }
                spare.give_up();
                socket.accept()
            })
        };
        Ok(self.socket.async_io(tokio::io::Interest::READABLE, attempt).await?.0.into())
    }
}

async fn converse<D: Driver>(mut link: Link<D>, state: Rc<State>) {
    if let Ok(Ok(Some(module))) = timeout(HANDSHAKE_TIME, admit(&mut link, &state)).await {
        // A connection that fails concerns nobody else, and the session reports what it loses.
        let _ = session::serve(&mut link, &state, module).await;
    }
}

/// Returns the client's module.
async fn admit<D: Driver>(link: &mut Link<D>, state: &State) -> io::Result<Option<u32>> {
    let greeting = Greeting::random(state.identity)?;
    link.send([Bytes::copy_from_slice(greeting.as_bytes())]).await?;
    let hello: Hello = link.receive().await?;
    let Some(admission) = greeting.admit(&hello, &state.secret) else { return Ok(None) };
    let (module, versions) = (admission.module, admission.versions);
    let compatible = VERSIONS.agree(versions).is_some();
    state.joined.borrow_mut().insert(module);
    if !compatible {
        state.report(Report::Incompatible { module, versions });
    }
    link.send([Bytes::copy_from_slice(admission.welcome.as_bytes())]).await?;
    Ok(compatible.then_some(module))
}
