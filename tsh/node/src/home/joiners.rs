//! Workers that join a run later: which tuples they may take, and how they leave.
//!
//! The program knows only of its first P workers, so a joiner must do nothing but whole tasks.
//! `docs/journals.md` gives the rules.

use std::collections::BTreeMap;
use std::time::Instant;

use sng_store::pattern::is_exact;
use sng_store::{Locked, Value};
use sng_wire::control;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::{Answer, Dismissal, Report};
use sng_wire::request::Request;
use sng_wire::tasks::hash;

use super::failure::{Failure, Result};
use super::journaling::{Ending, Journaling};
use super::state::{Chore, State};
use crate::connection::{Peer, Peers};
use crate::limits::{DEFEATED_GETS, STARVING_TIME};

const TAKES_BY_NAME: &str = "takes a tuple by its exact name before it has a task";
const RESTORES: &str = "calls sng_restore, and so keeps state from task to task";
const HAS_HELPER: &str = "puts from a thread that has no task, while another has one";
const TAKES_TWO_KINDS: &str =
    "takes by a second wildcard before it puts, so its tasks cannot be told";
const WATCHES: &str =
    "waits for more than tasks, and so may be stopped in another way than by an end marker";
const HOARDS: &str = "has put nothing for its last tasks, so other workers repeat those";

/// What becomes of a request.
pub(super) enum Ruling {
    CarryOut,
    /// The same, for the get of a task.
    Take,
    Answer(Outcome),
}

/// To come before each try of a joiner's request on a space, once its journal has seen that.
pub(super) fn rule(
    state: &mut State,
    (peer, request, value): (Peer, &Request<'_>, Value<'_>),
    locked: &Locked<'_>,
    peers: &mut Peers,
) -> Result<Ruling> {
    let client = &state.clients.all[peer];
    let Some(Journaling { journals, .. }) = state.clients.journaling.as_deref() else {
        return Ok(Ruling::CarryOut);
    };
    let (number, op) = (client.module, request.op);
    let (module, writes) = (&journals.modules[number as usize], matches!(op, Op::Put | Op::Clear));
    if module.has_ended && op != Op::Cancel {
        return Ok(Ruling::Answer(if writes { Outcome::Done } else { Outcome::Dismissed }));
    }
    if op == Op::Watch && module.errands().next().is_none() {
        return Ok(watch(state, peer, request, peers));
    }
    let thread =
        client.enlistment.as_ref().and_then(|it| module.threads.get(it.id.thread as usize));
    let Some(thread) = thread.filter(|_| writes || op == Op::Get) else {
        return Ok(Ruling::CarryOut);
    };
    let is_wild_get = op == Op::Get && !is_exact(request.name);
    let has_put = || module.errands().any(|it| it.has_put);
    let complaint = match &thread.errand {
        Some(errand) if is_wild_get && errand.is_repeated_by(request.object, request.name) => {
            return offer_task(state, (peer, request), locked, true);
        }
        // A pattern with a number in it is for the task's own operands.
        Some(_) if is_wild_get && !request.name.iter().any(u8::is_ascii_digit) && !has_put() => {
            TAKES_TWO_KINDS
        }
        Some(_) => return Ok(Ruling::CarryOut),
        None if is_wild_get => {
            if thread.has_restored()
                && let Some(journaling) = &mut state.clients.journaling
            {
                journaling.roster.leaving.insert(number, Some(RESTORES));
            }
            return offer_task(state, (peer, request), locked, false);
        }
        None if has_put() => return Ok(Ruling::CarryOut),
        None if op == Op::Get => TAKES_BY_NAME,
        None if module.errands().next().is_some() => HAS_HELPER,
        None => {
            state.clients.record(peer, Ending::Wrote(Answer::Done, value.bytes()));
            return Ok(Ruling::Answer(Outcome::Done));
        }
    };
    dismiss(state, number, (true, Some(complaint)), peers);
    Ok(Ruling::Answer(Outcome::Dismissed))
}

/// Between tasks, a joiner may wait for one pattern only.
fn watch(state: &mut State, peer: Peer, request: &Request<'_>, peers: &mut Peers) -> Ruling {
    let (module, asked) = (state.clients.all[peer].module, (request.object, hash(request.name)));
    let journaling = state.clients.journaling.as_mut();
    let appetite = journaling.map(|it| it.roster.appetites.entry(peer).or_default());
    if appetite.is_none_or(|it| *it.watched.get_or_insert(asked) == asked) {
        return Ruling::CarryOut;
    }
    dismiss(state, module, (true, Some(WATCHES)), peers);
    Ruling::Answer(Outcome::Dismissed)
}

