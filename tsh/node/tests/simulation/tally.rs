//! How often the rarer paths were taken, so that no test passes by never taking them.

use std::cell::RefCell;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    CopiedRead,
    LentRead,
    PutWithoutRoom,
    /// In memory or in a pipe, by a run at rest.
    WaitForRoom,
    DeathInTheStore,
    PutWithoutCredit,
    /// A thread has waited for one home before it called another.
    CatchUp,
    /// A call in the home's store has had to go to the daemon.
    CallOnDealt,
    TakeFromBranch,
    /// A get has left an older match to another host.
    PassedTuple,
    Deal,
    /// Another host held tuples of that space too, so there was a fence.
    FencedDeal,
    LargeDeal,
    LargePut,
    Recall,
    /// A logged put has had the name of a dealt tuple, so only an early answer could free its lane.
    EarlyAnswer,
    Death,
    LostHost,
    ReplacedMaster,
    ReplayedCall,
    /// A replay has begun with finished tasks left out.
    SkippedTasks,
    RestoredCommit,
    TapedCall,
    /// A call that a port with a tape has left to the daemon.
    DeclinedCall,
    /// A run has gone on from a checkpoint.
    Resumption,
    /// The same, with parts of journals in files of their own.
    SpilledResumption,
    RefusedJournal,
    /// A run has failed for want of room on its disk.
    FullDisk,
    JoinersTask,
    /// A joiner has been told to end, or has been found dead with nothing to make good.
    Dismissal,
    /// One whose program is unfit for joining.
    Complaint,
    ReplacedJoiner,
    /// The same in a run that has gone on from a checkpoint.
    ResumedJoiner,
}

#[derive(Default)]
pub struct Tally(RefCell<BTreeMap<Event, usize>>);

impl Tally {
    pub fn add(&self, event: Event, count: usize) {
        *self.0.borrow_mut().entry(event).or_default() += count;
    }

    pub fn note(&self, event: Event) {
        self.add(event, 1);
    }

    pub fn of(&self, event: Event) -> usize {
        self.0.borrow().get(&event).copied().unwrap_or(0)
    }

    pub fn merge(&self, other: &Self) {
        other.0.borrow().iter().for_each(|(&event, &count)| self.add(event, count));
    }

    #[track_caller]
    pub fn assert_has(&self, events: &[Event]) {
        println!("{:?}", self.0.borrow());
        for &event in events {
            assert!(self.of(event) > 0, "there was no {event:?}");
        }
    }
}
