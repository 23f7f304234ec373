//! The writing end of a pipe.
//!
//! On a socket, most sends await no answer, so another process's send or close could overtake them. The module's
//! page names the one connection that may have such sends on their way, and how far it has got.
//! Any other has the daemon wait for those first.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use sng_store::Error::{Declined, Exhausted, NoRoom};
use sng_wire::frame::{HEADER_BYTES, Op, PIPE_WINDOW, Progress, flag};
use sng_wire::request::{Request, TooLong};

use super::end::{End, Link, Shared};
use super::journaled;
use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fork;
use crate::record::Operation;
use crate::remote::{Woken, await_reply};
use crate::signals;

/// The writing end of a pipe. The data ends at [`PipeWriter::close`], or when the module does.
#[derive(Clone)]
pub struct PipeWriter {
    end: Arc<End<Writing>>,
    /// The generation of the process that the daemon knows as a writer. Only then does it keep the
    /// data from ending while that lives, so a process's first message goes by its socket.
    announced: Arc<AtomicU32>,
}

#[derive(Default)]
struct Writing {
    /// Frame bytes that it may send before it must wait for an answer again.
    credit: usize,
    /// Its tag is zero until the first send.
    own: Progress,
    /// The last progress in the page that our next request cannot overtake.
    followed: u64,
}

impl Link<Writing> {
    /// Waits for the answer to a send. If a signal ends that, the next send takes it up.
    fn await_room(&mut self) -> Result<()> {
        while self.connection.unanswered() > 0 {
            if await_reply(&mut [&mut self.connection], None)? == Woken::Interrupted {
                return Err(Error::Interrupted);
            }
            self.connection.outcome()?;
        }
        Ok(())
    }

    /// Waits until all that the module's other processes have sent has arrived.
    #[inline]
    fn follow(&mut self, object: u32, shared: Shared) -> Result<()> {
        let Some([latest, tags]) = shared else { return Ok(()) };
        while self.state.own.tag == 0 {
            self.state.own.tag = Progress::from(tags.fetch_add(1, SeqCst)).quiet_sends;
        }
        let latest = latest.load(SeqCst);
        if latest != self.state.followed {
            self.await_room()?;
            self.ask(&Request { body: &latest.to_le_bytes(), ..Request::new(Op::Follow, object) })?;
            self.state.followed = latest;
        }
        Ok(())
    }

    #[inline]
    fn send_quietly(&mut self, request: Request<'_>, shared: Shared) -> Result<()> {
        let Self { connection, state: Writing { own, followed, .. } } = self;
        connection.queue(&Request { flags: flag::QUIET, ..request })?;
        connection.flush()?;
        own.quiet_sends = own.quiet_sends.wrapping_add(1);
        let own = u64::from(*own);
        if shared.is_some_and(|[it, _]| it.compare_exchange(*followed, own, SeqCst, SeqCst).is_ok())
        {
            *followed = own;
            return Ok(());
        }
        // Another process is writing too, and has taken the page's word.
        self.ask(&Request::new(Op::Sync, 0))
    }

    /// For a request that waits for no other module.
    #[cold]
    fn ask(&mut self, request: &Request<'_>) -> Result<()> {
        signals::deferring_signals(|| self.connection.call(request)).map(drop)
    }
}

impl PipeWriter {
    pub(crate) fn new(location: Location, shared: Shared) -> Self {
        Self { end: End::new(location, shared), announced: Arc::new(u32::MAX.into()) }
    }

    pub(crate) fn connect(&self) -> Result<()> {
        self.end.connect()
    }

    /// Sends one message, waiting only while the pipe is full.
    #[inline]
    pub fn send(&self, message: &[u8]) -> Result<()> {
        if self.send_at_once(message) { Ok(()) } else { self.send_or_wait(message) }
    }

    #[inline(always)]
    pub(crate) fn send_at_once(&self, message: &[u8]) -> bool {
        self.is_announced() && self.end.location.put_at_once(&[], message)
    }

    #[inline]
    fn is_announced(&self) -> bool {
        self.announced.load(Relaxed) == fork::generation()
    }

    #[inline(never)]
    fn send_or_wait(&self, message: &[u8]) -> Result<()> {
        let Location { daemon, object, label, .. } = &self.end.location;
        let mut call = label.call();
        call.did(Operation::Send, message.len());
        TooLong::check(&[], message)?;
        if let Some(journal) = daemon.journal()
            && journal.send(*object, message)?.is_some()
        {
            return Ok(());
        }
        if let Some(mut port) = daemon.local()?
            && self.is_announced()
        {
            let sent = port.send(*object, message);
            call.waited(port.waited_since);
            match sent {
                Ok(()) => return Ok(()),
                Err(NoRoom | Declined | Exhausted(_)) => {}
                Err(error) => return Err(port.fail(error)),
            }
        }
        // A signal may end the wait for an answer, which the next send must then take up.
        let sent = match daemon.journal() {
            None => self.send_on_socket(message),
            Some(_) => journaled::write(&self.end.location, Op::Send, message),
        };
        self.announced.store(if sent.is_ok() { fork::generation() } else { u32::MAX }, Relaxed);
        sent
    }

    #[inline(never)]
    fn send_on_socket(&self, message: &[u8]) -> Result<()> {
        let (object, shared) = (self.end.location.object, self.end.shared);
        self.end.with_link(None, |link| {
            link.follow(object, shared)?;
            let (tag, body) = (link.state.own.tag, message);
            let request = Request { tag, body, ..Request::new(Op::Send, object) };
            if let Some(left) = link.state.credit.checked_sub(HEADER_BYTES + message.len()) {
                link.state.credit = left;
                return link.send_quietly(request, shared);
            }
            link.state.credit = 0;
            link.connection.queue(&request)?;
            link.await_room()?;
            link.state.credit = shared.map_or(0, |_| PIPE_WINDOW);
            Ok(())
        })
    }

    /// Ends the data. The reader still gets every message sent so far, by any process of the module.
    pub fn close(&self) -> Result<()> {
        let (_call, object) = (self.end.location.label.call(), self.end.location.object);
        // It fails in a signal handler whose own thread has a lock that the daemon would need.
        self.end.location.daemon.local()?;
        if let Some(journal) = self.end.location.daemon.journal() {
            let close = || journaled::write(&self.end.location, Op::Close, &[]);
            return journal.inquire(Op::Close, object, &[])?.map_or_else(close, |_| Ok(()));
        }
        self.end.with_link(None, |link| {
            link.state.credit = 0;
            link.follow(object, self.end.shared)?;
            link.connection.call(&Request::new(Op::Close, object)).map(drop)
        })
    }
}
