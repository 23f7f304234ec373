//! The journal of one thread: adding to it, and dropping what no replacement needs.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sng_wire::journal::{Call, DETAIL_AT, Entry, Origin, Question, Role};
use zerocopy::IntoBytes;

use super::errand::{self, Errand};
use super::holdings::Holdings;
use super::refresh::{Refresher, Updates};
use super::rope::Rope;
use super::shelf::Shelf;
use super::tracker::Tracker;
use crate::limits::{JOURNAL_BYTES, SHARED_READ_BYTES, TASK_BYTES};
use crate::tuple::Tuple;

/// How far back a repeated read is looked for, so that a polling loop takes no room.
const POLLED_QUESTIONS: usize = 8;

/// What a checkpoint has of a thread, besides its entries.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub(super) origin: Origin,
    /// Its module's journals below this number were begun before its last call.
    pub(super) contemporaries: usize,
    /// The effects of all its attempts, each counted once.
    pub(super) effects: u64,
    /// Those of them that have changed files.
    pub(super) changes: u64,
    pub(super) effects_end: u64,
    pub(super) has_taken: bool,
    /// Where its first task begins, once one has been dropped.
    pub(super) tasks_start: Option<u64>,
    /// None of its tasks is dropped any more.
    pub(super) keeps_tasks: bool,
    /// Where its restore ends, and how many threads its module had then.
    pub(super) restore: Option<(u64, usize)>,
    /// About how long it has computed for what is kept.
    pub(super) busy: Duration,
    updates: Updates,
}

impl Outline {
    /// Whether its positions lie within these entries.
    pub(crate) fn suits(&self, rope: &Rope) -> bool {
        let positions = [Some(self.effects_end), self.tasks_start, self.restore.map(|it| it.0)];
        let counts = [self.effects, self.changes, self.busy.as_secs()];
        positions.into_iter().flatten().all(|it| it <= rope.len())
            && counts.into_iter().all(|it| it < u64::MAX / 2)
    }
}

/// How the tasks of a stateless worker are followed.
#[derive(Default)]
struct Skipping {
    tracker: Tracker,
    refresher: Refresher,
}

pub(crate) struct Thread {
    pub(crate) outline: Outline,
    pub(crate) rope: Rope,
    /// It differs from the last checkpoint.
    pub(crate) has_changed: bool,
    role: Role,
    /// What its next call makes of [`Outline::contemporaries`].
    siblings: usize,
    /// The present attempt has a thread for it.
    pub(super) is_enlisted: bool,
    /// While it is replayed: the bytes of effects that are yet to be repeated.
    pub(super) owed: Option<u64>,
    /// Where the latest entries begin that have followed the last effect.
    polls: Vec<u64>,
    pub(super) holdings: Holdings,
    skipping: Option<Box<Skipping>>,
    /// Only a joiner's has one.
    pub(crate) errand: Option<Errand>,
}

impl Thread {
    pub(crate) fn new(role: Role, outline: Outline, rope: Rope) -> Self {
        let is_stateless = matches!(role, Role::Stateless | Role::Joiner);
        let skipping = (is_stateless && !outline.keeps_tasks).then(Box::default);
        let (is_enlisted, owed, polls, holdings) = Default::default();
        Self {
            siblings: outline.contemporaries,
            outline,
            rope,
            has_changed: true,
            role,
            is_enlisted,
            owed,
            polls,
            holdings,
            skipping,
            errand: None,
        }
    }

    pub(super) fn born(role: Role, origin: Origin) -> Self {
        Self::new(role, Outline { origin, ..Outline::default() }, Rope::default())
    }

    /// Whether it has the checksums of what is written. A worker's first thread is spared those, since no
    /// sibling can be taken for it.
    #[inline]
    pub(super) fn is_checked(&self) -> bool {
        self.role == Role::Master || self.outline.origin != Origin::FIRST
    }

