//! `--journal`: now and then, the home saves the journals and the objects as they are at one instant.
//!
//! It shuts the tapes for that instant, so that every call comes to the daemon. The launcher then
//! adds how much output there was, and the disk is left to write while the run goes on.

mod contents;
mod format;
mod load;

use std::io;
use std::mem::{replace, take};
use std::time::Instant;

use contents::Contents;
use format::{Checkpoint, Data, SavedModule, SavedObject, SavedThread};
pub(crate) use load::Loaded;
use sng_store::{Error, Keeper, Locked, Result};

use crate::connection::{Caller, Peer};
use crate::disk::Saving;
use crate::journal::{Journals, Thread};
use crate::limits::{CHECKPOINT_TIME, SAVING_TIME, STALE_BYTES};

/// A checkpoint that is not on its way to disk yet.
struct Cut {
    checkpoint: Checkpoint,
    data: Data,
    /// The files of calls that have grown, and those that it no longer needs.
    grown: Vec<u64>,
    obsolete: Vec<u64>,
}

enum Phase {
    Resting,
    Unsealed(Box<Cut>),
    Saving,
    /// The disk has failed.
    Stopped,
}

/// What a checkpoint has of the objects, beside their contents.
pub(crate) struct Surroundings {
    pub(crate) closed: Vec<bool>,
    pub(crate) named: Vec<String>,
}

pub(crate) struct Checkpoints {
    phase: Phase,
    number: u64,
    due: Instant,
    objects: Vec<Contents>,
    /// The length of the file of checkpoints, or zero if the next is to replace it.
    state_bytes: u64,
    /// Those who wait for the next checkpoint, and for the one that is under way.
    waiting: [Vec<Caller>; 2],
}

impl Checkpoints {
    /// Takes up whatever an earlier run has saved.
    pub(crate) fn open(
        journals: &mut Journals,
        keeper: &Keeper,
        now: Instant,
    ) -> io::Result<(Self, Option<Loaded>)> {
        let loaded = load::load(journals, keeper.store())?;
        let (number, due) = (loaded.as_ref().map_or(0, |it| it.number), now + CHECKPOINT_TIME);
        let (objects, state_bytes, waiting) = Default::default();
        Ok((Self { phase: Phase::Resting, number, due, objects, state_bytes, waiting }, loaded))
    }

    /// The caller is to be answered once all that has happened is on disk.
    pub(crate) fn secure(&mut self, caller: Caller) {
        self.waiting[0].push(caller);
    }

    pub(crate) fn forget(&mut self, peer: Peer) {
        self.waiting.iter_mut().for_each(|callers| callers.retain(|it| it.peer != peer));
    }

