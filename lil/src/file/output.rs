//! A file's output buffer, and the writes whose answers have not been collected.

use std::mem;

use sng_wire::file::{Op, TRANSFER_BYTES, flag};

use super::channel::request;
use super::route::Route;
use crate::Result;

const BUFFER_BYTES: usize = 256 * 1024;

/// Writes on their way at one time. A failure shows no later than this many writes on.
const WRITES_AHEAD: usize = 4;

#[derive(Default)]
pub(super) struct Output {
    buffer: Vec<u8>,
    /// Whether the daemon has been told that output is held here, so that it can report its loss.
    holding: bool,
    unanswered: usize,
}

impl Output {
    #[inline]
    pub(super) fn is_holding(&self) -> bool {
        self.holding
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.buffer.len()
    }

    /// Takes the bytes if that needs no word with the daemon.
    #[inline]
    pub(super) fn try_hold(&mut self, bytes: &[u8]) -> bool {
        let fits = self.holding && self.buffer.len() + bytes.len() <= BUFFER_BYTES;
        if fits {
            self.buffer.extend_from_slice(bytes);
        }
        fits
    }

    /// Tells the daemon that output is held, unless it knows.
    pub(super) fn hold(&mut self, route: &mut Route) -> Result<()> {
        if mem::replace(&mut self.holding, true) {
            return Ok(());
        }
        self.buffer.reserve_exact(BUFFER_BYTES);
        route.send(&[request(Op::Holding, 0, 0)], &[])
    }

    /// Takes bytes that follow those held, which start at `offset`.
    ///
    /// Up to a whole transfer stays in one piece, so the calls of several appenders never mix.
    pub(super) fn write(
        &mut self,
        route: &mut Route,
        offset: &mut u64,
        bytes: &[u8],
    ) -> Result<()> {
        self.hold(route)?;
        if !self.buffer.is_empty() {
            self.send_buffer(route, offset, 0)?;
        }
        if bytes.len() < BUFFER_BYTES {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        bytes.chunks(TRANSFER_BYTES).try_for_each(|piece| self.send(route, offset, piece, 0))
    }

    /// Writes the bytes and waits for them. Nothing may be held.
    pub(super) fn write_through(
        &mut self,
        route: &mut Route,
        offset: &mut u64,
        bytes: &[u8],
    ) -> Result<()> {
        bytes.chunks(TRANSFER_BYTES).try_for_each(|piece| {
            self.send(route, offset, piece, flag::FLUSH)?;
            self.collect(route, offset)
        })
    }

    /// Waits until all output is in the file.
    pub(super) fn flush(&mut self, route: &mut Route, offset: &mut u64) -> Result<()> {
        if mem::take(&mut self.holding) {
            self.send_buffer(route, offset, flag::FLUSH)?;
            self.collect(route, offset)?;
        }
        Ok(())
    }

    /// After a failure, drops what is held and the answers to come, which repeat that failure.
    pub(super) fn abandon(&mut self, route: &mut Route) {
        self.buffer.clear();
        self.holding = false;
        for _ in 0..mem::take(&mut self.unanswered) {
            let _ = route.done();
        }
    }

    fn send_buffer(&mut self, route: &mut Route, offset: &mut u64, flags: u8) -> Result<()> {
        let mut buffer = mem::take(&mut self.buffer);
        let sent = self.send(route, offset, &buffer, flags);
        buffer.clear();
        self.buffer = buffer;
        sent
    }

    fn send(&mut self, route: &mut Route, offset: &mut u64, bytes: &[u8], flags: u8) -> Result<()> {
        if self.unanswered == WRITES_AHEAD {
            self.unanswered -= 1;
            route.done()?;
        }
        route.send(&[request(Op::Write, bytes.len(), *offset).with_flags(flags)], bytes)?;
        self.unanswered += 1;
        *offset = offset.saturating_add(bytes.len() as u64);
        Ok(())
    }

    /// The last answer tells the position, which only the daemon knows when appending.
    fn collect(&mut self, route: &mut Route, offset: &mut u64) -> Result<()> {
        while self.unanswered > 0 {
            self.unanswered -= 1;
            *offset = route.done()?;
        }
        Ok(())
    }
}
