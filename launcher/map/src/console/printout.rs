//! An item's whole output, and the gathering of its pieces.

use std::collections::HashMap;
use std::io;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::spool::{Extent, Spool};
use crate::messages::Output;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Printout {
    pub item: Bytes,
    /// For each stream, what came in pieces, and then the rest.
    pub pieces: [Vec<Extent>; 2],
    pub rest: [Bytes; 2],
}

impl Printout {
    pub fn output_bytes(&self) -> u64 {
        self.pieces[0].iter().map(|it| it.length).sum::<u64>() + self.rest[0].len() as u64
    }

    /// About what it takes of memory.
    pub fn size(&self) -> usize {
        let extents = size_of::<Extent>() * (self.pieces[0].len() + self.pieces[1].len());
        2 * size_of::<Self>() + extents + self.item.len() + self.rest[0].len() + self.rest[1].len()
    }
}

/// Those of the running items, by their numbers.
#[derive(Default)]
pub struct Pieces(HashMap<u64, [Vec<Extent>; 2]>);

impl Pieces {
    pub fn add(&mut self, number: u64, piece: &Output, spool: &mut Spool) -> io::Result<()> {
        let mut pieces = self.before(number, piece, spool);
        for (extents, bytes) in pieces.iter_mut().zip(&piece.streams).filter(|it| !it.1.is_empty())
        {
            extents.push(spool.keep(bytes)?);
        }
        self.0.insert(number, pieces);
        Ok(())
    }

    pub fn complete(
        &mut self,
        number: u64,
        item: Bytes,
        last: Output,
        spool: &mut Spool,
    ) -> Printout {
        Printout { item, pieces: self.before(number, &last, spool), rest: last.streams }
    }

    fn before(&mut self, number: u64, next: &Output, spool: &mut Spool) -> [Vec<Extent>; 2] {
        let mut pieces = self.0.remove(&number).unwrap_or_default();
        if !next.continues {
            pieces.iter_mut().flat_map(|it| it.drain(..)).for_each(|extent| spool.free(extent));
        }
        pieces
    }
}
