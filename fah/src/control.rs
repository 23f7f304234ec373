//! Starting up, and talking to the agent.

use std::io::{self, BufRead, BufReader, Write};
use std::mem::ManuallyDrop;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use nix::sys::signal::{SigSet, Signal};
use sng_wire::control::{Io, Order, Ready, Report, Setup, line};
use sng_wire::net::Endpoint;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::{LocalSet, spawn_local};

use crate::accept::Listener;
use crate::driver::{Driver, Epoll, Uring};
use crate::rollback::roll_back;
use crate::state::State;

/// Serves the files that the agent at the other end of `control` names, until it says to finish or
/// goes away. The process should then exit: calls that wait for a disk are left behind.
///
/// SIGPIPE must be ignored, as it is in every Rust program.
pub fn serve(control: UnixStream) -> io::Result<()> {
    let mut first = String::new();
    // The agent sends nothing more until it has an answer, so the buffer takes nothing else.
    if BufReader::new(&control).read_line(&mut first)? == 0 {
        return Ok(());
    }
    match Daemon::start(&first) {
        Ok((daemon, runtime, ready)) => {
            (&control).write_all(&line(&Report::Ready(ready)))?;
            // Dropping either would wait for its operations.
            match &*ManuallyDrop::new(runtime) {
                Runtime::Uring(runtime) => runtime.block_on(daemon.run::<Uring>(control)),
                Runtime::Epoll(runtime, tasks) => {
                    tasks.block_on(runtime, daemon.run::<Epoll>(control))
                }
            }
        }
        Err(error) => (&control).write_all(&line(&Report::Failed(error.to_string()))),
    }
}

enum Runtime {
    Uring(tokio_uring::Runtime),
    Epoll(tokio::runtime::Runtime, LocalSet),
}

struct Daemon {
    setup: Setup,
    listener: OwnedFd,
}

impl Daemon {
    fn start(setup: &str) -> io::Result<(Self, Runtime, Ready)> {
        let setup: Setup = serde_json::from_str(setup)?;
        let _ = sng_wire::resources::raise_open_files();
        // A write past `ulimit -f` then fails like any other, and names its file.
        SigSet::from(Signal::SIGXFSZ).thread_block()?;

        let (runtime, io, fallback) = match (setup.io != Some(Io::Epoll)).then(Uring::runtime) {
            Some(Ok(runtime)) => (Runtime::Uring(runtime), Io::Uring, None),
            Some(Err(error)) if setup.io.is_some() => {
                return Err(io::Error::other(format!("cannot use io_uring: {error}")));
            }
            refused => {
                let reason = refused.and_then(Result::err).map(|error| error.to_string());
                (Runtime::Epoll(Epoll::runtime()?, LocalSet::new()), Io::Epoll, reason)
            }
        };
        let listener = Endpoint::local(&setup.secret, setup.identity).address.bind()?.into();
        Ok((Self { setup, listener }, runtime, Ready { tcp: None, io, fallback }))
    }

    async fn run<D: Driver>(self, control: UnixStream) -> io::Result<()> {
        let (sender, mut reports) = unbounded_channel();
        let state = Rc::new(State::new(self.setup, sender));
        spawn_local(Listener::new(self.listener)?.serve::<D>(state.clone()));
        control.set_nonblocking(true)?;
        let (input, mut output) = tokio::net::UnixStream::from_std(control)?.into_split();

        let obey = async {
            let mut orders = tokio::io::BufReader::new(input).lines();
            // An agent that dies with a report unread resets the socket; that is its end too.
            while let Ok(Some(order)) = orders.next_line().await {
                match serde_json::from_str(&order)? {
                    Order::Status => state.report(Report::Status(state.status())),
                    Order::Audit(module) => drop(spawn_local(state.clone().audit(module))),
                    Order::Finish => drop(spawn_local(state.clone().finish())),
                    Order::RollBack(files) => drop(spawn_local(roll_back(state.clone(), files))),
                    _ => {}
                }
            }
            Ok(())
        };
        let tell = async {
            while let Some(report) = reports.recv().await {
                let sent = output.write_all(&line(&report)).await;
                if sent.is_err() || matches!(report, Report::Finished(_)) {
                    break;
                }
            }
        };
        tokio::select! {
            result = obey => result,
            () = tell => Ok(()),
        }
    }
}