    /// The thread of this number has appeared. If a task has started it, then it belongs to that task,
    /// and a replacement that skipped the task would give its journal to a later one's.
    pub(super) fn meet(&mut self, number: usize, origin: Origin) {
        self.siblings = number + 1;
        let may_be_parent =
            self.outline.origin.kind() == Origin::MAIN || origin.kind() == Origin::CHILD;
        if may_be_parent && self.skipping.as_ref().is_some_and(|it| it.tracker.has_taken()) {
            self.keep_tasks();
        }
    }

    fn keep_tasks(&mut self) {
        (self.outline.keeps_tasks, self.skipping, self.has_changed) = (true, None, true);
    }

    /// To come before each get, whether or not that has to wait.
    #[inline]
    pub(super) fn asks(&mut self, get: &Question<'_>, shelf: &mut Shelf) -> io::Result<()> {
        if self.role == Role::Master {
            return Ok(());
        }
        errand::asks(&mut self.errand, get);
        if let Some(skipping) = &mut self.skipping
            && let Some(start) = skipping.tracker.ends_task(get)
        {
            let outline = &mut self.outline;
            skipping.refresher.salvage((&self.rope, start), &mut outline.updates, shelf)?;
            outline.tasks_start = Some(start);
            self.truncate(start);
        } else {
            self.holdings.asks(get);
        }
        Ok(())
    }

    #[inline]
    fn truncate(&mut self, end: u64) {
        self.rope.truncate(end);
        self.polls.clear();
        self.holdings.clear();
        // An inner loop's task has ended, or a commit has come, and no take can be read back.
        self.errand.iter_mut().for_each(|it| it.has_put = true);
        // The prologue's last effect ends there or earlier, which `rewind` finds out.
        (self.outline.effects_end, self.outline.busy) = (end, Duration::ZERO);
        self.has_changed = true;
    }

    /// Adds the entry of a call that the daemon has not seen begin.
    #[inline]
    pub(super) fn follow(
        &mut self,
        entry: &Entry<'_>,
        bytes: Option<&[u8]>,
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        if entry.question.call == Call::Get {
            self.asks(&entry.question, shelf)?;
        }
        self.add(entry, (bytes, 0), shelf)
    }

    /// Adds an entry. `bytes` are its own, if they are at hand, and `version` is any large value's.
    #[inline]
    pub(super) fn add(
        &mut self,
        entry: &Entry<'_>,
        (bytes, version): (Option<&[u8]>, u64),
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        let position = self.rope.len();
        (self.has_changed, self.outline.contemporaries) = (true, self.siblings);
        if self.role == Role::Joiner {
            errand::note(&mut self.errand, entry, position);
        }
        if entry.is_effect() {
            if self.role != Role::Master {
                self.holdings.note(entry, position, self.outline.effects);
            }
            self.polls.clear();
            self.outline.effects += 1;
            self.outline.effects_end = position + entry.size() as u64;
            self.outline.has_taken |= entry.is_take();
        } else if self.has_counted(entry) {
            return Ok(());
        }
        if let Some(skipping) = &mut self.skipping {
            skipping.tracker.note(entry, position);
            skipping.refresher.note(entry);
        }
        let most = if self.skipping.is_some() { TASK_BYTES } else { JOURNAL_BYTES };
        let is_shared =
            version != 0 && !entry.is_effect() && entry.value.len() >= SHARED_READ_BYTES;
        if is_shared || self.rope.tail().len() + entry.size() > most {
            return self.spill(entry, is_shared.then_some(version), shelf);
        }
        match bytes {
            Some(bytes) => self.rope.buffer().extend_from_slice(bytes),
            None => entry.write(self.rope.buffer()),
        }
        Ok(())
    }

    #[cold]
    fn spill(
        &mut self,
        entry: &Entry<'_>,
        version: Option<u64>,
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        entry.write_start(self.rope.buffer());
        let Some(version) = version else { return self.rope.spill(entry.value, shelf) };
        self.rope.spill(&[], shelf)?;
        self.rope.attach(shelf.share(version, entry.value)?);
        Ok(())
    }