/// `has_tasks` if the thread holds some already, for which it has put nothing.
fn offer_task(
    state: &mut State,
    (peer, request): (Peer, &Request<'_>),
    locked: &Locked<'_>,
    has_tasks: bool,
) -> Result<Ruling> {
    let State { clients, dealer, blocked, objects, reports, .. } = state;
    let module = clients.all[peer].module;
    let Some(Journaling { journals, roster, .. }) = clients.journaling.as_deref_mut() else {
        return Ok(Ruling::CarryOut);
    };
    let open = match roster.leaving.contains_key(&module) {
        true => 0,
        false => {
            dealer.guard(locked, (request.object, request.name), roster.seats(journals), false)?
        }
    };
    let (appetite, waits) =
        (roster.appetites.entry(peer).or_default(), !request.has(flag::NO_WAIT));
    (appetite.has_waited, roster.is_stirred) = (appetite.has_waited || waits, true);
    if open > 0 {
        (appetite.is_fed, appetite.wanted) = (true, None);
        roster.starving.remove(&peer);
        roster.hurry();
        let others = roster.parked.len().min((open - 1).try_into().unwrap_or(usize::MAX));
        blocked.extend(roster.parked.drain(..others));
        return Ok(Ruling::Take);
    }
    // Only a burst ends in a miss. Any other program might take that for the end of the work.
    if std::mem::take(&mut appetite.is_fed) && has_tasks && appetite.has_waited && !waits {
        clients.record(peer, Ending::Plain(Answer::Missed));
        return Ok(Ruling::Answer(Outcome::Miss));
    }
    appetite.wanted.get_or_insert_with(|| (request.object, request.name.into()));
    roster.parked.push_back(peer);
    roster.defeats += u64::from(dealer.is_motley(request.object));
    if roster.defeats == DEFEATED_GETS {
        roster.defeats += 1;
        reports.push(control::Report::Warning(format!(
            "joiners get few of the tuples in {:?}, since neighbouring names differ in more than \
             their digits. Name the tasks alike, such as t1, t2, t3",
            objects.name(request.object)
        )));
    }
    if has_tasks {
        roster.starving.entry(peer).or_default();
    }
    Err(Failure::Parked)
}

/// A module has ended by itself. One that was leaving may have had a signal, or outlived the first workers.
pub(super) fn review(Journaling { journals, roster, .. }: &mut Journaling, number: u32) {
    let module =
        journals.modules.get(number as usize).filter(|_| !roster.leaving.contains_key(&number));
    if module.is_some_and(|it| it.errands().any(|it| it.may_be_farewell())) {
        journals.reports.push(Report::Farewell(number));
    }
}

/// Takes up the joiners of a run that is resumed, which are all dead. Those that have put anything for
/// their tasks are left to be replaced.
pub(super) fn resume(state: &mut State, first: usize) -> sng_store::Result<()> {
    let Some(Journaling { journals, roster, .. }) = state.clients.journaling.as_deref_mut() else {
        return Ok(());
    };
    let (seats, mut idle) = (roster.seats(journals), Vec::new());
    for (number, module) in (0..).zip(&journals.modules).skip(first).filter(|it| !it.1.has_ended) {
        roster.present.insert(number);
        roster.leaving.insert(number, None);
        idle.extend((!module.errands().any(|it| it.has_put)).then_some(number));
        for errand in module.errands() {
            let locked = Locked::new(state.keeper.store(), errand.object)?;
            state.dealer.guard(&locked, (errand.object, &errand.pattern), seats, true)?;
        }
    }
    idle.into_iter().for_each(|module| give_back(state, module));
    Ok(())
}

/// Dismisses those that are due, lifts guards, and has waiting gets tried again. False if it has left
/// the home something to do.
#[inline]
pub(super) fn tend(state: &mut State, now: Instant, peers: &mut Peers) -> bool {
    let Some(Journaling { roster, .. }) = state.clients.journaling.as_deref_mut() else {
        return true;
    };
    if roster.is_idle() {
        return true;
    }
    state.blocked.extend(roster.take_due(now));
    for (&peer, due) in &mut roster.starving {
        if due.take_if(|due| *due <= now).is_some() {
            roster.leaving.entry(state.clients.all[peer].module).or_insert(Some(HOARDS));
            roster.is_stirred = true;
        }
        due.get_or_insert(now + STARVING_TIME);
    }
    if roster.is_stirred {
        for (module, complaint) in free_to_go(state) {
            dismiss(state, module, (false, complaint), peers);
        }
        lift_guards(state);
    }
    state.blocked.is_empty() && state.chores.is_empty()
}

/// The joiners that are leaving, and whose errands have ended or can be undone.
fn free_to_go(state: &State) -> Vec<(u32, Option<&'static str>)> {
    let Some(Journaling { journals, roster, .. }) = state.clients.journaling.as_deref() else {
        return Vec::new();
    };
    let starving =
        || roster.starving.keys().filter_map(|&it| state.clients.all[it].enlistment.as_ref());
    let is_free = |number: u32| {
        let module = &journals.modules[number as usize];
        let is_starving =
            |thread| starving().any(|it| (it.id.module, it.id.thread) == (number, thread));
        let mut errands =
            (0..).zip(&module.threads).filter_map(|(at, it)| Some((at, it.errand.as_ref()?)));
        errands.all(|(thread, errand)| !errand.has_put && (module.is_fenced || is_starving(thread)))
    };
    roster.leaving.iter().filter(|it| is_free(*it.0)).map(|(module, why)| (*module, *why)).collect()
}

/// A task that is on its way back keeps all guards up.
fn lift_guards(state: &mut State) {
    let is_restoring = state.is_restoring();
    if let Some(Journaling { journals, roster, .. }) = state.clients.journaling.as_deref_mut() {
        roster.is_stirred = is_restoring;
        let errands =
            || roster.present.iter().flat_map(|&it| journals.modules[it as usize].errands());
        state.dealer.lift_guards(|space| is_restoring || errands().any(|it| it.object == space));
    }
}

/// Ends a joiner's part in the run, and its calls that wait.
fn dismiss(
    state: &mut State,
    module: u32,
    (mut was_told, complaint): (bool, Option<&str>),
    peers: &mut Peers,
) {
    give_back(state, module);
    let its = state.clients.all.iter().filter(|(_, client)| client.module == module);
    for peer in Vec::from_iter(its.map(|(peer, _)| peer)) {
        for (id, asker) in state.waits.remove_all(peer) {
            state.chores.push(Chore::Withdraw(id));
            state.clients.all[peer].stop_waiting(peer, peers);
            asker.caller.answer(Outcome::Dismissed, peers);
            was_told = true;
        }
        let Some(Journaling { roster, .. }) = state.clients.journaling.as_deref_mut() else {
            return;
        };
        was_told |= roster.appetites.get(&peer).is_some_and(|it| it.wanted.is_some());
        state.blocked.extend(roster.parked.contains(&peer).then_some(peer));
        roster.closed(peer);
    }
    let complaint = complaint.map(Into::into);
    state.clients.tell(Report::Dismissed(module, Dismissal { was_told, complaint }));
}

/// Returns the tasks for which a joiner has put nothing to the fronts of their spaces, and drops its journals.
pub(super) fn give_back(state: &mut State, module: u32) {
    let Some(Journaling { journals, roster, .. }) = state.clients.journaling.as_deref_mut() else {
        return;
    };
    let mut spaces = BTreeMap::<_, Vec<_>>::new();
    let threads = journals.modules[module as usize].threads.iter();
    for thread in threads.filter(|it| it.errand.as_ref().is_some_and(|it| !it.has_put)) {
        match thread.takes(&mut journals.shelf) {
            Ok(takes) => {
                takes.into_iter().for_each(|(space, it)| spaces.entry(space).or_default().push(it))
            }
            Err(error) => state.reports.push(control::Report::Fault(format!(
                "cannot read a joiner's tasks back from its journal: {error}"
            ))),
        }
    }
    state.chores.extend(spaces.into_iter().map(|(space, tuples)| Chore::Restore(space, tuples)));
    journals.module_ended(module);
    roster.remove(module);
}

/// The gets that wait for a task, or for joiners' tasks, though they are no waiters of the store.
pub(super) fn held_gets(state: &State) -> impl Iterator<Item = (Peer, u32, &[u8])> {
    let appetites = state.clients.journaling.iter().flat_map(|it| &it.roster.appetites);
    let parked =
        appetites.filter_map(|(&peer, it)| it.wanted.as_ref().map(|it| (peer, it.0, &*it.1)));
    let fenced =
        |&(peer, space): &(Peer, u32)| Some((peer, space, state.dealer.guarded_pattern(space)?));
    parked.chain(state.held_up.iter().filter_map(fenced))
}
