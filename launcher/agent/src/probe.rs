//! Finding an address at which a daemon on another host answers.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use mio::Waker;
use sng_wire::{Secret, seal};

use crate::limits::{HEAD_START, PROBE_TIME};
use crate::protocol::{Probe, Report};

/// Each probe has a thread, since it waits for the network.
pub struct Probes {
    waker: Arc<Waker>,
    sender: Sender<Report>,
    results: Receiver<Report>,
}

impl Probes {
    pub fn new(waker: Arc<Waker>) -> Self {
        let (sender, results) = mpsc::channel();
        Self { waker, sender, results }
    }

    pub fn start(&self, probe: Probe) {
        let (identity, sender, waker) = (probe.identity, self.sender.clone(), self.waker.clone());
        let started = thread::Builder::new().spawn(move || {
            let _ = sender.send(Report::Probed(identity, first_to_answer(&probe)));
            let _ = waker.wake();
        });
        if let Err(error) = started {
            let _ = self.sender.send(Report::Probed(identity, Err(vec![error.to_string()])));
        }
    }

    pub fn collect(&self, reports: &mut Vec<Report>) {
        reports.extend(self.results.try_iter());
    }
}

/// Tries the addresses in order, without waiting long for one that is silent.
fn first_to_answer(probe: &Probe) -> Result<SocketAddr, Vec<String>> {
    let (sender, results) = mpsc::channel();
    let mut failures = Vec::new();
    let mut note = |(address, result)| match result {
        Ok(()) => Some(address),
        Err(problem) => {
            failures.push(format!("{address}: {problem}"));
            None
        }
    };
    for &address in &probe.addresses {
        let (theirs, secret, identity) = (sender.clone(), probe.secret.clone(), probe.identity);
        let attempt = move || drop(theirs.send((address, attempt(address, &secret, identity))));
        if let Err(error) = thread::Builder::new().spawn(attempt) {
            note((address, Err(error.to_string())));
        }
        if let Some(address) = results.recv_timeout(HEAD_START).ok().and_then(&mut note) {
            return Ok(address);
        }
    }
    drop(sender);
    results.iter().find_map(note).ok_or(failures)
}

/// The handshake tells the daemon from whatever else has that address, as seen from here.
pub fn attempt(address: SocketAddr, secret: &Secret, identity: u32) -> Result<(), String> {
    let join = || {
        let stream = TcpStream::connect_timeout(&address, PROBE_TIME)?;
        stream.set_read_timeout(Some(PROBE_TIME))?;
        seal::probe(stream, (secret, identity), address)
    };
    join().map_err(|error| match error {
        seal::Error::Io(error)
            if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) =>
        {
            format!("no answer in {} s", PROBE_TIME.as_secs())
        }
        other => other.to_string(),
    })
}
