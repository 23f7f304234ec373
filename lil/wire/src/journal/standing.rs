//! What a worker's journals say of it, at one home or at all of them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::marks::Cut;

/// A worker, as its journals show it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// By number.
    pub threads: BTreeMap<u32, ThreadStanding>,
    /// Why it cannot be replaced, if so. The text begins with a verb.
    pub spoiled: Option<String>,
}

/// One thread of a worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreadStanding {
    /// Its finished tasks, in this attempt.
    pub cut: Cut,
    /// The takes, puts and clears of all its attempts, each counted once.
    pub effects: u64,
    /// Those in the journal that this attempt has yet to repeat.
    pub unreplayed: u64,
    /// The tuple that it is working on.
    pub held: Option<Held>,
    /// A put since its last task ended that is unlike all before, if earlier tasks were done by a
    /// predecessor. It may be a sum that lacks them.
    pub farewell: Option<Named>,
    /// Whether it is blocked in a call.
    pub is_waiting: bool,
}

/// A tuple that a thread has taken and not put back. Of several, the greatest is its task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Held {
    /// It was asked for by a wildcard.
    pub by_wildcard: bool,
    /// The number of that take.
    pub place: u64,
    /// The tuple.
    pub tuple: Named,
}

/// A tuple, for messages.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Named {
    /// Its name.
    pub name: String,
    /// The name of its space.
    pub space: String,
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.name, self.space)
    }
}

impl Standing {
    /// Adds what another home says.
    pub fn merge(&mut self, other: Self) {
        self.spoiled = self.spoiled.take().or(other.spoiled);
        for (number, theirs) in other.threads {
            let ours = self.threads.entry(number).or_default();
            ours.effects += theirs.effects;
            ours.unreplayed += theirs.unreplayed;
            ours.is_waiting |= theirs.is_waiting;
            // A home that has not heard of the latest cut speaks of a task that has ended.
            if theirs.cut.open > ours.cut.open {
                (ours.cut, ours.held, ours.farewell) = (theirs.cut, theirs.held, theirs.farewell);
            } else if theirs.cut.open == ours.cut.open {
                ours.held = ours.held.take().max(theirs.held);
                ours.farewell = ours.farewell.take().or(theirs.farewell);
            }
        }
    }

    /// The cuts for an [`Order::Rewind`](super::Order::Rewind).
    pub fn cuts(&self) -> Vec<(u32, Cut)> {
        let cuts = self.threads.iter().map(|(&number, thread)| (number, thread.cut));
        cuts.filter(|(_, cut)| cut.first > 0).collect()
    }
}
