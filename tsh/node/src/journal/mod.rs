//! The journals of `--ft`: what each thread of each worker has done at this home, in its prologue
//! and its open task. They know nothing of connections or spaces.

mod entry;
mod replay;
#[cfg(test)]
mod tests;
mod thread;

use std::collections::BTreeMap;

use entry::Account;
pub(crate) use entry::{Event, Question};
pub(crate) use replay::{Call, Replay};
use sng_wire::journal::{Cut, Enlist, Mark, Named, Report, Standing};
pub(crate) use thread::Garbled;
use thread::Journal;

use crate::limits::JOURNALED_THREADS;
use crate::tuple::Tuple;

/// Names one thread's journal, for as long as the daemon runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct JournalId(u32);

#[derive(Default)]
struct Worker {
    attempt: u32,
    is_fenced: bool,
    threads: BTreeMap<u32, JournalId>,
    /// If this home numbers its threads: the role of each, and the last attempt that had it.
    roles: Vec<(u64, u32)>,
    spoiled: Option<String>,
    /// The names that it put as a predecessor, where it has put others now.
    renamed: Vec<Question>,
    /// A predecessor finished tasks, of which it knows nothing.
    has_skipped_tasks: bool,
    is_dropped: bool,
}

#[derive(Default)]
pub(crate) struct Journals {
    workers: BTreeMap<u32, Worker>,
    journals: Vec<Journal>,
    account: Account,
    limit: usize,
    pub(crate) reports: Vec<Report>,
}

impl Journals {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(crate) fn memory(&self) -> usize {
        self.account.bytes
    }

    /// The thread's number and journal, or `None` if its attempt has been fenced.
    pub(crate) fn enlist(&mut self, module: u32, enlist: Enlist) -> Option<(u32, JournalId)> {
        let worker = self.workers.entry(module).or_default();
        let (attempt, role) = (enlist.attempt.get(), enlist.role.get());
        if worker.is_fenced || worker.attempt != attempt {
            return None;
        }
        let mut thread = enlist.thread.get();
        if thread == Enlist::NEW {
            let roles = &mut worker.roles;
            let vacant = roles.iter().position(|it| it.0 == role && it.1 != attempt);
            thread = u32::try_from(vacant.unwrap_or(roles.len())).unwrap_or(JOURNALED_THREADS);
            match vacant {
                Some(vacant) => roles[vacant].1 = attempt,
                None if thread < JOURNALED_THREADS => roles.push((role, attempt)),
                None => {}
            }
        }
        let id = *worker.threads.entry(thread.min(JOURNALED_THREADS)).or_insert_with(|| {
            let mut journal = Journal::default();
            (journal.module, journal.is_child) = (module, role == Enlist::CHILD);
            journal.is_dropped = worker.is_dropped;
            self.journals.push(journal);
            JournalId(u32::try_from(self.journals.len() - 1).unwrap_or(u32::MAX))
        });
        if thread >= JOURNALED_THREADS && !worker.is_dropped {
            let reason = format!("has called from more than {JOURNALED_THREADS} threads");
            self.abandon(module, reason);
        }
        Some((thread, id))
    }

    pub(crate) fn spoil(&mut self, module: u32, reason: String) {
        self.workers.entry(module).or_default().spoiled.get_or_insert(reason);
    }

    #[inline]
    fn get(&mut self, id: JournalId) -> (&mut Journal, &mut Account) {
        (&mut self.journals[id.0 as usize], &mut self.account)
    }

    #[inline(never)]
    pub(crate) fn stamp(&mut self, id: JournalId, byte: u8) -> Result<(), Garbled> {
        let (journal, account) = self.get(id);
        journal.stamp(byte, account)
    }

    pub(crate) fn mark(&mut self, id: JournalId, mark: Mark) -> Result<(), Garbled> {
        let (journal, account) = self.get(id);
        let cut = Cut { first: mark.first.get(), open: mark.open.get() };
        journal.mark(mark.takes.get(), cut, account)
    }

    /// Whether the thread's next put, if it is faithful, will be dropped.
    pub(crate) fn owes_effects(&self, id: JournalId) -> bool {
        self.journals[id.0 as usize].pending.iter().any(|entry| entry.is_effect())
    }

    /// To come before each call is carried out.
    #[inline]
    pub(crate) fn consult(&mut self, id: JournalId, call: Call, question: Question) -> Replay {
        let (journal, _) = self.get(id);
        journal.asking = question;
        if journal.is_replaying() || journal.has_renamed {
            return self.replay(id, call, question);
        }
        Replay::Live
    }

