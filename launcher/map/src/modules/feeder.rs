//! Cuts standard input into chunks, and keeps a few of them out for each worker.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;

use anyhow::Result;
use lil::{ChunkSizer, Module};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};

use crate::application::{CHUNKS, CREDITS, REPORTS};
use crate::items::Items;
use crate::limits::{BUFFERED_BYTES, CHUNK_ITEMS, CHUNK_STRETCH, CHUNKS_PER_WORKER, READ_BYTES};
use crate::messages::{Chunk, Credit, Message, decode, encode};

/// What is committed.
#[derive(Default, Serialize, Deserialize)]
struct Place {
    /// The items before the next chunk, and their bytes.
    items: u64,
    offset: u64,
    /// The size of that chunk.
    count: usize,
    /// The chunks that no credit has come for.
    outstanding: usize,
}

pub fn serve(module: &Module, delimiter: u8) -> Result<()> {
    let [chunks, reports, credits] = [CHUNKS, REPORTS, CREDITS].map(|name| module.space(name));
    let (chunks, reports, credits) = (chunks?, reports?, credits?);
    let mut place: Place = module.restore()?.map(|it| decode(&it)).transpose()?.unwrap_or_default();
    let mut reader = Reader::new(delimiter, place.offset)?;
    let mut sizer = ChunkSizer::new(module.processors())?;
    loop {
        if place.count > 0 {
            reader.wait_for(place.count)?;
            let items = (0..place.count).map_while(|_| reader.items.take()).collect();
            let chunk = Chunk { first: place.items + 1, items, is_new: true };
            chunks.put(chunk.name(), &encode(&chunk)?)?;
            place.items += chunk.items.len() as u64;
            place.offset += chunk.items.iter().map(|it| it.len() as u64 + 1).sum::<u64>();
            place.outstanding += 1;
        }
        reader.wait_for(1)?;
        if reader.items.ready() == 0 {
            let total = Message::Total(place.items, reader.items.fault().map(String::from));
            return Ok(reports.put("total", &encode(&total)?).map(drop)?);
        }
        if place.outstanding == CHUNKS_PER_WORKER * module.processors() {
            let Some(timing): Credit = decode(&credits.get("*")?.value)? else { return Ok(()) };
            sizer.done(timing.count, timing.seconds / CHUNK_STRETCH);
            place.outstanding -= 1;
        }
        reader.read_what_has_come()?;
        let ready = reader.items.ready();
        let size = sizer.next(reader.items.has_ended().then_some(ready as u64));
        // A slow input is shared out, and not waited for.
        let share = ready.div_ceil(module.processors()).min(CHUNK_ITEMS);
        place.count = usize::try_from(size).unwrap_or(share).min(share);
        module.commit(&encode(&place)?)?;
    }
}

struct Reader {
    input: File,
    buffer: Vec<u8>,
    items: Items,
}

impl Reader {
    /// A replacement is given its input from the start, and skips to `offset`.
    fn new(delimiter: u8, offset: u64) -> io::Result<Self> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        io::copy(&mut (&input).take(offset), &mut io::sink())?;
        Ok(Self { input, buffer: vec![0; READ_BYTES], items: Items::new(delimiter) })
    }

    fn read(&mut self) -> io::Result<()> {
        let length = self.input.read(&mut self.buffer)?;
        self.items.push(&self.buffer[..length]);
        Ok(())
    }

    fn wait_for(&mut self, count: usize) -> io::Result<()> {
        while self.items.ready() < count && !self.items.has_ended() {
            self.read()?;
        }
        Ok(())
    }

    fn read_what_has_come(&mut self) -> io::Result<()> {
        while self.items.buffered() < BUFFERED_BYTES
            && !self.items.has_ended()
            && poll(&mut [PollFd::new(self.input.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO)?
                > 0
        {
            self.read()?;
        }
        Ok(())
    }
}
