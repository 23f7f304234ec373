//! `-k`: printouts that wait for those of earlier items.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use sng_run::nameless_file;

use super::printout::Printout;
use super::spool::{Extent, Spool, blame};
use crate::limits::HELD_BYTES;
use crate::messages::{decode, encode};

/// An extent's offset and length. Zeros stand for none.
type Slot = [[u8; 8]; 2];

#[derive(Default)]
pub struct Order {
    /// The number of the last item that has had its turn, and of the highest that has come.
    passed: u64,
    highest: u64,
    held: BTreeMap<u64, Printout>,
    held_bytes: usize,
    shelf: Option<Shelf>,
}

/// Finds those that are in the spool. It is on disk too, so any number can wait for one slow item.
struct Shelf {
    slots: File,
    /// The number of the first slot's item.
    first: u64,
    count: u64,
}

impl Order {
    pub fn add(&mut self, number: u64, printout: Printout, spool: &mut Spool) -> io::Result<()> {
        self.highest = self.highest.max(number);
        if self.held_bytes + printout.size() <= HELD_BYTES || number == self.passed + 1 {
            self.held_bytes += printout.size();
            self.held.insert(number, printout);
            return Ok(());
        }
        let new = || nameless_file().map(|slots| Shelf { slots, first: self.passed + 1, count: 0 });
        let shelf = self.shelf.take().map_or_else(new, Ok).map_err(blame)?;
        self.shelf.insert(shelf).put(number, spool.keep(&encode(&printout)?)?).map_err(blame)
    }

    /// The one whose turn it is, if it has come. With `skips`, the turns of those that have not are passed.
    pub fn next(&mut self, skips: bool, spool: &mut Spool) -> io::Result<Option<Printout>> {
        while self.passed < self.highest {
            let number = self.passed + 1;
            let mut found = self.held.remove(&number).inspect(|it| self.held_bytes -= it.size());
            if let Some(shelf) = self.shelf.as_mut().filter(|_| found.is_none()) {
                found = shelf.take(number)?.map(|it| decode(&spool.take(it)?)).transpose()?;
                self.shelf.take_if(|it| it.count == 0);
            }
            self.passed += u64::from(found.is_some() || skips);
            if found.is_some() || !skips {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

impl Shelf {
    fn place(&self, number: u64) -> u64 {
        (number - self.first) * size_of::<Slot>() as u64
    }

    fn put(&mut self, number: u64, extent: Extent) -> io::Result<()> {
        let slot: Slot = [extent.offset, extent.length].map(u64::to_le_bytes);
        self.count += 1;
        self.slots.write_all_at(slot.as_flattened(), self.place(number))
    }

    fn take(&mut self, number: u64) -> io::Result<Option<Extent>> {
        let mut slot = Slot::default();
        // Slots past the end are empty.
        let _ = self.slots.read_at(slot.as_flattened_mut(), self.place(number))?;
        let [offset, length] = slot.map(u64::from_le_bytes);
        self.count -= u64::from(length > 0);
        Ok((length > 0).then_some(Extent { offset, length }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_comes_out_sorted_in_bounded_memory() {
        let mut numbers = Vec::from_iter((1..=3000_u64).filter(|&number| number != 2500));
        numbers.chunks_mut(1000).for_each(|it| fastrand::Rng::with_seed(1).shuffle(it));
        let (mut order, mut spool, mut seen) = (Order::default(), Spool::default(), Vec::new());
        let mut drain = |order: &mut Order, spool: &mut Spool, skips| {
            while let Some(printout) = order.next(skips, spool).unwrap() {
                seen.push(str::from_utf8(&printout.item).unwrap().trim().parse::<u64>().unwrap());
            }
            seen.clone()
        };
        for &number in &numbers {
            let printout =
                Printout { item: format!("{number:20000}").into(), ..Printout::default() };
            order.add(number, printout, &mut spool).unwrap();
            drain(&mut order, &mut spool, false);
            assert!(order.held_bytes <= HELD_BYTES);
        }
        assert_eq!(drain(&mut order, &mut spool, false).len(), 2499);
        numbers.sort_unstable();
        assert_eq!(drain(&mut order, &mut spool, true), numbers);
        assert!(order.shelf.is_none());
    }
}
