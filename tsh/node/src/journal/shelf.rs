//! The files that journals spill to. Each lasts as long as any journal has a part in it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::hash::Hasher;
use std::io;
use std::rc::{Rc, Weak};

use twox_hash::XxHash3_64;

use crate::disk::{Disk, Volume};
use crate::limits::{SHARED_READS, SHARED_READS_BYTES};

pub(crate) struct Segment {
    pub(crate) number: u64,
    pub(crate) len: Cell<u64>,
    /// Of all its bytes, in a run that is kept on disk.
    hasher: Option<RefCell<XxHash3_64>>,
    /// A checkpoint names it, so it must outlast that.
    pub(crate) is_saved: Cell<bool>,
    /// Its length at the last checkpoint.
    pub(crate) saved_len: Cell<u64>,
    dropped: Rc<RefCell<Vec<(u64, bool)>>>,
}

impl Segment {
    pub(crate) fn digest(&self) -> u64 {
        self.hasher.as_ref().map_or(0, |it| it.borrow().finish())
    }

    fn grow(&self, bytes: &[u8]) {
        self.len.update(|len| len + bytes.len() as u64);
        self.hasher.iter().for_each(|it| it.borrow_mut().write(bytes));
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.dropped.borrow_mut().push((self.number, self.is_saved.get()));
    }
}

/// Some bytes of a segment.
#[derive(Clone)]
pub(crate) struct Extent {
    pub(crate) segment: Rc<Segment>,
    pub(crate) start: u64,
    pub(crate) len: u64,
}

pub(crate) struct Shelf {
    pub(crate) disk: Box<dyn Disk>,
    is_durable: bool,
    pub(crate) next_number: u64,
    segments: BTreeMap<u64, Weak<Segment>>,
    dropped: Rc<RefCell<Vec<(u64, bool)>>>,
    /// The segments that only the checkpoints so far need.
    pub(crate) obsolete: Vec<u64>,
    /// The last large values that were read, by version. All their readers' journals share them.
    reads: VecDeque<(u64, Extent)>,
}

impl Shelf {
    pub(crate) fn new(disk: Box<dyn Disk>, is_durable: bool) -> Self {
        let (segments, dropped, obsolete, reads) = Default::default();
        Self { disk, is_durable, next_number: 0, segments, dropped, obsolete, reads }
    }

    fn add(&mut self, number: u64) -> Rc<Segment> {
        let (hasher, dropped) = (self.is_durable.then(RefCell::default), self.dropped.clone());
        let (len, is_saved, saved_len) = Default::default();
        let segment = Rc::new(Segment { number, len, hasher, is_saved, saved_len, dropped });
        self.segments.insert(number, Rc::downgrade(&segment));
        segment
    }

    pub(super) fn new_segment(&mut self) -> Rc<Segment> {
        self.next_number += 1;
        self.add(self.next_number - 1)
    }

    /// Takes over the first `len` bytes of a file that an earlier run has left.
    pub(crate) fn adopt(&mut self, number: u64, len: u64) -> io::Result<Rc<Segment>> {
        let (segment, mut buffer) = (self.add(number), vec![0; 256 * 1024]);
        segment.is_saved.set(true);
        while let left @ 1.. = len - segment.len.get() {
            let count = buffer.len().min(left.try_into().unwrap_or(usize::MAX));
            self.disk.read(Volume::Calls(number), segment.len.get(), &mut buffer[..count])?;
            segment.grow(&buffer[..count]);
        }
        Ok(segment)
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = Rc<Segment>> {
        self.segments.values().filter_map(Weak::upgrade)
    }

    pub(super) fn append(&mut self, segment: &Rc<Segment>, bytes: &[u8]) -> io::Result<Extent> {
        self.disk.append(segment.number, bytes)?;
        let (start, len) = (segment.len.get(), bytes.len() as u64);
        segment.grow(bytes);
        Ok(Extent { segment: segment.clone(), start, len })
    }

    /// Where a large value of this version lies.
    pub(super) fn share(&mut self, version: u64, value: &[u8]) -> io::Result<Extent> {
        if let Some((_, extent)) = self.reads.iter().find(|it| it.0 == version) {
            return Ok(extent.clone());
        }
        let last = self.reads.front().map(|it| it.1.segment.clone());
        let segment = last.filter(|it| it.len.get() < SHARED_READS_BYTES);
        let segment = segment.unwrap_or_else(|| self.new_segment());
        let extent = self.append(&segment, value).inspect_err(|_| self.reads.clear())?;
        self.reads.truncate(SHARED_READS - 1);
        self.reads.push_front((version, extent.clone()));
        Ok(extent)
    }

    /// Deletes the files that nothing needs any more.
    #[inline]
    pub(crate) fn sweep(&mut self) {
        while let Some((number, is_saved)) = self.dropped.borrow_mut().pop() {
            self.segments.remove(&number);
            if is_saved { self.obsolete.push(number) } else { self.disk.remove(number) }
        }
    }
}
