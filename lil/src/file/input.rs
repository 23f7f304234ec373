//! A file's input buffer, and the reads that are sent ahead of the program.

use std::collections::VecDeque;
use std::ops::Range;

use sng_wire::file::{Op, Outcome, TRANSFER_BYTES};

use super::channel::request;
use super::route::Route;
use crate::{Error, Result};

/// The first read after an open or a seek. Later ones grow with the bytes read in sequence.
const FIRST_BYTES: usize = 16 * 1024;

/// How far they grow, unless the program itself asks for more at once.
const STEADY_BYTES: usize = 256 * 1024;

/// Reads on their way at one time.
const READS_AHEAD: usize = 4;

#[derive(Default)]
pub(super) struct Input {
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The lengths of the reads that have not been answered, oldest first.
    asked: VecDeque<usize>,
    /// Bytes that have arrived in sequence. No more than this is read ahead, and so wasted.
    streak: usize,
}

impl Input {
    #[inline]
    pub(super) fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    #[inline]
    pub(super) fn consume(&mut self, count: usize) {
        self.unread.start += count.min(self.unread.len());
    }

    /// Moves within the buffer, if it reaches that far.
    pub(super) fn skip(&mut self, distance: i64) -> bool {
        let start = isize::try_from(distance).ok();
        let start = start.and_then(|distance| self.unread.start.checked_add_signed(distance));
        let start = start.filter(|&start| start <= self.unread.end);
        start.map(|start| self.unread.start = start).is_some()
    }

    /// Fetches the bytes at `offset`, into `direct` and then into the buffer, which must have been
    /// used up. Returns how many came, 0 at the end of the file.
    pub(super) fn fetch(
        &mut self,
        route: &mut Route,
        offset: u64,
        read_ahead: bool,
        direct: &mut [u8],
    ) -> Result<usize> {
        self.unread = 0..0;
        loop {
            // An end of file that was found ahead of time may have moved since.
            let is_fresh = self.asked.is_empty();
            self.ask(route, offset, read_ahead, direct.len())?;
            let wanted = self.asked.front().copied();
            let answer = self.receive(route, direct, true);
            if !answer.as_ref().is_ok_and(|count| *count == wanted) {
                self.cancel(route)?;
            }
            if let Some(count) = answer?.filter(|&count| count > 0 || is_fresh) {
                self.unread = 0..count.saturating_sub(direct.len());
                self.streak = self.streak.saturating_add(count);
                return Ok(count);
            }
        }
    }

    /// Forgets everything, so that the next read sees the file as it is by then.
    pub(super) fn discard(&mut self, route: &mut Route) -> Result<()> {
        self.unread = 0..0;
        self.cancel(route)
    }

    fn ask(&mut self, route: &mut Route, offset: u64, ahead: bool, need: usize) -> Result<()> {
        let length = need.min(TRANSFER_BYTES).max(self.streak.clamp(FIRST_BYTES, STEADY_BYTES));
        let window = if ahead { self.streak.saturating_add(need) } else { 0 };
        let mut pending: usize = self.asked.iter().sum();
        let mut reads = Vec::new();
        while pending == 0 || (pending + length <= window && self.asked.len() < READS_AHEAD) {
            reads.push(request(Op::Read, length, offset.saturating_add(pending as u64)));
            self.asked.push_back(length);
            pending += length;
        }
        if reads.is_empty() { Ok(()) } else { route.send(&reads, &[]) }
    }

    /// Takes the oldest read's answer. `None` if its bytes are void.
    fn receive(
        &mut self,
        route: &mut Route,
        direct: &mut [u8],
        keep: bool,
    ) -> Result<Option<usize>> {
        let wanted = self.asked.pop_front().unwrap_or(0);
        let data = route.reply()?;
        if data.outcome != Outcome::Data || data.length > wanted {
            return Err(route.confused());
        }
        let head = data.length.min(direct.len());
        route.body(&mut direct[..head])?;
        let (mut scrap, tail) = (Vec::new(), data.length - head);
        let buffer = if keep { &mut self.buffer } else { &mut scrap };
        buffer.resize(buffer.len().max(tail), 0);
        route.body(&mut buffer[..tail])?;
        match route.reply()?.outcome {
            Outcome::Done => Ok(Some(data.length)),
            Outcome::Void => Ok(None),
            _ => Err(route.confused()),
        }
    }

    /// Throws away the answers that are on their way.
    fn cancel(&mut self, route: &mut Route) -> Result<()> {
        self.streak = 0;
        while !self.asked.is_empty() {
            match self.receive(route, &mut [], false) {
                Ok(_) | Err(Error::File(_)) => {}
                Err(lost) => return Err(lost),
            }
        }
        Ok(())
    }
}