    #[cold]
    fn replay(&mut self, id: JournalId, call: Call, question: Question) -> Replay {
        let journal = &mut self.journals[id.0 as usize];
        let worker = self.workers.entry(journal.module).or_default();
        // Then the names were not changed but reordered, and a result has been dropped.
        if call == Call::Put && worker.renamed.contains(&question) {
            return Replay::Departs(Some((question.object, Event::Put { replaced: false })));
        }
        // Threads that share their work could do the same between them.
        let renamed = (worker.threads.len() == 1).then_some(&mut worker.renamed);
        let replay = journal.replay(call, question, renamed, &mut self.account);
        journal.has_renamed = !worker.renamed.is_empty();
        replay
    }

    /// The call that was last consulted about has done this.
    #[inline(never)]
    pub(crate) fn record(&mut self, id: JournalId, event: Event) {
        let (journal, account) = self.get(id);
        journal.record(journal.asking, event, account);
        self.keep_limit();
    }

    /// The same for a put.
    #[inline(never)]
    pub(crate) fn put(&mut self, id: JournalId, name: &[u8], value: &[u8], replaced: bool) {
        let (journal, _) = self.get(id);
        journal.note_kind(journal.asking.object, name, value);
        self.record(id, Event::Put { replaced });
    }

    /// Moves a large value out of the store, where a journal would keep it within the memory limit.
    #[inline]
    pub(crate) fn copy_out(&self, tuple: &mut Tuple) {
        if let Tuple::Spilled { value, version: version @ 1.., .. } = tuple {
            *value =
                self.account.shared(*version).cloned().unwrap_or_else(|| value.to_vec().into());
        }
    }

    #[inline]
    fn keep_limit(&mut self) {
        if self.account.bytes > self.limit {
            self.shed();
        }
    }

    #[cold]
    fn shed(&mut self) {
        while self.account.bytes > self.limit
            && let Some(largest) = self.journals.iter().max_by_key(|it| it.weight())
        {
            let reason = format!(
                "has the largest of journals that outgrew {} bytes, which `--memory` raises",
                self.limit
            );
            self.abandon(largest.module, reason);
        }
    }

    fn abandon(&mut self, module: u32, reason: String) {
        let is_owing = |&id: &JournalId| self.journals[id.0 as usize].is_replaying();
        self.reports.push(match self.workers.get(&module) {
            // What it repeats from now on would take effect again.
            Some(worker) if worker.threads.values().any(is_owing) => {
                Report::Departed(module, reason.clone())
            }
            _ => Report::Dropped(module, reason.clone()),
        });
        self.spoil(module, reason);
        self.retire(module);
    }

    pub(crate) fn retire(&mut self, module: u32) {
        let worker = self.workers.entry(module).or_default();
        worker.is_dropped = true;
        for id in worker.threads.values() {
            self.journals[id.0 as usize].discard(&mut self.account);
        }
    }

    pub(crate) fn fence(&mut self, module: u32) {
        self.workers.entry(module).or_default().is_fenced = true;
    }

    /// `cuts` are in the order of their threads.
    pub(crate) fn rewind(&mut self, module: u32, attempt: u32, cuts: &[(u32, Cut)]) {
        let worker = self.workers.entry(module).or_default();
        (worker.attempt, worker.is_fenced) = (attempt, false);
        worker.has_skipped_tasks |= !cuts.is_empty();
        worker.renamed.clear();
        for (thread, id) in &worker.threads {
            let at = cuts.binary_search_by_key(thread, |(thread, _)| *thread);
            let cut = at.map_or(Cut::default(), |at| cuts[at].1);
            if !self.journals[id.0 as usize].rewind(cut, &mut self.account) {
                worker.spoiled = Some("has left out calls that its predecessor made".into());
            }
        }
    }

    pub(crate) fn modules(&self) -> impl Iterator<Item = u32> {
        self.workers.iter().filter(|(_, worker)| !worker.is_dropped).map(|(&module, _)| module)
    }

    /// `named` is given an object and a tuple's name.
    pub(crate) fn standing(
        &self,
        module: u32,
        named: impl Fn(u32, &[u8]) -> Named,
        is_waiting: impl Fn(JournalId) -> bool,
    ) -> Standing {
        let Some(worker) = self.workers.get(&module) else { return Standing::default() };
        let thread = |(&number, &id): (&u32, &JournalId)| {
            let mut standing = self.journals[id.0 as usize].standing(&named);
            standing.is_waiting = is_waiting(id);
            standing.farewell.take_if(|_| !worker.has_skipped_tasks);
            (number, standing)
        };
        let threads = worker.threads.iter().map(thread).collect();
        Standing { threads, spoiled: worker.spoiled.clone() }
    }
}
