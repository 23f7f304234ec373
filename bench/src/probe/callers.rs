//! Calls to a space and to a file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use lil::{Fetch, File, Pipeline, Reply, Space};

use super::pacing::{Caller, Way};
use super::payload::damaged;
use crate::results::{Direction, Traffic};

pub fn tuple_name(client: usize, place: usize) -> String {
    format!("client{client}-{place}")
}

/// Where a client's part of the file starts.
pub fn file_offset(traffic: Traffic, client: usize) -> u64 {
    (client * traffic.depth * traffic.bytes) as u64
}

/// Puts overwrite and reads leave the tuple, except both ways, where gets take what was put.
pub struct Tuples {
    pipeline: Pipeline,
    names: Vec<String>,
    fetch: Fetch,
}

impl Tuples {
    pub fn new(space: &Space, traffic: Traffic, client: usize) -> io::Result<Self> {
        Ok(Self {
            pipeline: space.pipeline()?,
            names: (0..traffic.depth).map(|place| tuple_name(client, place)).collect(),
            fetch: if traffic.direction == Direction::Both { Fetch::GET } else { Fetch::READ },
        })
    }
}

impl Caller for Tuples {
    fn ask(&mut self, way: Way, places: Range<usize>, payload: &[u8]) -> io::Result<()> {
        for name in &self.names[places] {
            match way {
                Way::Up => self.pipeline.put(name, payload)?,
                // A lost tuple must fail the round, and not hang it.
                Way::Down => self.pipeline.fetch(name, self.fetch.without_waiting())?,
            };
        }
        Ok(())
    }

    fn answer(&mut self, way: Way, buffer: &mut [u8]) -> io::Result<()> {
        match (way, self.pipeline.reply()?.map(|(_, reply)| reply)) {
            (Way::Up, Some(Reply::Put(_))) => Ok(()),
            (Way::Down, Some(Reply::Tuple(mut tuple))) if tuple.size() == buffer.len() => {
                Ok(tuple.read_into(buffer).map(drop)?)
            }
            (_, Some(Reply::Refused(reason))) => Err(io::Error::other(reason)),
            _ => Err(damaged()),
        }
    }
}

/// Each batch starts with a seek, and one of writes ends with a flush, so no buffer answers for
/// the daemon.
pub struct FilePart<'a> {
    pub file: &'a mut File,
    pub offset: u64,
}

impl Caller for FilePart<'_> {
    fn ask(&mut self, way: Way, mut places: Range<usize>, payload: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.offset))?;
        if way == Way::Up {
            places.try_for_each(|_| self.file.write_all(payload))?;
            self.file.flush()?;
        }
        Ok(())
    }

    fn answer(&mut self, way: Way, buffer: &mut [u8]) -> io::Result<()> {
        if way == Way::Down { self.file.read_exact(buffer) } else { Ok(()) }
    }
}
