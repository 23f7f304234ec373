//! The journals of a run that recovers: what each thread of each module has asked, and was told.
//! They know nothing of connections, and the library replays them.

mod errand;
mod files;
mod holdings;
mod module;
mod refresh;
mod rope;
mod shelf;
mod thread;
mod tracker;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use files::Files;
pub(crate) use module::Module;
pub(crate) use rope::Rope;
pub(crate) use shelf::{Extent, Shelf};
use sng_store::limits::TAPE_BYTES;
use sng_store::{Keeper, Store};
use sng_wire::journal::{
    Call, Enlist, Enlisted, Entry, Origin, Question, Receipt, Report, Role, Standing, checksum,
};
pub(crate) use thread::{Outline, Thread};
use zerocopy::FromBytes;

use crate::limits::{EXCERPT_BYTES, JOURNALED_THREADS};
use crate::tapes::{Lent, Tapes};

/// Names the journal of one thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct JournalId {
    pub(crate) module: u32,
    pub(crate) thread: u32,
}

pub(crate) struct Journals {
    store: Arc<Store>,
    pub(crate) modules: Vec<Module>,
    pub(crate) shelf: Shelf,
    pub(crate) files: Files,
    tapes: Tapes<JournalId>,
    /// The modules whose dead attempts may still have tapes.
    fenced: Vec<u32>,
    /// Something has happened since the last checkpoint.
    pub(crate) has_news: bool,
    pub(crate) is_spoiled: bool,
    pub(crate) reports: Vec<Report>,
}

impl Journals {
    pub(crate) fn new(store: Arc<Store>, roles: &[Role], shelf: Shelf) -> Self {
        let (modules, tapes) =
            (roles.iter().copied().map(Module::new).collect(), Tapes::new(&store));
        let (files, fenced, has_news, is_spoiled, reports) = Default::default();
        Self { store, modules, shelf, files, tapes, fenced, has_news, is_spoiled, reports }
    }

    /// Adds joiners, until there are so many modules.
    pub(crate) fn admit(&mut self, count: usize) {
        self.modules.resize_with(self.modules.len().max(count), || Module::new(Role::Joiner));
    }

    pub(crate) fn memory(&self) -> usize {
        self.modules.iter().flat_map(|it| &it.threads).map(|it| it.rope.tail().len()).sum()
    }

    /// Does something to a journal that is still kept. A failure of the disk ends that.
    #[inline]
    fn write(
        &mut self,
        id: JournalId,
        change: impl FnOnce(&mut Thread, &mut Shelf) -> io::Result<()>,
    ) {
        let module = self.modules.get_mut(id.module as usize);
        let thread = module.and_then(|it| it.threads.get_mut(id.thread as usize));
        // A read that a replay adds is left out.
        if let Some(thread) = thread.filter(|it| it.owed.is_none()) {
            self.has_news = true;
            let result = change(thread, &mut self.shelf);
            self.check(id.module, result);
        }
    }

    #[inline]
    fn check(&mut self, module: u32, result: io::Result<()>) {
        if let Err(error) = result {
            self.spoil(module, format!("has lost its journal: {error}"));
        }
    }

    /// `None` if that attempt is over.
    pub(crate) fn enlist(&mut self, number: u32, enlist: Enlist) -> Option<Enlisted> {
        // A newcomer's elders must be seen as they are now.
        self.collect(|it| it.thread.module == number);
        self.is_current(number, enlist.attempt.get()).then_some(())?;
        let (module, origin) = (&mut self.modules[number as usize], Origin(enlist.origin.get()));
        let thread = match enlist.thread.get() {
            Enlist::NEW if module.spoiled.is_none() && !module.has_ended => {
                module.seat(origin).and_then(|it| it.try_into().ok())
            }
            Enlist::NEW => Some(Enlist::NEW - 1),
            known => Some(known),
        };
        if thread.is_none() {
            self.spoil(number, format!("has called from more than {JOURNALED_THREADS} threads"));
        }
        Some(self.modules[number as usize].describe(thread.unwrap_or(Enlist::NEW - 1), origin))
    }

    /// To come before each call that the daemon makes for a thread.
    #[inline]
    pub(crate) fn begin(&mut self, id: JournalId, question: &Question<'_>) {
        self.collect(|it| it.thread == id);
        if question.call == Call::Get {
            self.write(id, |thread, shelf| thread.asks(question, shelf));
        }
    }

    /// That call has ended thus. `version` is any large value's.
    #[inline]
    pub(crate) fn record(&mut self, id: JournalId, entry: &Entry<'_>, version: u64) {
        self.check_is_kept(id);
        self.write(id, |thread, shelf| thread.add(entry, (None, version), shelf));
    }

