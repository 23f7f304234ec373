//! The stream to one host's agent, served by threads so that no host can hold up another.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use sng_agent::limits::{BEATS_MISSED, READ_BYTES};
use sng_agent::protocol::{self, Decoder, Order, Report};
use sng_stage::Contents;

use crate::inbox::{Inbox, Marker};
use crate::reach::{Connection, Cord, Failure};
use crate::supervisor::Event;

enum Outgoing {
    Order(Order),
    /// The transfer with this number, in place of any other.
    Upload(u32, Contents),
    Marker(Marker),
    HangUp,
}

#[derive(Clone)]
pub struct AgentStream {
    outgoing: Sender<Outgoing>,
    cord: Cord,
    suspended: Arc<AtomicBool>,
}

impl AgentStream {
    /// Calls `connect` on a thread of its own; orders wait until it has led to an agent. With a
    /// `patience`, both sides give signs of life, and give up when they get none for that long.
    ///
    /// `inbox` gets one [`Event::Down`], or else what the agent says and one [`Event::Closed`].
    pub fn open(
        host: usize,
        connect: impl FnOnce(&Cord) -> Result<Connection, Failure> + Send + 'static,
        patience: Option<Duration>,
        inbox: &Inbox,
    ) -> Self {
        let (outgoing, queue) = mpsc::channel();
        let stream = Self { outgoing, cord: Cord::default(), suspended: Arc::default() };
        let (this, events) = (stream.clone(), inbox.clone());
        let spawned = thread::Builder::new().spawn(move || {
            let deliver = |report| events.post(Event::Report(host, report));
            events.post(match connect(&this.cord) {
                Ok(stream) => Event::Closed(host, this.serve(stream, queue, patience, deliver)),
                Err(Failure::Unfit(reason)) => Event::Closed(host, reason),
                Err(Failure::Down(reason)) => Event::Down(host, reason),
            });
        });
        if let Err(error) = spawned {
            inbox.post(Event::Closed(host, error.to_string()));
        }
        stream
    }

    /// Returns why the stream ended.
    fn serve(
        &self,
        Connection { input, mut output, carrier }: Connection,
        queue: Receiver<Outgoing>,
        patience: Option<Duration>,
        deliver: impl FnMut(Report),
    ) -> String {
        let interval = patience.map(|patience| patience / BEATS_MISSED);
        let writer = thread::Builder::new().spawn(move || write_orders(input, &queue, interval));
        let reports = output.patient(patience, Some(&self.suspended));
        let result = writer.and_then(|_| read_reports(reports, deliver));
        let _ = self.outgoing.send(Outgoing::HangUp);
        match result {
            Ok(()) => carrier.finish().err().unwrap_or("the connection was closed".into()),
            Err(error) => error.to_string(),
        }
    }

    pub fn send(&self, order: Order) {
        if let Order::Suspend | Order::Resume | Order::Terminate = order {
            self.suspended.store(matches!(order, Order::Suspend), Ordering::Relaxed);
        }
        let _ = self.outgoing.send(Outgoing::Order(order));
    }

    /// Sends files in pieces, which later orders overtake.
    pub fn upload(&self, transfer: u32, contents: Contents) {
        let _ = self.outgoing.send(Outgoing::Upload(transfer, contents));
    }

    pub fn mark(&self, marker: Marker) {
        let _ = self.outgoing.send(Outgoing::Marker(marker));
    }

    /// Ends the agent, and with it all that it started.
    pub fn hang_up(&self) {
        let _ = self.outgoing.send(Outgoing::HangUp);
        self.cord.cut();
    }
}

/// A write that fails is not reported: the other direction ends too, and tells why.
fn write_orders(
    mut stream: impl Write,
    queue: &Receiver<Outgoing>,
    interval: Option<Duration>,
) -> io::Result<()> {
    let beat = || interval.map(Order::Beat).map(Outgoing::Order);
    let (mut frames, mut upload, mut first) = (protocol::greeting(), None, beat());
    loop {
        let mut markers = Vec::new();
        for outgoing in first.into_iter().chain(queue.try_iter()) {
            match outgoing {
                Outgoing::Order(order) => {
                    upload.take_if(|_| matches!(order, Order::Finish));
                    protocol::encode(order, &mut frames);
                }
                Outgoing::Upload(transfer, contents) => upload = Some((transfer, contents)),
                Outgoing::Marker(marker) => markers.push(marker),
                Outgoing::HangUp => return stream.write_all(&frames),
            }
        }
        if let Some((transfer, mut contents)) = upload.take() {
            // A read that fails ends the transfer early, which the agent notices.
            let mut piece = Vec::new();
            let _ = (&mut contents).take(READ_BYTES as u64).read_to_end(&mut piece);
            upload = (!piece.is_empty()).then_some((transfer, contents));
            protocol::encode(Order::Piece(transfer, piece), &mut frames);
        }
        stream.write_all(&std::mem::take(&mut frames))?;
        drop(markers);
        first =
            match upload.is_none().then(|| queue.recv_timeout(interval.unwrap_or(Duration::MAX))) {
                Some(Ok(outgoing)) => Some(outgoing),
                Some(Err(RecvTimeoutError::Timeout)) => beat(),
                Some(Err(RecvTimeoutError::Disconnected)) => return Ok(()),
                None => None,
            };
    }
}

/// Reads until the agent is done or the stream ends.
fn read_reports(mut stream: impl Read, mut deliver: impl FnMut(Report)) -> io::Result<()> {
    let (mut decoder, mut buffer) = (Decoder::default(), vec![0; READ_BYTES]);
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => decoder.feed(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        while let Some(report) = decoder.message().map_err(io::Error::other)? {
            match report {
                Report::Beat => {}
                Report::Done => {
                    deliver(report);
                    return Ok(());
                }
                _ => deliver(report),
            }
        }
    }
}
