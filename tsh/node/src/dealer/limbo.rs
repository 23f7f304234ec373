//! In a run that recovers, only a tape can say who has taken a dealt tuple. If a recall must end before
//! that has arrived, the tuple leaves its space and waits here.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use sng_store::Found;

use crate::tuple::Tuple;

/// With its place in the order of arrival, and the pattern that it was dealt by.
type Waiting = (u64, Tuple, Vec<u8>);

/// By space and link, and then by name.
#[derive(Default)]
pub(super) struct Limbo {
    hands: BTreeMap<(u32, usize), HashMap<Vec<u8>, Waiting>>,
    arrivals: u64,
}

impl Limbo {
    pub(super) fn is_empty(&self) -> bool {
        self.hands.is_empty()
    }

    pub(super) fn has(&self, hand: (u32, usize)) -> bool {
        self.hands.contains_key(&hand)
    }

    pub(super) fn add(&mut self, hand: (u32, usize), pattern: &[u8], found: &Found) {
        self.arrivals += 1;
        let waiting = (self.arrivals, Tuple::copy(found.name(), found.value()), pattern.into());
        self.hands.entry(hand).or_default().insert(found.name().into(), waiting);
    }

    /// The tuple of this name, and its pattern.
    #[inline]
    pub(super) fn remove(&mut self, hand: (u32, usize), name: &[u8]) -> Option<(Tuple, Vec<u8>)> {
        let tuples = self.hands.get_mut(&hand)?;
        let (_, tuple, pattern) = tuples.remove(name)?;
        if tuples.is_empty() {
            self.hands.remove(&hand);
        }
        Some((tuple, pattern))
    }

    /// Those of a link that is lost, oldest first, for each space.
    pub(super) fn remove_all(&mut self, link: usize) -> Vec<(u32, Vec<Tuple>)> {
        let in_order = |((space, _), tuples): (_, HashMap<_, Waiting>)| {
            let mut tuples = Vec::from_iter(tuples.into_values());
            tuples.sort_by_key(|it| it.0);
            (space, tuples.into_iter().map(|it| it.1).collect())
        };
        self.hands.extract_if(.., |hand, _| hand.1 == link).map(in_order).collect()
    }
}
