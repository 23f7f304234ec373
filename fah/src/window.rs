//! Maps a file ahead of a reader that goes through it in order.
//!
//! Making and removing page tables is a fifth of the cost of sending cached pages. For a long read
//! a pool thread does that, one window ahead, and the daemon's own thread only sends.

use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use sng_wire::file::TRANSFER_BYTES;
use tokio::sync::oneshot;

use crate::limits::WINDOW_BYTES;
use crate::mapping;
use crate::state::Object;

struct Window {
    start: u64,
    pages: Bytes,
}

pub(crate) struct Windows {
    file: Arc<File>,
    object: Rc<Object>,
    /// The bytes that have been read in sequence.
    streak: std::ops::Range<u64>,
    current: Option<Window>,
    /// The start of the window that is being made, and where it will arrive.
    next: Option<(u64, oneshot::Receiver<Bytes>)>,
}

impl Windows {
    pub(crate) fn new(file: Arc<File>, object: Rc<Object>) -> Self {
        Self { file, object, streak: 0..0, current: None, next: None }
    }

    /// Up to `length` bytes at `offset` of a file of `size` bytes, if all of them are in memory.
    pub(crate) fn resident(&mut self, offset: u64, length: usize, size: u64) -> Option<Bytes> {
        let length = within(size, offset, length)?;
        let start = if offset == self.streak.end { self.streak.start } else { offset };
        self.streak = start..offset + length as u64;
        if offset - start >= WINDOW_BYTES as u64 / 2 {
            self.advance(offset, size);
        }
        let part = self.current.as_ref().and_then(|Window { start, pages }| {
            let at = usize::try_from(offset.checked_sub(*start)?).ok()?;
            (at.checked_add(length)? <= pages.len()).then(|| pages.slice(at..at + length))
        });
        match part {
            // Pages may have been evicted since the window was made.
            Some(part) => Some(part).filter(|part| mapping::is_resident(part)),
            None => mapping::resident(&self.file, offset, length),
        }
    }

    /// On entering a window, takes it if it is ready, and orders the one after it.
    fn advance(&mut self, offset: u64, size: u64) {
        let start = offset - offset % WINDOW_BYTES as u64;
        let following = start + WINDOW_BYTES as u64;
        if self.next.as_ref().is_some_and(|(ordered, _)| *ordered == following) {
            return;
        }
        let (sender, receiver) = oneshot::channel();
        let ready = self.next.replace((following, receiver)).and_then(|(start, mut receiver)| {
            Some(Window { start, pages: receiver.try_recv().ok()? })
        });
        let old = std::mem::replace(&mut self.current, ready);
        let (file, object) = (self.file.clone(), self.object.clone());
        let make = move || {
            drop(old);
            // With the overlap, any read that starts in a window ends in it.
            let length = within(size, following, WINDOW_BYTES + TRANSFER_BYTES);
            let pages = length.and_then(|length| mapping::resident(&file, following, length));
            Ok(pages.map(|pages| sender.send(pages)).is_some())
        };
        tokio::task::spawn_local(async move { object.off_thread(make).await });
    }
}

/// How much of `length` the file has at `offset`, if anything.
fn within(size: u64, offset: u64, length: usize) -> Option<usize> {
    let left = size.checked_sub(offset)?;
    Some(usize::try_from(left).map_or(length, |left| left.min(length))).filter(|&it| it > 0)
}
