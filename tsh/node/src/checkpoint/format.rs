//! The bytes of the file `state`. `docs/journals.md` describes them, and they must stay readable.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::disk::Record;
use crate::journal::Outline;

/// The file's first bytes.
pub(super) const MAGIC: &[u8] = b"sng-journal 1\n";

/// What has changed since the checkpoint before, or else since the beginning.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// It counts from 1, through all runs.
    pub(super) number: u64,
    pub(super) note: String,
    pub(super) modules: Vec<SavedModule>,
    /// Each file of calls: its number, the length that counts, and the checksum of that.
    pub(super) calls: Vec<(u64, u64, u64)>,
    pub(super) objects: Vec<SavedObject>,
    /// The names of spare spaces.
    pub(super) named: Vec<String>,
    pub(super) files: Vec<(u32, u64)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedModule {
    pub(super) has_ended: bool,
    pub(super) commits: u64,
    /// `None` for one that has not changed.
    pub(super) threads: Vec<Option<SavedThread>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedThread {
    pub(super) outline: Outline,
    /// How many of its extents stay, and the new ones: a file of calls, an offset and a length.
    pub(super) extents: (usize, Vec<(u64, u64, u64)>),
    /// How many of the bytes after those stay, and how many the record's data adds.
    pub(super) tail: (usize, usize),
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedObject {
    pub(super) is_closed: bool,
    /// The items that the record's data adds. Each object's are numbered from 0, in the order saved.
    pub(super) added: u64,
    /// What it holds, unless that is as before: runs of those numbers, by their first and count.
    pub(super) runs: Option<Vec<(u64, u64)>>,
}

/// What goes before an item's name and value.
pub(super) fn item_head(name: &[u8], value: &[u8]) -> [u8; 5] {
    let [a, b, c, d] = u32::try_from(value.len()).unwrap_or(u32::MAX).to_le_bytes();
    [name.len().try_into().unwrap_or(u8::MAX), a, b, c, d]
}

/// Takes an item off the front of `data`.
pub(super) fn take_item<'a>(data: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let &[name_len, a, b, c, d] = data.split_off(..5)? else { return None };
    let name = data.split_off(..usize::from(name_len))?;
    Some((name, data.split_off(..u32::from_le_bytes([a, b, c, d]) as usize)?))
}

/// A record's data as it is gathered: the objects' new items, and then the threads' new bytes.
#[derive(Default)]
pub(super) struct Data {
    pieces: Vec<Bytes>,
    pub(super) open: Vec<u8>,
}

impl Data {
    /// Adds bytes that are not to be copied.
    pub(super) fn share(&mut self, bytes: Bytes) {
        self.pieces.extend([std::mem::take(&mut self.open).into(), bytes]);
    }

    /// The record that follows so many bytes of the file, and the file's length with it.
    pub(super) fn into_record(mut self, checkpoint: &Checkpoint, start: u64) -> (Record, u64) {
        self.pieces.push(self.open.into());
        let outline = postcard::to_stdvec(checkpoint).expect("a checkpoint is plain data");
        let data_len: u64 = self.pieces.iter().map(|it| it.len() as u64).sum();
        let lengths = [outline.len() as u64, data_len].map(u64::to_le_bytes).concat();
        let head = [if start == 0 { MAGIC } else { &[] }, &lengths, &outline].concat();
        let end = start + head.len() as u64 + data_len + 8;
        self.pieces.insert(0, head.into());
        (Record { pieces: self.pieces, seed: start }, end)
    }
}

/// Each record of a file, up to the first that is cut short or damaged: its outline and its data.
pub(super) fn records(file: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let mut rest = file.get(start.max(MAGIC.len())..)?;
        let word =
            |rest: &mut &[u8]| Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
        let [outline_len, data_len] = [word(&mut rest)?, word(&mut rest)?].map(usize::try_from);
        let parts = (rest.split_off(..outline_len.ok()?)?, rest.split_off(..data_len.ok()?)?);
        let digest =
            XxHash3_64::oneshot_with_seed(start as u64, &file[start..file.len() - rest.len()]);
        (word(&mut rest)? == digest).then(|| start = file.len() - rest.len()).map(|()| parts)
    })
}
