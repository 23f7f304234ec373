//! Noticing a module that has stopped while it holds one of the store's locks.

use std::time::Instant;

use hashbrown::HashMap;
use sng_wire::control::ObjectStatus;

use crate::limits::HOLDUP_TIME;

/// An object, or `None` for the memory that all share, and the module that has its lock.
type Holder = (Option<u32>, u32);

#[derive(Default)]
pub(super) struct Holdups {
    /// With the calls that had been counted then: since when each has been seen, until it is told of.
    seen: HashMap<(Holder, u64), Option<Instant>>,
}

impl Holdups {
    /// Those of the present `holders` that have now kept their locks for too long.
    pub(super) fn observe(
        &mut self,
        holders: impl Iterator<Item = Holder>,
        objects: &[ObjectStatus],
        now: Instant,
    ) -> Vec<Holder> {
        let (before, mut overdue) = (std::mem::take(&mut self.seen), Vec::new());
        for holder in holders {
            let its =
                holder.0.map_or(objects, |number| std::slice::from_ref(&objects[number as usize]));
            let calls =
                its.iter().flat_map(|it| [it.puts, it.takes, it.reads]).fold(0, u64::wrapping_add);
            let mut since = before.get(&(holder, calls)).copied().unwrap_or(Some(now));
            overdue.extend(since.take_if(|since| now - *since >= HOLDUP_TIME).map(|_| holder));
            self.seen.insert((holder, calls), since);
        }
        overdue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_is_told_of_once_and_only_if_nothing_has_moved() {
        let (mut holdups, start) = (Holdups::default(), Instant::now());
        let mut look = |(step, puts)| {
            let objects = [ObjectStatus { puts, ..ObjectStatus::default() }];
            holdups.observe([(Some(0), 7)].into_iter(), &objects, start + step * HOLDUP_TIME).len()
        };
        assert_eq!([(0, 1), (1, 2), (2, 2), (3, 2)].map(&mut look), [0, 0, 1, 0]);
    }
}