    /// When it next has work that no event will announce.
    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        match self.phase {
            // One that is overdue waits for an event.
            Phase::Resting => Some(if self.due > now { self.due } else { now + CHECKPOINT_TIME }),
            Phase::Saving => Some(now + SAVING_TIME),
            Phase::Unsealed(_) | Phase::Stopped => None,
        }
    }

    /// Whether a checkpoint is to be cut now.
    #[inline]
    pub(crate) fn is_due(&mut self, journals: &mut Journals, now: Instant) -> bool {
        let is_wanted = !self.waiting[0].is_empty();
        if !matches!(self.phase, Phase::Resting) || now < self.due && !is_wanted {
            return false;
        }
        let is_needed = is_wanted || journals.has_news || journals.has_uncollected();
        if !is_needed {
            self.due = now + CHECKPOINT_TIME;
        }
        is_needed && !journals.is_spoiled && journals.files.are_whole()
    }

    /// Cuts one. The tapes must be shut, and no call half done: each lock has been free since, and
    /// the daemon has answered whoever was served.
    pub(crate) fn cut(
        &mut self,
        (journals, keeper): (&mut Journals, &Keeper),
        Surroundings { closed, named }: Surroundings,
        now: Instant,
    ) -> Result<()> {
        journals.collect_all();
        let live = keeper.store().used() + journals.memory() as u64;
        if self.state_bytes > 2 * live + STALE_BYTES {
            self.state_bytes = 0;
        }
        let is_snapshot = self.state_bytes == 0;
        if is_snapshot {
            self.objects = closed.iter().map(|_| Contents::default()).collect();
        }
        let mut data = Data::default();
        let survey = |(number, object): (u32, &Contents)| {
            object.survey(&Locked::new(keeper.store(), number)?, &mut data)
        };
        let surveys = (0..).zip(&self.objects).map(survey).collect::<Result<Vec<_>>>()?;
        // A take needs no lock, so one that had begun may have fallen into the survey.
        keeper.reap()?;
        if journals.has_uncollected() || journals.is_spoiled {
            return Err(Error::Busy);
        }
        self.number += 1;
        let files = journals.files.lengths();
        let mut checkpoint =
            Checkpoint { number: self.number, named, files, ..Checkpoint::default() };
        for ((object, survey), is_closed) in self.objects.iter_mut().zip(surveys).zip(closed) {
            let (added, runs) = survey.map_or((0, None), |new| {
                (new.saved - replace(object, new).saved, Some(object.runs()))
            });
            checkpoint.objects.push(SavedObject { is_closed, added, runs });
        }
        self.phase = Phase::Unsealed(add_journals(checkpoint, data, journals, is_snapshot).into());
        (self.due, self.waiting[1]) = (now + CHECKPOINT_TIME, take(&mut self.waiting[0]));
        Ok(())
    }

    /// Has the checkpoint that was cut saved, with the launcher's note.
    pub(crate) fn seal(&mut self, note: String, journals: &mut Journals) {
        let Cut { mut checkpoint, data, grown, obsolete } =
            match replace(&mut self.phase, Phase::Saving) {
                Phase::Unsealed(cut) => *cut,
                other => return self.phase = other,
            };
        checkpoint.note = note;
        let (record, end) = data.into_record(&checkpoint, self.state_bytes);
        let is_snapshot = replace(&mut self.state_bytes, end) == 0;
        let floor = (!self.waiting[1].is_empty()).then(|| self.number.to_le_bytes());
        journals.shelf.disk.save(Saving { calls: grown, record, is_snapshot, floor, obsolete });
    }

    /// Once a checkpoint is on disk: those who have waited for it.
    #[inline]
    pub(crate) fn saved(&mut self, journals: &mut Journals) -> Option<io::Result<Vec<Caller>>> {
        let result = matches!(self.phase, Phase::Saving).then(|| journals.shelf.disk.saved())??;
        self.phase = if result.is_ok() { Phase::Resting } else { Phase::Stopped };
        Some(result.map(|()| take(&mut self.waiting[1])))
    }
}

fn add_journals(
    mut checkpoint: Checkpoint,
    mut data: Data,
    journals: &mut Journals,
    is_snapshot: bool,
) -> Cut {
    let mut save = |thread: &mut Thread| {
        let Thread { outline, rope, has_changed, .. } = thread;
        if !take(has_changed) && !is_snapshot {
            return None;
        }
        let now = (rope.extents().len(), rope.tail().len());
        let (extents, bytes) =
            Some(replace(&mut rope.unchanged, now)).filter(|_| !is_snapshot).unwrap_or((0, 0));
        let new = rope.extents().skip(extents).map(|it| (it.segment.number, it.start, it.len));
        data.open.extend_from_slice(&rope.tail()[bytes..]);
        let (extents, tail) = ((extents, new.collect()), (bytes, now.1 - bytes));
        Some(SavedThread { outline: outline.clone(), extents, tail })
    };
    for module in &mut journals.modules {
        let threads = module.threads.iter_mut().map(&mut save).collect();
        let (has_ended, commits) = (module.has_ended, module.commits);
        checkpoint.modules.push(SavedModule { has_ended, commits, threads });
    }
    journals.has_news = false;
    journals.shelf.sweep();
    let mut grown = Vec::new();
    for segment in journals.shelf.segments() {
        let len = segment.len.get();
        segment.is_saved.set(true);
        grown.extend((segment.saved_len.replace(len) != len).then_some(segment.number));
        checkpoint.calls.push((segment.number, len, segment.digest()));
    }
    Cut { checkpoint, data, grown, obsolete: take(&mut journals.shelf.obsolete) }
}
