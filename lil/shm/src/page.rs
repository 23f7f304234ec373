//! A module's *page*: a little memory that all of its processes share with each other and with
//! their agent, however they were started.
//!
//! They keep their places in the module's pipes there. They also note there that they have lost
//! data, which takes no descriptor and no network.
#![allow(unsafe_code, reason = "memory that another process can write")]

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{MmapOptions, MmapRaw};

use crate::memfd;

/// The environment variable that holds [`Place::address`].
pub const VARIABLE: &str = "SNG_INTERNAL_PAGE";

/// What a process's list of mappings calls its page.
pub const NAME: &CStr = c"sng-pages";

const WORD: usize = size_of::<u64>();

/// A page starts with the number of losses, and the first one's text.
const HEAD_BYTES: usize = 512;

/// Each end of a pipe then has a cache line.
const PIPE_END_BYTES: usize = 64;

/// The agent's supply of pages.
#[derive(Default)]
pub struct Pages {
    file: Option<Rc<File>>,
    free: std::ops::Range<usize>,
}

/// The agent's view of one page.
pub struct Place {
    file: Rc<File>,
    offset: u64,
    len: usize,
}

impl Pages {
    /// A zeroed page for a module with so many ends of pipes. `modules` is how many to expect, so
    /// that they can share a descriptor.
    pub fn add(&mut self, pipe_ends: usize, modules: usize) -> io::Result<Place> {
        let len = HEAD_BYTES + pipe_ends * PIPE_END_BYTES;
        let file = match &self.file {
            Some(file) if self.free.len() >= len => file.clone(),
            _ => {
                let size = len + modules * 2 * HEAD_BYTES;
                let file = memfd::create(NAME, size)?;
                self.free = 0..size;
                self.file.insert(file.into()).clone()
            }
        };
        let offset = self.free.start as u64;
        self.free.start += len;
        // The write allocates the memory, which a first touch might fail to get.
        file.write_all_at(&vec![0; len], offset)?;
        Ok(Place { file, offset, len })
    }
}

impl Place {
    /// What [`Page::open`] takes. A path serves where an inherited descriptor would be closed.
    pub fn address(&self) -> String {
        let Self { file, offset, len } = self;
        format!("{offset} {len} /proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
    }

    /// Makes it as new, for a module's replacement.
    pub fn clear(&self) -> io::Result<()> {
        self.file.write_all_at(&vec![0; self.len], self.offset)
    }

    /// The first loss that was noted since the last call, unless all have been retracted.
    pub fn take_loss(&self) -> Option<String> {
        let mut head = [0; HEAD_BYTES];
        self.file.read_exact_at(&mut head, self.offset).ok()?;
        let (count, text) = head.split_at(WORD);
        if count == [0; WORD] {
            return None;
        }
        // If this fails, the loss is only told twice.
        let _ = self.file.write_all_at(&[0; WORD], self.offset);
        Some(String::from_utf8_lossy(text).trim_end_matches('\0').into())
    }
}

/// One process's mapping of its module's page.
pub struct Page(MmapRaw);

impl Page {
    /// `None` where the agent cannot be seen, as in a container.
    pub fn open(address: &str) -> Option<Self> {
        let mut words = address.splitn(3, ' ');
        let (offset, len): (usize, usize) =
            (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        if len < HEAD_BYTES || offset % WORD != 0 {
            return None;
        }
        let file = File::options().read(true).write(true).open(words.next()?).ok()?;
        memfd::sealed_len(file.as_fd()).ok()?.checked_sub(offset.checked_add(len)?)?;
        MmapOptions::new().offset(offset as u64).len(len).map_raw(&file).ok().map(Self)
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: `open` has checked that the mapping is aligned and cannot shrink, and we use it
        // only as atomics.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / WORD) }
    }

    /// The two words of the module's end of a pipe with this number. They start as zero.
    pub fn pipe_end(&self, number: usize) -> Option<&[AtomicU64; 2]> {
        self.words().get((HEAD_BYTES + number * PIPE_END_BYTES) / WORD..)?.first_chunk()
    }

    /// Has the run fail. `text` follows the module's name, and is cut short if it is long.
    pub fn note_loss(&self, text: &str) {
        let (count, words) = (&self.words()[0], &self.words()[1..HEAD_BYTES / WORD]);
        if count.fetch_add(1, Relaxed) == 0 {
            let mut bytes = text.bytes();
            for word in words {
                let next = std::array::from_fn(|_| bytes.next().unwrap_or(0));
                word.store(u64::from_ne_bytes(next), Relaxed);
            }
        }
    }

    /// Takes back one [`Self::note_loss`], which the program has made good.
    pub fn retract_loss(&self) {
        self.words()[0].update(Relaxed, Relaxed, |count| count.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_module_has_a_page_of_its_own_which_all_its_mappings_share() {
        let mut pages = Pages::default();
        let places = [1, 0, 100].map(|pipe_ends| pages.add(pipe_ends, 2).unwrap());
        let open = |at: usize| Page::open(&places[at].address()).unwrap();
        open(0).pipe_end(0).unwrap()[1].store(7, Relaxed);
        assert_eq!(open(0).pipe_end(0).unwrap()[1].load(Relaxed), 7);
        assert!(open(0).pipe_end(1).is_none() && open(2).pipe_end(99).is_some());

        open(1).note_loss(&"long ".repeat(200));
        open(1).note_loss("second");
        open(2).note_loss("made good");
        open(2).retract_loss();
        let losses = places.each_ref().map(Place::take_loss);
        assert_eq!(losses, [None, Some("long ".repeat(100) + "long"), None]);
        assert_eq!(places[1].take_loss(), None);
    }

    #[test]
    fn another_file_is_no_page() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(4096).unwrap();
        assert!(Page::open(&format!("0 512 {}", file.path().display())).is_none());
    }
}
