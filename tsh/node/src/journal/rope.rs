//! The bytes of one journal: the older on disk, and the latest in memory.

use std::io;
use std::rc::Rc;

use sng_wire::journal::Entry;

use super::shelf::{Extent, Segment, Shelf};
use crate::disk::Volume;

#[derive(Default)]
pub(crate) struct Rope {
    /// Each with the position at which it ends.
    extents: Vec<(u64, Extent)>,
    spilled: u64,
    tail: Vec<u8>,
    /// What it spills to.
    own: Option<Rc<Segment>>,
    /// So many of its extents, and bytes of its tail, are as the last checkpoint has them.
    pub(crate) unchanged: (usize, usize),
}

#[allow(clippy::cast_possible_truncation, reason = "it is within a buffer")]
fn index(offset: u64) -> usize {
    offset as usize
}

impl Rope {
    pub(crate) fn from_parts(extents: impl IntoIterator<Item = Extent>, tail: Vec<u8>) -> Self {
        let mut rope = Self { tail, ..Self::default() };
        extents.into_iter().for_each(|extent| rope.attach(extent));
        rope
    }

    pub(crate) fn extents(&self) -> impl ExactSizeIterator<Item = &Extent> {
        self.extents.iter().map(|it| &it.1)
    }

    pub(crate) fn tail(&self) -> &[u8] {
        &self.tail
    }

    #[inline]
    pub(crate) fn len(&self) -> u64 {
        self.spilled + self.tail.len() as u64
    }

    #[inline]
    pub(super) fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.tail
    }

    /// Its bytes from this position on, if they are in memory.
    #[inline]
    pub(super) fn recent(&self, position: u64) -> Option<&[u8]> {
        self.tail.get(index(position.checked_sub(self.spilled)?)..)
    }

    /// Changes bytes that are [recent](Self::recent).
    pub(super) fn patch(&mut self, position: u64, bytes: &[u8]) {
        let at = index(position - self.spilled);
        self.tail[at..][..bytes.len()].copy_from_slice(bytes);
        self.unchanged.1 = self.unchanged.1.min(at);
    }

    /// For a rope whose tail is empty.
    pub(super) fn attach(&mut self, extent: Extent) {
        self.spilled += extent.len;
        match self.extents.last_mut() {
            Some((end, last))
                if Rc::ptr_eq(&last.segment, &extent.segment)
                    && last.start + last.len == extent.start =>
            {
                (*end, last.len) = (self.spilled, last.len + extent.len);
                self.unchanged.0 = self.unchanged.0.min(self.extents.len() - 1);
            }
            _ => self.extents.push((self.spilled, extent)),
        }
    }

    /// Moves its tail to disk, and then adds `more` there.
    pub(super) fn spill(&mut self, more: &[u8], shelf: &mut Shelf) -> io::Result<()> {
        let own = self.own.get_or_insert_with(|| shelf.new_segment()).clone();
        let tail = shelf.append(&own, &self.tail)?;
        self.tail.clear();
        self.unchanged.1 = 0;
        self.attach(tail);
        if !more.is_empty() {
            self.attach(shelf.append(&own, more)?);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: u64) {
        if len < self.spilled {
            self.drop_extents(len);
        }
        self.tail.truncate(index(len - self.spilled));
        self.unchanged.1 = self.unchanged.1.min(self.tail.len());
    }

    #[cold]
    fn drop_extents(&mut self, len: u64) {
        let whole = self.extents.partition_point(|it| it.0 <= len);
        let (end, extent) = &mut self.extents[whole];
        (extent.len, *end) = (extent.len - (*end - len), len);
        let is_empty = extent.len == 0;
        self.extents.truncate(whole + usize::from(!is_empty));
        // What is added from now on must not pile up in a file that the prologue keeps.
        (self.spilled, self.own, self.unchanged.0) = (len, None, self.unchanged.0.min(whole));
    }

    /// Fills `buffer` from a position, with bytes that it has.
    pub(super) fn read(
        &self,
        mut position: u64,
        mut buffer: &mut [u8],
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        let first = self.extents.partition_point(|it| it.0 <= position);
        for (end, Extent { segment, start, len }) in &self.extents[first..] {
            if buffer.is_empty() {
                return Ok(());
            }
            let left = end - position;
            let (part, rest) = buffer.split_at_mut(index(left.min(buffer.len() as u64)));
            shelf.disk.read(Volume::Calls(segment.number), start + len - left, part)?;
            (position, buffer) = (position + part.len() as u64, rest);
        }
        let bytes = self.recent(position.max(self.spilled)).and_then(|it| it.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    /// Shows each entry from a position on, with its own, until `each` says that that is enough.
    pub(super) fn entries(
        &self,
        mut position: u64,
        shelf: &mut Shelf,
        mut each: impl FnMut(u64, &Entry<'_>, &mut Shelf) -> io::Result<bool>,
    ) -> io::Result<()> {
        let (mut bytes, garbled) = (Vec::new(), || io::Error::other("a journal makes no sense"));
        while position < self.len() {
            let (had, from) = (bytes.len(), position + bytes.len() as u64);
            let more = index((self.len() - from).min(had.max(4096) as u64));
            bytes.resize(had + more, 0);
            self.read(from, &mut bytes[had..], shelf)?;
            let mut rest = &bytes[..];
            while let Some(entry) = Entry::parse(rest).map_err(|_| garbled())? {
                if !each(position, &entry, shelf)? {
                    return Ok(());
                }
                (position, rest) = (position + entry.size() as u64, &rest[entry.size()..]);
            }
            if more == 0 {
                return Err(garbled());
            }
            bytes.drain(..bytes.len() - rest.len());
        }
        Ok(())
    }
}