    /// Whether what this attempt of a module does is to count.
    pub(crate) fn is_current(&self, module: u32, attempt: u32) -> bool {
        self.modules.get(module as usize).is_some_and(|it| !it.is_fenced && it.attempt == attempt)
    }

    /// What a thread's journal has of a value that it puts.
    #[inline]
    pub(crate) fn checksum(&self, id: JournalId, value: &[u8]) -> u32 {
        let thread =
            self.modules.get(id.module as usize).and_then(|it| it.threads.get(id.thread as usize));
        if thread.is_some_and(Thread::is_checked) { checksum(value) } else { 0 }
    }

    /// [Begins](Self::begin) and records a call that the thread has made on another host.
    #[inline]
    pub(crate) fn follow(&mut self, id: JournalId, entry: &Entry<'_>) {
        self.check_is_kept(id);
        self.write(id, |thread, shelf| thread.follow(entry, None, shelf));
    }

    /// False if the thread's calls are not journaled.
    fn check_is_kept(&mut self, id: JournalId) -> bool {
        let Some(module) = self.modules.get(id.module as usize) else { return false };
        let is_kept = module.threads.len() > id.thread as usize;
        if !is_kept && !module.has_ended {
            self.spoil(id.module, "has had a process that made calls across a commit".into());
        }
        is_kept
    }

