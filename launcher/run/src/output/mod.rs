//! The output of a run that recovers, as an undisturbed run would have printed it. No I/O happens here.

mod repeats;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use sng_agent::Lines;
use sng_wire::journal::Past;
use sng_wire::journal::marks::{FIRST_BYTE, Found, Mark};

use self::repeats::Repeats;
use crate::Stream;

/// A module, and one of its streams.
pub type Outlet = (u32, Stream);

/// What a journal keeps of an outlet.
#[derive(Debug, PartialEq, Eq)]
pub enum Entry {
    /// Bytes that no predecessor has printed.
    Text(Vec<u8>),
    /// All the text so far precedes the commit with this number.
    Commit(u64),
}

#[derive(Default)]
struct Track {
    /// What may be the start of a mark.
    undecided: Vec<u8>,
    repeats: Repeats,
    lines: Lines,
}

pub struct Transcript {
    tag: String,
    tracks: BTreeMap<Outlet, Track>,
}

impl Transcript {
    pub fn new(tag: String) -> Self {
        Self { tag, tracks: BTreeMap::new() }
    }

    /// Takes what a module has written, and returns what is new in it.
    pub fn hear(&mut self, outlet: Outlet, bytes: &[u8]) -> Vec<Entry> {
        let track = self.tracks.entry(outlet).or_default();
        let bytes = [&std::mem::take(&mut track.undecided), bytes].concat();
        let (mut entries, mut text, mut rest) = (Vec::new(), Vec::new(), &bytes[..]);
        while !rest.is_empty() {
            let length = match Mark::find(rest, &self.tag) {
                Found::Part => {
                    track.undecided = rest.into();
                    break;
                }
                Found::Mark(mark, length) => {
                    if let Some(number) = track.repeats.mark(mark) {
                        entries.extend(text_entry(std::mem::take(&mut text)));
                        entries.push(Entry::Commit(number));
                    }
                    length
                }
                Found::Text => {
                    let next = rest[1..].iter().position(|&byte| byte == FIRST_BYTE);
                    let length = next.map_or(rest.len(), |at| at + 1);
                    track.repeats.push(&rest[..length], &mut text);
                    length
                }
            };
            rest = &rest[length..];
        }
        entries.extend(text_entry(text));
        entries
    }

    /// Takes an entry that an earlier run has kept.
    pub fn recall(&mut self, outlet: Outlet, entry: &Entry) {
        let repeats = &mut self.tracks.entry(outlet).or_default().repeats;
        match entry {
            Entry::Text(bytes) => repeats.push(bytes, &mut Vec::new()),
            Entry::Commit(number) => _ = repeats.mark(Mark::Committing(*number)),
        }
    }

    /// What follows from this module is from a replacement.
    pub fn restart(&mut self, module: u32, past: &Past) {
        for (_, track) in self.tracks.range_mut((module, Stream::Out)..=(module, Stream::Err)) {
            track.undecided.clear();
            track.repeats.restart(past);
        }
    }

    /// The outlet has ended, so what was held back in doubt is new.
    pub fn finish(&mut self, outlet: Outlet) -> Option<Entry> {
        let (track, mut text) = (self.tracks.get_mut(&outlet)?, Vec::new());
        track.repeats.push(&std::mem::take(&mut track.undecided), &mut text);
        track.repeats.finish(&mut text);
        text_entry(text)
    }

    /// Returns the lines that these entries complete.
    pub fn lines(&mut self, outlet: Outlet, entries: &[Entry]) -> Vec<u8> {
        let (lines, mut whole) = (&mut self.tracks.entry(outlet).or_default().lines, Vec::new());
        for entry in entries {
            if let Entry::Text(bytes) = entry {
                whole.extend(lines.push(bytes));
            }
        }
        whole
    }

    pub fn take_unfinished(&mut self, outlet: Outlet) -> Vec<u8> {
        self.tracks.get_mut(&outlet).map(|track| track.lines.take()).unwrap_or_default()
    }
}

fn text_entry(bytes: Vec<u8>) -> Option<Entry> {
    (!bytes.is_empty()).then_some(Entry::Text(bytes))
}
