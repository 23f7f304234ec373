//! The writing end of a pipe.
//!
//! Most sends await no answer, so another process's send or close could overtake them. The module's
//! page names the one connection that may have such sends on their way, and how far it has got.
//! Any other has the daemon wait for those first.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use sng_wire::frame::{HEADER_BYTES, Op, PIPE_WINDOW, Progress, flag};

use super::end::{End, Link, Shared};
use crate::connection::Request;
use crate::module::Remote;
use crate::record::Operation;
use crate::waiting::{Woken, await_reply};
use crate::{Error, Result, signals};

/// The writing end of a pipe. The data ends at [`PipeWriter::close`], or when the module does.
#[derive(Clone)]
pub struct PipeWriter(Arc<End<Writing>>);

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
    pub(crate) fn new(remote: Remote, shared: Shared) -> Self {
        Self(End::new(remote, shared))
    }

    pub(crate) fn connect(&self) -> Result<()> {
        self.0.connect()
    }

    /// Sends one message, waiting only while the pipe is full.
    pub fn send(&self, message: &[u8]) -> Result<()> {
        let (object, shared) = (self.0.remote.object, self.0.shared);
        let mut call = self.0.remote.label.call();
        call.did(Operation::Send, message.len());
        self.0.with_link(None, |link| {
            link.await_room()?;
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
        let (_call, object) = (self.0.remote.label.call(), self.0.remote.object);
        self.0.with_link(None, |link| {
            link.state.credit = 0;
            link.follow(object, self.0.shared)?;
            link.connection.call(&Request::new(Op::Close, object)).map(drop)
        })
    }
}
