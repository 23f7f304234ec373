//! The journals of one module, and which of its threads has which.

use std::io;

use sng_wire::journal::{
    Call, Enlisted, Entry, Held, Named, Origin, Past, Role, Standing, ThreadStanding,
};

use super::errand::Errand;
use super::shelf::Shelf;
use super::thread::Thread;
use crate::limits::JOURNALED_THREADS;

pub(crate) struct Module {
    pub(crate) role: Role,
    pub(super) attempt: u32,
    /// The attempt before has yet to be cleared up after.
    pub(crate) is_fenced: bool,
    pub(crate) threads: Vec<Thread>,
    pub(crate) commits: u64,
    pub(crate) has_ended: bool,
    /// Why it cannot be replaced. Nothing more is journaled then.
    pub(crate) spoiled: Option<String>,
}

impl Module {
    pub(super) fn new(role: Role) -> Self {
        let (attempt, is_fenced, threads, commits, has_ended, spoiled) = Default::default();
        Self { role, attempt, is_fenced, threads, commits, has_ended, spoiled }
    }

    /// Those of a joiner's threads.
    pub(crate) fn errands(&self) -> impl Iterator<Item = &Errand> {
        self.threads.iter().filter_map(|it| it.errand.as_ref())
    }

    /// The journal that a new thread takes over. Threads that followed each other do so again, so age
    /// decides only among those that ran together.
    fn vacancy(&self, origin: Origin) -> Option<usize> {
        let is_vacant = |it: &Thread| !it.is_enlisted && it.outline.origin.kind() == origin.kind();
        let first = self.threads.iter().position(is_vacant)?;
        let mut together = self.threads.iter().take(self.threads[first].outline.contemporaries);
        together.position(|it| is_vacant(it) && it.outline.origin == origin).or(Some(first))
    }

    /// A number for a new thread, unless it has too many.
    pub(super) fn seat(&mut self, origin: Origin) -> Option<usize> {
        let next = self.threads.len();
        let number = self.vacancy(origin).or_else(|| {
            (next < JOURNALED_THREADS).then(|| {
                self.threads.iter_mut().for_each(|thread| thread.meet(next, origin));
                self.threads.push(Thread::born(self.role, origin));
                next
            })
        })?;
        self.threads[number].is_enlisted = true;
        Some(number)
    }

    /// What a thread is told as it enlists.
    pub(super) fn describe(&mut self, number: u32, origin: Origin) -> Enlisted {
        let alike =
            self.threads.iter().filter(|it| it.outline.origin.kind() == origin.kind()).count();
        let (is_alone, commits) = (self.threads.len() == 1, self.commits.into());
        let enlisted = Enlisted { thread: number.into(), commits, ..Enlisted::default() };
        let Some(thread) = self.threads.get_mut(number as usize) else { return enlisted };
        let (outline, end) = (&thread.outline, thread.rope.len());
        thread.owed.take_if(|_| end == 0);
        // Threads that share their work could swap names between them.
        let may_rename = self.role != Role::Master && is_alone;
        let prologue_end = outline.restore.map(|it| it.0).into_iter().chain(outline.tasks_start);
        let is_guess = alike > 1 && !outline.origin.is_surely(origin);
        Enlisted {
            is_checked: thread.is_checked().into(),
            compares_values: (self.role == Role::Master || is_guess && thread.is_checked()).into(),
            end: thread.owed.map_or(0, |_| end).into(),
            effects_end: thread.owed.map_or(0, |_| outline.effects_end).into(),
            prologue_end: if may_rename { prologue_end.min().unwrap_or(end) } else { 0 }.into(),
            changes: outline.changes.into(),
            skips_tasks: (is_alone && outline.tasks_start.is_some() && self.commits == 0).into(),
            ..enlisted
        }
    }

    /// Adds an entry that a thread has made itself. An inner error is the thread's own fault.
    pub(super) fn note(
        &mut self,
        number: usize,
        entry: &Entry<'_>,
        shelf: &mut Shelf,
    ) -> Result<io::Result<()>, &'static str> {
        if entry.question.call == Call::Commit {
            let threads = self.threads[number].forget_since_restore();
            self.threads.truncate(threads.ok_or("only the thread that has restored can commit")?);
            self.commits += 1;
        }
        let count = self.threads.len();
        let thread = self.threads.get_mut(number).ok_or("the thread has no journal")?;
        let added = thread.add(entry, (None, 0), shelf);
        thread.outline.changes += u64::from(entry.question.call.has_receipt());
        if entry.question.call == Call::Restore {
            thread.restored(count);
        }
        Ok(added)
    }

    pub(crate) fn past(&self) -> Past {
        let outlines = || self.threads.iter().map(|it| &it.outline);
        Past {
            has_ended: self.has_ended,
            commits: self.commits,
            has_skipped_tasks: outlines().any(|it| it.tasks_start.is_some()),
            replay_seconds: outlines().map(|it| it.busy.as_secs()).max().unwrap_or(0),
        }
    }

    pub(super) fn standing(
        &self,
        shelf: &mut Shelf,
        name_of: impl Fn(u32) -> String,
        is_waiting: impl Fn(u32) -> bool,
    ) -> Standing {
        let thread = |(number, thread): (u32, &Thread)| {
            let held = thread.holdings.task().and_then(|take| {
                let mut name = None;
                let read = thread.rope.entries(take.position, shelf, |_, entry, _| {
                    name = Some(String::from_utf8_lossy(entry.name).into_owned());
                    Ok(false)
                });
                let tuple = Named { name: read.ok().and(name)?, space: name_of(take.object) };
                Some(Held { place: take.place, tuple })
            });
            let outline = &thread.outline;
            // A replacement need not fork again, unless a tuple would be lost.
            let is_excused =
                outline.origin.kind() == Origin::CHILD && !thread.is_enlisted && !outline.has_taken;
            let unreplayed = thread.owed.filter(|_| !is_excused).unwrap_or(0);
            let is_waiting = is_waiting(number);
            (number, ThreadStanding { effects: outline.effects, unreplayed, held, is_waiting })
        };
        let threads = (0..).zip(&self.threads).map(thread).collect();
        Standing { threads, spoiled: self.spoiled.clone(), past: self.past() }
    }
}
