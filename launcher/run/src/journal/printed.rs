//! The file `output`: what the modules have printed, less the repeats.
//!
//! A record is a kind, a stream, a module in 4 bytes and a value in 8, both little-endian.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use sng_agent::limits::{OUTPUT_WINDOW, READ_BYTES};
use sng_agent::protocol::output_cost;
use sng_wire::journal::Past;

use crate::Stream;
use crate::output::{Entry, Outlet};
use crate::tally::{Extent, Tally};

/// So many bytes of text follow.
const TEXT: u8 = 0;
/// The commit with this number was here, as were those that follow it before the next text.
const COMMIT: u8 = 1;
/// The outlet's records from this offset to here do not count, since a resumed run repeats them.
const VOID: u8 = 2;

const HEADER_BYTES: usize = 14;

struct Header {
    kind: u8,
    outlet: Outlet,
    value: u64,
}

impl Header {
    fn encode(&self) -> Vec<u8> {
        let (module, stream) = self.outlet;
        let start = [self.kind, u8::from(stream == Stream::Err)];
        [&start[..], &module.to_le_bytes(), &self.value.to_le_bytes()].concat()
    }

    fn decode([kind, stream, a, b, c, d, value @ ..]: [u8; HEADER_BYTES]) -> Self {
        let stream = if stream == 0 { Stream::Out } else { Stream::Err };
        let outlet = (u32::from_le_bytes([a, b, c, d]), stream);
        Self { kind, outlet, value: u64::from_le_bytes(value) }
    }
}

pub struct Printed {
    file: BufWriter<File>,
    tally: Tally,
    synced: u64,
    /// Those whose last record is a commit.
    committed: HashSet<Outlet>,
}

impl Printed {
    /// Goes on after what `tally` has counted, and drops the rest of the file.
    pub fn new(mut file: File, tally: Tally) -> io::Result<Self> {
        let synced = tally.length();
        file.set_len(synced)?;
        file.seek(SeekFrom::Start(synced))?;
        Ok(Self { file: BufWriter::new(file), tally, synced, committed: HashSet::new() })
    }

    pub fn keep(&mut self, outlet: Outlet, entry: &Entry) -> io::Result<()> {
        match *entry {
            Entry::Text(ref bytes) => {
                self.committed.remove(&outlet);
                bytes.chunks(READ_BYTES).try_for_each(|text| {
                    self.write(&Header { kind: TEXT, outlet, value: text.len() as u64 }, text)
                })
            }
            Entry::Commit(value) if self.committed.insert(outlet) => {
                self.write(&Header { kind: COMMIT, outlet, value }, &[])
            }
            Entry::Commit(_) => Ok(()),
        }
    }

    fn write(&mut self, header: &Header, text: &[u8]) -> io::Result<()> {
        [&header.encode(), text].into_iter().try_for_each(|bytes| {
            self.tally.add(bytes);
            self.file.write_all(bytes)
        })
    }

    /// Returns what is now on disk.
    pub fn sync(&mut self) -> io::Result<Extent> {
        if self.synced < self.tally.length() {
            self.file.flush()?;
            self.file.get_ref().sync_data()?;
            self.synced = self.tally.length();
        }
        Ok(self.tally.extent())
    }

    /// Finds what modules with these pasts will not print again, and voids the rest. `reader` is the
    /// same file, opened again.
    pub fn resume(&mut self, reader: File, pasts: &[Past]) -> io::Result<Reprint> {
        let end = self.tally.length();
        let mut records = Records { file: BufReader::new(reader), offset: 0, end };
        let mut plans = BTreeMap::<Outlet, Plan>::new();
        while let Some((offset, Header { kind, outlet, value }, _)) = records.next()? {
            let past = pasts.get(outlet.0 as usize).ok_or(ErrorKind::InvalidData)?;
            let plan = plans.entry(outlet).or_default();
            let is_spared = past.has_ended || past.has_skipped_tasks;
            match kind {
                VOID => plan.voids.push(value..offset),
                _ if !is_spared && past.commits == 0 => plan.repeated_from = Some(0),
                COMMIT if !is_spared && value <= past.commits => {
                    (plan.commit, plan.repeated_from) =
                        (Some((offset, past.commits)), Some(records.offset));
                }
                _ => {}
            }
        }
        for (&outlet, plan) in &mut plans {
            if let Some(value) = plan.repeated_from {
                plan.voids.push(value..end);
                self.write(&Header { kind: VOID, outlet, value }, &[])?;
            }
        }
        records.file.rewind()?;
        Ok(Reprint { records: Records { offset: 0, ..records }, plans })
    }
}

