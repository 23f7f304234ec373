//! Rebuilds the journals and the objects from what an earlier run has saved.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use sng_store::{Locked, Room, Store, Value};
use sng_wire::journal::Resumption;
use sng_wire::limits::NAME_BYTES;

use super::format::{Checkpoint, MAGIC, SavedThread, records, take_item};
use crate::disk::Volume;
use crate::journal::{Extent, Files, Journals, Outline, Rope, Thread};

/// What the home must take up itself.
pub(crate) struct Loaded {
    pub(crate) resumption: Resumption,
    pub(crate) named: Vec<String>,
    /// The pipes that have been closed.
    pub(crate) closed: Vec<u32>,
    pub(super) number: u64,
}

#[derive(Default)]
struct Journal {
    outline: Outline,
    extents: Vec<(u64, u64, u64)>,
    tail: Vec<u8>,
}

#[derive(Clone, Default)]
struct Object<'a> {
    items: Vec<(&'a [u8], &'a [u8])>,
    runs: Vec<(u64, u64)>,
}

/// The sum of the records so far.
#[derive(Default)]
struct Sum<'a> {
    last: Checkpoint,
    modules: Vec<Vec<Journal>>,
    objects: Vec<Object<'a>>,
}

impl<'a> Sum<'a> {
    fn add(&mut self, (outline, mut data): (&[u8], &'a [u8])) -> Option<()> {
        self.last = postcard::from_bytes(outline).ok()?;
        let Checkpoint { modules, objects, .. } = &mut self.last;
        self.objects.resize(objects.len(), Object::default());
        for (object, saved) in self.objects.iter_mut().zip(objects) {
            for _ in 0..saved.added {
                object.items.push(take_item(&mut data)?);
            }
            saved.runs.take().into_iter().for_each(|runs| object.runs = runs);
        }
        self.modules.resize_with(modules.len(), Vec::new);
        for (journals, module) in self.modules.iter_mut().zip(modules) {
            journals.resize_with(module.threads.len(), Journal::default);
            for (journal, saved) in journals.iter_mut().zip(module.threads.drain(..)) {
                let Some(SavedThread { outline, extents, tail }) = saved else { continue };
                journal.outline = outline;
                journal.extents.truncate(extents.0);
                journal.extents.extend(extents.1);
                journal.tail.truncate(tail.0);
                journal.tail.extend_from_slice(data.split_off(..tail.1)?);
            }
        }
        data.is_empty().then_some(())
    }
}

fn damaged(file: &str) -> io::Error {
    let advice = "Remove the directory to start afresh";
    io::Error::other(format!("the journal's file `{file}` is damaged. {advice}"))
}

/// `None` if there is no checkpoint. Whatever has followed the last whole one is deleted.
pub(super) fn load(journals: &mut Journals, store: &Arc<Store>) -> io::Result<Option<Loaded>> {
    let shelf = &mut journals.shelf;
    let volumes = BTreeMap::from_iter(shelf.disk.list()?);
    let mut read = |volume| {
        let len = volumes.get(&volume).map_or(Ok(0), |&it| it.try_into());
        let mut bytes = vec![0; len.map_err(io::Error::other)?];
        if bytes.is_empty() {
            Ok(bytes)
        } else {
            shelf.disk.read(volume, 0, &mut bytes).map(|()| bytes)
        }
    };
    let (state, floor) = (read(Volume::State)?, read(Volume::Floor)?);
    let mut sum = Sum::default();
    records(&state).try_for_each(|record| sum.add(record)).ok_or_else(|| damaged("state"))?;
    // The file appears with its first record in one step, so only damage leaves it without one.
    let is_whole =
        !volumes.contains_key(&Volume::State) || state.starts_with(MAGIC) && sum.last.number > 0;
    let floor = floor.try_into().map_or(0, u64::from_le_bytes);
    if !is_whole || sum.last.number < floor {
        return Err(damaged("state"));
    }
    let is_resumed = sum.last.number > 0;
    if is_resumed {
        rebuild_journals(&mut sum, &volumes, journals)?;
        rebuild_objects(&sum.objects, store)?;
    }
    let kept = BTreeMap::from_iter(sum.last.calls.iter().map(|it| (it.0, ())));
    for volume in volumes.into_keys() {
        if let Volume::Calls(number) = volume
            && !kept.contains_key(&number)
        {
            journals.shelf.disk.remove(number);
        }
    }
    let Checkpoint { number, note, objects, named, files, .. } = sum.last;
    let modules = journals.modules.iter().map(|it| it.past()).collect();
    let closed = (0..).zip(objects).filter(|it| it.1.is_closed).map(|it| it.0).collect();
    let resumption = Resumption { note, modules, files };
    Ok(is_resumed.then_some(Loaded { resumption, named, closed, number }))
}

fn rebuild_journals(
    sum: &mut Sum<'_>,
    volumes: &BTreeMap<Volume, u64>,
    journals: &mut Journals,
) -> io::Result<()> {
    if sum.modules.len() < journals.modules.len() {
        return Err(io::Error::other("the journal is that of a run with other modules"));
    }
    journals.admit(sum.modules.len());
    let mut segments = BTreeMap::new();
    for &(number, len, digest) in &sum.last.calls {
        let is_there = volumes.get(&Volume::Calls(number)).is_some_and(|&it| it >= len);
        let segment = is_there.then(|| journals.shelf.adopt(number, len)).transpose()?;
        let segment = segment.filter(|it| it.digest() == digest && number < u64::MAX / 2);
        segments.insert(number, segment.ok_or_else(|| damaged(&format!("calls-{number}")))?);
        journals.shelf.next_number = journals.shelf.next_number.max(number + 1);
    }
    let extent = |(number, start, len): (u64, u64, u64)| {
        let segment = segments.get(&number)?.clone();
        (start.checked_add(len)? <= segment.len.get()).then_some(Extent { segment, start, len })
    };
    let saved = sum.modules.drain(..).zip(&sum.last.modules);
    for (module, (threads, saved)) in journals.modules.iter_mut().zip(saved) {
        (module.has_ended, module.commits) = (saved.has_ended, saved.commits);
        for Journal { outline, extents, tail } in threads {
            let extents = extents.into_iter().map(extent).collect::<Option<Vec<_>>>();
            let rope = extents.map(|it| Rope::from_parts(it, tail)).filter(|it| outline.suits(it));
            module.threads.push(Thread::new(
                module.role,
                outline,
                rope.ok_or_else(|| damaged("state"))?,
            ));
        }
    }
    journals.files = Files::new(&sum.last.files);
    (0..).take(journals.modules.len()).for_each(|module| journals.rewind(module));
    Ok(())
}

fn rebuild_objects(objects: &[Object<'_>], store: &Arc<Store>) -> io::Result<()> {
    if objects.len() != store.objects() as usize {
        return Err(io::Error::other("the journal is that of a run with other objects"));
    }
    let no_room = |error| {
        io::Error::other(format!("cannot bring back the journal's tuples: {error}; see `--memory`"))
    };
    for (number, Object { items, runs }) in (0..).zip(objects) {
        let (mut locked, mut left) = (Locked::new(store, number).map_err(no_room)?, items.len());
        for &(first, count) in runs {
            let run = usize::try_from(first).ok().zip(usize::try_from(count).ok());
            let run = run.and_then(|(first, count)| items.get(first..)?.get(..count));
            let run =
                run.filter(|it| it.len() <= left && it.iter().all(|it| it.0.len() <= NAME_BYTES));
            for &(name, value) in run.ok_or_else(|| damaged("state"))? {
                locked.put(name, Value::Bytes(value), Room::Granted).map_err(no_room)?;
                left -= 1;
            }
        }
    }
    Ok(())
}