    /// Takes back an answer that a replay has not used, and `more` of its repeats, unless that entry is
    /// on disk. With none left, it keeps its room and gets a question that nobody asks.
    pub(super) fn retract(&mut self, position: u64, more: u32) {
        let entry = self.rope.recent(position).and_then(|it| Entry::parse(it).ok()?);
        let Some(mut entry) = entry.filter(|_| position >= self.outline.effects_end) else {
            return;
        };
        match entry.detail.checked_sub(more.saturating_add(1)) {
            Some(fewer) => entry.detail = fewer,
            None => (entry.question.call, entry.question.object) = (Call::Look, u32::MAX),
        }
        let head = entry.head();
        self.rope.patch(position, head.as_bytes());
        self.has_changed = true;
    }

    /// Counts an entry that is no effect, if it has the last answer to its question.
    fn has_counted(&mut self, entry: &Entry<'_>) -> bool {
        let last = self.polls.iter().rev().find_map(|&position| {
            let earlier = Entry::parse(self.rope.recent(position)?).ok()??;
            (earlier.question == entry.question).then_some((position, earlier))
        });
        let same = last.filter(|(_, it)| Entry { detail: 0, ..*it } == *entry);
        if let Some((at, times)) = same.and_then(|(at, it)| Some((at, it.detail.checked_add(1)?))) {
            self.rope.patch(at + DETAIL_AT as u64, &times.to_le_bytes());
            return true;
        }
        if self.polls.len() == POLLED_QUESTIONS {
            self.polls.remove(0);
        }
        self.polls.push(self.rope.len());
        false
    }

    /// Its last entry is a restore, made when the module had so many threads.
    pub(super) fn restored(&mut self, threads: usize) {
        self.outline.restore = Some((self.rope.len(), threads));
        self.keep_tasks();
    }

    pub(crate) fn has_restored(&self) -> bool {
        self.outline.restore.is_some()
    }

    /// What it has taken in its errand, oldest first, each with its space.
    pub(crate) fn takes(&self, shelf: &mut Shelf) -> io::Result<Vec<(u32, Tuple)>> {
        let (mut takes, start) = (Vec::new(), self.errand.as_ref().map(|it| it.start));
        self.rope.entries(start.unwrap_or(self.rope.len()), shelf, |_, entry, _| {
            let tuple = || (entry.question.object, Tuple::copy(entry.name, entry.value));
            takes.extend(entry.is_take().then(tuple));
            Ok(true)
        })?;
        Ok(takes)
    }

    /// Drops what has followed its restore, and returns how many threads the module had then.
    pub(super) fn forget_since_restore(&mut self) -> Option<usize> {
        let (end, threads) = self.outline.restore?;
        self.truncate(end);
        Some(threads)
    }

    /// Readies it for a replacement.
    pub(super) fn rewind(&mut self, shelf: &mut Shelf) -> io::Result<()> {
        if self.outline.tasks_start.is_some()
            || self.skipping.is_some()
            || self.role == Role::Joiner
        {
            self.rewrite(shelf)?;
        }
        (self.is_enlisted, self.owed) = (false, Some(self.outline.effects_end));
        self.polls.clear();
        Ok(())
    }

    /// Writes it anew, as the journal of a thread whose first task is the open one.
    fn rewrite(&mut self, shelf: &mut Shelf) -> io::Result<()> {
        let old = &self.outline;
        let (effects_end, restore, updates) = (0, None, Updates::default());
        let outline = Outline { effects_end, restore, updates, ..old.clone() };
        let (mut new, mut start) = (Self::new(self.role, outline, Rope::default()), None);
        self.rope.entries(0, shelf, |position, entry, shelf| {
            start = start.or((old.tasks_start == Some(position)).then(|| new.rope.len()));
            new.add(&old.updates.at(position).unwrap_or(*entry), (None, 0), shelf)?;
            new.polls.clear();
            if entry.question.call == Call::Restore {
                new.outline.restore = old.restore.map(|(_, threads)| (new.rope.len(), threads));
            }
            Ok(true)
        })?;
        new.outline.tasks_start = old.tasks_start.map(|_| start.unwrap_or(new.rope.len()));
        new.outline.effects = old.effects;
        if let Some(errand) = &mut new.errand {
            // The puts of an inner loop have gone with its tasks.
            errand.has_put |= new.outline.tasks_start > Some(errand.start);
        }
        *self = new;
        Ok(())
    }
}