    /// Journals a call that the daemon has not seen.
    pub(crate) fn note(&mut self, id: JournalId, bytes: &[u8]) -> Result<(), &'static str> {
        let entry = Entry::parse(bytes).ok().flatten().filter(|it| it.size() == bytes.len());
        let entry = entry.ok_or("the note makes no sense")?;
        self.collect(|it| it.thread.module == id.module);
        if !self.check_is_kept(id) {
            return Ok(());
        }
        let module = &mut self.modules[id.module as usize];
        if module.threads[id.thread as usize].owed.is_some() {
            return Ok(());
        }
        let added = module.note(id.thread as usize, &entry, &mut self.shelf)?;
        let threads = module.threads.len();
        self.tapes
            .revoke(&self.store, |it| it.module == id.module && it.thread as usize >= threads);
        if entry.question.call.has_receipt() {
            self.files.note(Receipt::read_from_prefix(entry.value).map_err(|_| "no receipt")?.0);
        }
        self.has_news = true;
        self.check(id.module, added);
        Ok(())
    }

    fn thread(&mut self, id: JournalId) -> Option<&mut Thread> {
        self.modules.get_mut(id.module as usize)?.threads.get_mut(id.thread as usize)
    }

    /// Some of a journal's bytes, from a position on.
    pub(crate) fn excerpt(&mut self, id: JournalId, position: u64) -> Result<Vec<u8>, String> {
        let module = self.modules.get(id.module as usize);
        let thread = module.and_then(|it| it.threads.get(id.thread as usize));
        let rope = &thread.ok_or("its journal is no longer kept")?.rope;
        let left = rope.len().saturating_sub(position).try_into().unwrap_or(usize::MAX);
        let mut bytes = vec![0; left.min(EXCERPT_BYTES)];
        rope.read(position, &mut bytes, &mut self.shelf).map_err(|it| it.to_string())?;
        Ok(bytes)
    }

    /// Takes in the [progress](sng_wire::journal::Replay::progress) of a thread's replay.
    pub(crate) fn replaying(&mut self, id: JournalId, progress: &[u8]) {
        let Some(thread) = self.thread(id).filter(|it| it.owed.is_some()) else { return };
        thread.owed = progress.try_into().ok().map(u64::from_le_bytes);
        for &[position @ .., a, b, c, d] in progress.as_chunks::<12>().0 {
            thread.retract(u64::from_le_bytes(position), u32::from_le_bytes([a, b, c, d]));
        }
    }

    pub(crate) fn lend_tape(&mut self, id: JournalId, member: u32) -> Option<u64> {
        self.thread(id).filter(|it| it.owed.is_none())?;
        self.tapes.revoke(&self.store, |it| it == id);
        self.collect_all();
        self.tapes.lend(id, member, &self.store)
    }

    /// Moves the entries of the chosen tapes to their journals.
    #[inline]
    fn collect(&mut self, chosen: impl Fn(&Lent<JournalId>) -> bool) {
        for at in 0..self.tapes.lent.len() {
            let lent = &self.tapes.lent[at];
            if chosen(lent) && lent.reader.unread(&self.store) > 0 {
                self.collect_one(at);
            }
        }
    }

    fn collect_one(&mut self, at: usize) {
        let Self { store, modules, shelf, tapes: Tapes { lent, buffer, .. }, .. } = self;
        let (id, mut result) = (lent[at].thread, Ok(()));
        let mut thread = modules[id.module as usize].threads.get_mut(id.thread as usize);
        let collected = lent[at].reader.collect(store, buffer, |entry, bytes| {
            let Some(its) = &mut thread else { return };
            if let Err(error) = its.follow(entry, Some(bytes), shelf) {
                (thread, result) = (None, Err(error));
            }
        });
        self.has_news = true;
        self.check(id.module, result.and(collected.map_err(io::Error::other)));
    }

    /// The same for all. It also takes back the tapes of threads that have ended.
    pub(crate) fn collect_all(&mut self) {
        self.collect(|_| true);
        self.tapes.take_back(&self.store, false);
    }

    pub(crate) fn has_uncollected(&self) -> bool {
        self.tapes.unread(&self.store) > 0
    }

    pub(crate) fn set_tapes_shut(&mut self, are_shut: bool) {
        self.tapes.set_shut(&self.store, are_shut);
    }

    pub(crate) fn member_ended(&mut self, member: u32) {
        self.tapes.member_ended(member);
    }

    /// Collects the tapes that are filling up, and those of the dead.
    #[inline]
    pub(crate) fn tend(&mut self, keeper: &Keeper, has_news: bool) -> sng_store::Result<()> {
        if has_news {
            let store = keeper.store();
            self.collect(|it| it.reader.unread(store) >= TAPE_BYTES / 4);
        }
        self.shelf.sweep();
        if self.tapes.lent.iter().any(|it| it.is_orphan) {
            keeper.is_clear().then_some(()).ok_or(sng_store::Error::Busy)?;
            keeper.reap()?;
            self.collect(|it| it.is_orphan);
            self.tapes.take_back(&self.store, true);
        }
        Ok(())
    }

    /// The fenced modules whose last tapes have now been collected.
    #[inline]
    pub(crate) fn take_replaceable(&mut self) -> Vec<u32> {
        if self.fenced.is_empty() {
            return Vec::new();
        }
        self.collect_all();
        let has_tape = |module| self.tapes.lent.iter().any(|it| it.thread.module == module);
        self.fenced.extract_if(.., |module| !has_tape(*module)).collect()
    }

    /// Nothing more that the module's present attempt does is to count.
    pub(crate) fn fence(&mut self, number: u32, attempt: u32) {
        let Some(module) = self.modules.get_mut(number as usize) else { return };
        (module.attempt, module.is_fenced) = (attempt, true);
        self.tapes.revoke(&self.store, |it| it.module == number);
        self.fenced.push(number);
    }

    /// Readies a module's journals for its next attempt.
    pub(crate) fn rewind(&mut self, number: u32) {
        let module = &mut self.modules[number as usize];
        module.is_fenced = false;
        let result = module.threads.iter_mut().try_for_each(|it| it.rewind(&mut self.shelf));
        self.check(number, result);
    }

    /// Drops a module's journals. `reason` begins with a verb.
    #[cold]
    pub(crate) fn spoil(&mut self, number: u32, reason: String) {
        let module = self.modules.get_mut(number as usize);
        let Some(module) = module.filter(|it| it.spoiled.is_none()) else { return };
        // What it repeats from now on would take effect again.
        let is_replaying = module.threads.iter().any(|it| it.owed.is_some_and(|it| it > 0));
        let report = if is_replaying { Report::Departed } else { Report::Spoiled };
        self.reports.push(report(number, reason.clone()));
        (module.spoiled, module.threads, self.is_spoiled) = (Some(reason), Vec::new(), true);
    }

    pub(crate) fn depart(&mut self, number: u32, how: String) {
        if let Some(module) = self.modules.get_mut(number as usize) {
            module.spoiled.get_or_insert_with(|| how.clone());
            self.reports.push(Report::Departed(number, how));
            self.is_spoiled = true;
        }
    }

    pub(crate) fn module_ended(&mut self, number: u32) {
        if let Some(module) = self.modules.get_mut(number as usize) {
            (module.has_ended, module.threads, self.has_news) = (true, Vec::new(), true);
        }
    }

    /// So much time has passed, in which the threads have computed that are not waiting now.
    pub(crate) fn pass_time(&mut self, time: Duration, is_waiting: impl Fn(JournalId) -> bool) {
        for (module, its) in (0..).zip(&mut self.modules) {
            for (thread, it) in (0..).zip(&mut its.threads) {
                if it.owed.is_none() && !is_waiting(JournalId { module, thread }) {
                    it.outline.busy += time;
                }
            }
        }
    }

    /// `name_of` is given an object.
    pub(crate) fn standing(
        &mut self,
        module: u32,
        name_of: impl Fn(u32) -> String,
        is_waiting: impl Fn(JournalId) -> bool,
    ) -> Standing {
        let is_waiting = |thread| is_waiting(JournalId { module, thread });
        let its = self.modules.get(module as usize);
        its.map(|it| it.standing(&mut self.shelf, name_of, is_waiting)).unwrap_or_default()
    }
}
