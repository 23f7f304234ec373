//! The home's own steps in a run that recovers: resuming it, replacing modules, and checkpoints.

use std::time::{Duration, Instant};

use hashbrown::HashSet;
use sng_store::Locked;
use sng_wire::control::Report;
use sng_wire::frame::Outcome;
use sng_wire::journal::{self, Role, Standing};

use super::joiners;
use super::journaling::Journaling;
use super::roster::Roster;
use super::state::State;
use crate::checkpoint::{Checkpoints, Loaded, Surroundings};
use crate::connection::Peers;
use crate::disk::Disk;
use crate::journal::{JournalId, Journals, Shelf};

/// Starts the journals, from a checkpoint if the disk has one.
pub(super) fn open(
    state: &mut State,
    setup: &journal::Journaling,
    disk: Box<dyn Disk>,
    now: Instant,
) -> Result<(), String> {
    let (store, is_durable) = (state.keeper.store().clone(), setup.directory.is_some());
    let mut journals = Journals::new(store, &setup.roles, Shelf::new(disk, is_durable));
    let opened = is_durable.then(|| Checkpoints::open(&mut journals, &state.keeper, now));
    let (checkpoints, loaded) = opened.transpose().map_err(|it| it.to_string())?.unzip();
    let roster = Roster::new(setup.roles.len());
    state.clients.journaling = Some(Journaling { journals, checkpoints, roster }.into());
    let Some(loaded) = loaded else { return Ok(()) };
    let mut resumption = loaded.map(|it| resume(state, it)).transpose()?;
    joiners::resume(state, setup.roles.len()).map_err(|it| it.to_string())?;
    if let Some(Journaling { journals, .. }) = state.clients.journaling.as_deref_mut() {
        let pasts = resumption.iter_mut().flat_map(|it| &mut it.modules);
        pasts.zip(&journals.modules).for_each(|(past, module)| past.has_ended = module.has_ended);
        journals.reports.insert(0, journal::Report::Opened(resumption));
    }
    Ok(())
}

fn resume(state: &mut State, loaded: Loaded) -> Result<journal::Resumption, String> {
    let State { keeper, objects, reports, .. } = state;
    for name in &loaded.named {
        objects.number_of(name.as_bytes(), reports)?;
    }
    for &number in &loaded.closed {
        if let Some(pipe) = &mut objects.all[number as usize].pipe {
            let locked = Locked::new(keeper.store(), number);
            locked.and_then(|mut it| pipe.close(None, &mut it)).map_err(|it| it.to_string())?;
        }
    }
    let modules = (0..).zip(&loaded.resumption.modules);
    modules.filter(|it| it.1.has_ended).for_each(|(module, _)| objects.module_ended(module));
    Ok(loaded.resumption)
}

fn waiting(state: &State) -> HashSet<JournalId> {
    let State { clients, shortage, .. } = state;
    let stalled =
        shortage.waiting.iter().map(|it| it.0).chain(joiners::held_gets(state).map(|it| it.0));
    let stalled = stalled.map(|peer| &clients.all[peer]);
    let waiting = clients.all.iter().map(|(_, it)| it).filter(|it| it.waiting > 0).chain(stalled);
    waiting.filter_map(|client| Some(client.enlistment.as_ref()?.id)).collect()
}

/// What the journals say of the chosen modules.
pub(super) fn standings(
    state: &mut State,
    chosen: impl Fn(u32, Role) -> bool,
) -> Vec<(u32, Standing)> {
    let (waiting, State { clients, objects, .. }) = (waiting(state), state);
    let Some(Journaling { journals, .. }) = clients.journaling.as_deref_mut() else {
        return Vec::new();
    };
    journals.collect_all();
    let roles = (0..).zip(&journals.modules).filter(|(number, it)| chosen(*number, it.role));
    let modules = Vec::from_iter(roles.map(|it| it.0));
    let name_of = |object| objects.all.get(object as usize).map(|it| it.name.clone());
    let standing = |module| {
        let name_of = |object| name_of(object).unwrap_or_default();
        (module, journals.standing(module, name_of, |id| waiting.contains(&id)))
    };
    modules.into_iter().map(standing).collect()
}

pub(super) fn report_standing(state: &mut State, module: u32) {
    for (module, standing) in standings(state, |it, _| it == module) {
        state.clients.tell(journal::Report::Standing(module, standing));
    }
}

pub(super) fn pass_time(state: &mut State, time: Duration) {
    let waiting = state.clients.journaling.as_ref().map(|_| waiting(state)).unwrap_or_default();
    if let Some(journaling) = &mut state.clients.journaling {
        journaling.journals.collect_all();
        journaling.journals.pass_time(time, |id| waiting.contains(&id));
    }
}

/// Does what is due. It fails with `Busy` if that is to be tried again.
#[inline(never)]
pub(super) fn tend(
    state: &mut State,
    (now, has_news): (Instant, bool),
    peers: &mut Peers,
) -> sng_store::Result<()> {
    let (is_settled, is_restoring) = (joiners::tend(state, now, peers), state.is_restoring());
    let Some(journaling) = &mut state.clients.journaling else { return Ok(()) };
    journaling.journals.tend(&state.keeper, has_news)?;
    // A task may yet return to its space, and a replacement would take an end marker before that.
    let replaceable = match state.dealer.has_none_in_limbo() && !is_restoring {
        true => journaling.journals.take_replaceable(),
        false => Vec::new(),
    };
    for module in replaceable {
        // A replay is judged by where it has got to, which rewinding forgets.
        let mut standing = standings(state, |it, _| it == module).pop().unwrap_or_default().1;
        if let Some(Journaling { journals, .. }) = state.clients.journaling.as_deref_mut() {
            journals.rewind(module);
            standing.spoiled = journals.standing(module, |_| String::new(), |_| false).spoiled;
        }
        state.clients.tell(journal::Report::Standing(module, standing));
    }
    checkpoint(state, now, peers)?;
    is_settled.then_some(()).ok_or(sng_store::Error::Busy)
}

fn checkpoint(state: &mut State, now: Instant, peers: &mut Peers) -> sng_store::Result<()> {
    let Some(Journaling { journals, checkpoints: Some(checkpoints), .. }) =
        state.clients.journaling.as_deref_mut()
    else {
        return Ok(());
    };
    match checkpoints.saved(journals) {
        Some(Ok(callers)) => callers.iter().for_each(|it| it.answer(Outcome::Done, peers)),
        Some(Err(error)) => state.reports.push(Report::Fault(error.to_string())),
        None => {}
    }
    // A resumed run would not know of a loss that is yet to be made good.
    let has_losses = || state.objects.all.iter().any(|it| !it.refused.is_empty());
    let is_due = checkpoints.is_due(journals, now) && !state.objects.has_lost && !has_losses();
    journals.set_tapes_shut(is_due);
    if !is_due {
        return Ok(());
    }
    state.keeper.reap()?;
    state.answer_served(peers);
    let State { keeper, objects, clients, chores, dealer, .. } = state;
    let Some(Journaling { journals, checkpoints: Some(checkpoints), .. }) = clients
        .journaling
        .as_deref_mut()
        .filter(|_| chores.is_empty() && dealer.has_none_in_limbo())
    else {
        return Err(sng_store::Error::Busy);
    };
    let closed = objects.all.iter().map(|it| it.pipe.as_ref().is_some_and(|it| it.is_closed));
    let surroundings = Surroundings { closed: closed.collect(), named: objects.names_given() };
    checkpoints.cut((journals, keeper), surroundings, now)?;
    journals.set_tapes_shut(false);
    journals.reports.push(journal::Report::Cut);
    Ok(())
}
