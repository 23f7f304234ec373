//! The stream to one host's agent, served by threads so that no host can hold up another.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sng_agent::limits::READ_BYTES;
use sng_agent::protocol::{self, Decoder, Ending, Order, Report};

use crate::limits::COMPLAINT_BYTES;
use crate::run::{Inbox, Marker};
use crate::supervisor::Event;

enum Outgoing {
    Order(Order),
    Marker(Marker),
    HangUp,
}

pub struct Link {
    outgoing: Sender<Outgoing>,
    /// The command's process, until it is about to be collected.
    process: Arc<Mutex<Option<Pid>>>,
}

impl Link {
    /// Runs a command whose standard input and output lead to an agent.
    /// What the agent says goes to `inbox`, followed by one [`Event::Closed`].
    pub fn open(host: usize, mut command: Command, inbox: Inbox) -> io::Result<Arc<Self>> {
        let ((stdin, orders), (reports, stdout)) = (io::pipe()?, io::pipe()?);
        // In a group of its own, so that the terminal's signals reach only the launcher.
        command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn()?;
        drop(command);
        let (outgoing, queue) = mpsc::channel();
        let process = Arc::new(Mutex::new(Some(Pid::from_raw(child.id().cast_signed()))));
        let link = Arc::new(Self { outgoing, process });
        thread::Builder::new().spawn(move || write_orders(orders, &queue))?;
        let complaint = collect_complaint(&mut child)?;
        let this = Arc::clone(&link);
        thread::Builder::new().spawn(move || {
            let result = read_reports(reports, |report| inbox.post(Event::Report(host, report)));
            if result.is_err() {
                this.hang_up();
            }
            this.process.lock().unwrap_or_else(PoisonError::into_inner).take();
            let _ = this.outgoing.send(Outgoing::HangUp);
            let ending = child.wait().map(Ending::from);
            let reason = match (result, ending) {
                (Ok(true), _) => "the agent left early".into(),
                (Ok(false), Ok(ending)) => complaint
                    .recv_timeout(Duration::from_secs(1))
                    .unwrap_or_else(|_| format!("the agent {ending}")),
                (Err(error), _) | (_, Err(error)) => error.to_string(),
            };
            inbox.post(Event::Closed(host, reason));
        })?;
        Ok(link)
    }

    pub fn send(&self, order: Order) {
        let _ = self.outgoing.send(Outgoing::Order(order));
    }

    pub fn mark(&self, marker: Marker) {
        let _ = self.outgoing.send(Outgoing::Marker(marker));
    }

    /// Ends the agent, and with it all that it started.
    pub fn hang_up(&self) {
        let _ = self.outgoing.send(Outgoing::HangUp);
        if let Some(pid) = *self.process.lock().unwrap_or_else(PoisonError::into_inner) {
            let _ = kill(pid, Signal::SIGTERM);
            let _ = kill(pid, Signal::SIGCONT);
        }
    }
}

/// A write that fails is not reported: the other direction ends too, and tells why.
fn write_orders(mut stream: impl Write, queue: &Receiver<Outgoing>) -> io::Result<()> {
    let mut frames = protocol::greeting();
    for first in queue {
        let mut markers = Vec::new();
        for outgoing in [first].into_iter().chain(queue.try_iter()) {
            match outgoing {
                Outgoing::Order(order) => protocol::encode(order, &mut frames),
                Outgoing::Marker(marker) => markers.push(marker),
                Outgoing::HangUp => return Ok(()),
            }
        }
        stream.write_all(&std::mem::take(&mut frames))?;
    }
    Ok(())
}

/// Reads to the end of the stream, and says whether the agent was done.
fn read_reports(mut stream: impl Read, mut deliver: impl FnMut(Report)) -> io::Result<bool> {
    let (mut decoder, mut buffer, mut done) = (Decoder::default(), vec![0; READ_BYTES], false);
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(done),
            Ok(length) => decoder.feed(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        while let Some(report) = decoder.message().map_err(io::Error::other)? {
            done |= matches!(report, Report::Done);
            deliver(report);
        }
    }
}

/// Delivers the end of what the command wrote to standard error, if it wrote anything.
fn collect_complaint(child: &mut Child) -> io::Result<Receiver<String>> {
    let (sender, receiver) = mpsc::channel();
    let Some(mut stderr) = child.stderr.take() else { return Ok(receiver) };
    thread::Builder::new().spawn(move || {
        let mut tail = Vec::new();
        while let Ok(1..) = (&mut stderr).take(COMPLAINT_BYTES as u64).read_to_end(&mut tail) {
            tail.drain(..tail.len().saturating_sub(COMPLAINT_BYTES));
        }
        if !tail.trim_ascii().is_empty() {
            let _ = sender.send(String::from_utf8_lossy(tail.trim_ascii()).into_owned());
        }
    })?;
    Ok(receiver)
}