/// What becomes of one outlet's records.
#[derive(Default)]
struct Plan {
    voids: Vec<Range<u64>>,
    repeated_from: Option<u64>,
    /// The offset and the number of the commit that its module goes on from.
    commit: Option<(u64, u64)>,
}

struct Records {
    file: BufReader<File>,
    offset: u64,
    end: u64,
}

impl Records {
    /// With its offset and its text.
    fn next(&mut self) -> io::Result<Option<(u64, Header, Vec<u8>)>> {
        if self.offset >= self.end {
            return Ok(None);
        }
        let mut header = [0; HEADER_BYTES];
        self.file.read_exact(&mut header)?;
        let (offset, header) = (self.offset, Header::decode(header));
        let length = usize::try_from(if header.kind == TEXT { header.value } else { 0 }).ok();
        let mut text =
            vec![0; length.filter(|&it| it <= READ_BYTES).ok_or(ErrorKind::InvalidData)?];
        self.file.read_exact(&mut text)?;
        self.offset += (HEADER_BYTES + text.len()) as u64;
        Ok(Some((offset, header, text)))
    }
}

/// What a resumed run prints before its modules start.
pub struct Reprint {
    records: Records,
    plans: BTreeMap<Outlet, Plan>,
}

impl Reprint {
    /// About as much as an agent may send at once. Nothing means the end.
    pub fn next_batch(&mut self) -> io::Result<Vec<(Outlet, Entry)>> {
        let (mut batch, mut cost) = (Vec::new(), 0);
        while cost < OUTPUT_WINDOW
            && let Some((offset, Header { kind, outlet, .. }, text)) = self.records.next()?
        {
            let plan = self.plans.get(&outlet).ok_or(ErrorKind::InvalidData)?;
            if let Some((_, number)) = plan.commit.filter(|it| it.0 == offset) {
                batch.push((outlet, Entry::Commit(number)));
            } else if kind == TEXT && !plan.voids.iter().any(|void| void.contains(&offset)) {
                cost += output_cost(text.len());
                batch.push((outlet, Entry::Text(text)));
            }
        }
        Ok(batch)
    }
}

#[cfg(test)]
mod tests {
    use tempfile::NamedTempFile;

    use super::*;

    /// One run's use of the file: what it reprints. Of `words`, numbers are module 0's commits.
    fn run(file: &NamedTempFile, extent: &mut Extent, past: Past, words: &str) -> String {
        let open = || file.reopen().unwrap();
        let tally = Tally::verify(open(), extent).unwrap().unwrap();
        let mut printed = Printed::new(open(), tally).unwrap();
        let batch = printed.resume(open(), &[past]).unwrap().next_batch().unwrap();
        for word in words.split_whitespace() {
            let entry = word.parse().map_or_else(|_| Entry::Text(word.into()), Entry::Commit);
            printed.keep((0, Stream::Out), &entry).unwrap();
        }
        *extent = printed.sync().unwrap();
        let word = |(_, entry)| match entry {
            Entry::Text(bytes) => String::from_utf8(bytes).unwrap(),
            Entry::Commit(number) => number.to_string(),
        };
        batch.into_iter().map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_resumed_run_reprints_what_its_modules_will_not() {
        let (file, mut extent) = (NamedTempFile::new().unwrap(), Tally::default().extent());
        let mut run = |past, words| run(&file, &mut extent, past, words);
        let committed = |commits| Past { commits, ..Past::default() };
        assert_eq!(run(committed(0), "lost 1 too"), "");
        assert_eq!(run(committed(0), "a 1 b 2 3 4 c 5 d"), "");
        assert_eq!(run(committed(3), "e"), "a b 3");
        assert_eq!(run(committed(3), "4 f 5 g"), "a b 3");
        assert_eq!(run(committed(5), "h"), "a b f 5");
        assert_eq!(run(Past { has_ended: true, ..committed(5) }, ""), "a b f h");
    }
}
