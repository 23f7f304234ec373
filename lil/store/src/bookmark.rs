//! What a thread remembers of one object, so that its next get needs no lock.

use std::sync::Arc;
use std::time::Duration;

use sng_shm::waiting::{Crowding, Poll, Traffic};

use crate::chunks::Place;
use crate::error::OrDamaged;
use crate::latency::Stopwatch;
use crate::layout::Store;
use crate::limits::CURSORS;
use crate::loan::Found;
use crate::locked::Locked;
use crate::log::{Attempt, Finger};
use crate::name::Name;
use crate::tape::Tape;

#[derive(Default)]
pub(crate) struct Bookmark {
    fingers: Vec<(Finger, Name)>,
    /// The tail at the last miss under the lock. Nothing can match while it stays.
    pub(crate) missed_at: u64,
    traffic: Traffic,
    pub(crate) stopwatch: Stopwatch,
    pub(crate) habit: Habit,
}

/// What a thread remembers of its gets from a space that has a branch.
#[derive(Default)]
pub(crate) struct Habit {
    /// That of its last get which went to the home.
    pub(crate) pattern: Option<Name>,
    /// It has put no match since, which might replace a tuple that is dealt.
    pub(crate) is_trusted: bool,
    /// Its last get was of a dealt tuple.
    pub(crate) is_fed: bool,
    /// How long the home last took to say that more had been dealt.
    pub(crate) round_trip: Duration,
}

impl Bookmark {
    pub(crate) fn keep(&mut self, pattern: &[u8], finger: Finger) {
        // Those of one generation have different cursors, so there are few.
        self.fingers
            .retain(|(it, _)| it.generation == finger.generation && it.cursor != finger.cursor);
        self.fingers.truncate(CURSORS - 1);
        self.fingers.push((finger, Name::new(pattern)));
    }

    pub(crate) fn forget_fingers(&mut self) {
        self.fingers.clear();
    }

    /// Yields the processor in a wait for this pattern. False if it is time to sleep.
    #[inline]
    pub(crate) fn pause(
        &mut self,
        pattern: &[u8],
        crowding: &mut Crowding,
        poll: &mut Poll,
    ) -> bool {
        match self.fingers.iter().find(|it| it.1.is(pattern)) {
            Some((finger, _)) => self.traffic.pause(finger.position, crowding, poll),
            None => crowding.pause(poll),
        }
    }

    /// Takes the oldest match with no lock, if its length `suits`.
    #[inline(always)]
    pub(crate) fn take(
        &mut self,
        store: &Arc<Store>,
        number: u32,
        pattern: &[u8],
        suits: impl Fn(usize) -> bool,
        (found, mut tape): (&mut Found, Option<&mut Tape>),
    ) -> Attempt {
        let (Some((finger, _)), Ok(object)) =
            (self.fingers.iter_mut().find(|it| it.1.is(pattern)), store.object(number))
        else {
            return Attempt::Unsure;
        };
        let shared =
            (&store.memory, &object.front, &object.hints[finger.cursor % CURSORS].position);
        let claim = |place: Place, record: &[u8]| {
            let Some(tape) = &mut tape else { return Ok(0) };
            let (name, rest) = record.split_at_checked(place.name_len()).or_damaged()?;
            let value = rest.get(..place.body_len()).or_damaged()?;
            tape.write_take(store, (number, pattern), (name, value))
        };
        match finger.take(shared, pattern, suits, &mut found.record, claim) {
            Ok(place) => {
                tape.into_iter().for_each(|it| it.confirm(store));
                (found.name_len, found.len, found.version, found.loan) =
                    (place.name_len(), place.body_len(), 0, None)
            }
            Err(attempt) => return attempt,
        }
        if object.front.is_watched.get_after_swap() != 0 {
            tell_of_room(store, number);
        }
        Attempt::Took
    }
}

/// Letting go of the lock does that. The tuple is ours whatever happens, and a failure recurs in
/// the next call.
#[cold]
fn tell_of_room(store: &Arc<Store>, number: u32) {
    let _ = Locked::new(store, number);
}
