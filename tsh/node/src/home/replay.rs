//! Where requests meet the journals of `--ft`: a layer before the store, which may answer instead.

use sng_store::Form;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::{Enlist, Mark, Named, Report, Standing};
use sng_wire::request::Request;
use zerocopy::FromBytes;

use super::clients::{Asker, Clients};
use super::failure::Result;
use super::objects::Objects;
use crate::connection::{Caller, Peer, Peers};
use crate::journal::{Call, Event, Garbled, JournalId, Question, Replay};

/// Answers a journaled request from its journal, or else says that it is to be carried out.
#[inline(never)]
pub(super) fn is_live(
    (id, peer): (JournalId, Peer),
    request: &Request<'_>,
    (clients, objects): (&mut Clients, &Objects),
    peers: &mut Peers,
) -> bool {
    let (&Request { op, object, name, .. }, asker) = (request, Asker::new(peer, request));
    let (call, question) = match op {
        _ if !op.properties().is_journaled => return true,
        Op::Put => (Call::Put, Question::of_name(object, name)),
        Op::Clear => (Call::Clear, Question::of_name(object, b"")),
        Op::Get | Op::Read => {
            let room =
                if asker.ask.form == Form::Whole { asker.ask.limit as usize } else { usize::MAX };
            (
                Call::Fetch { room },
                Question::of_fetch(object, name, op == Op::Get, !request.has(flag::NO_WAIT)),
            )
        }
        _ => {
            let asked = [&[0, op as u8], name].concat();
            (Call::Fetch { room: usize::MAX }, Question::of_fetch(object, &asked, false, false))
        }
    };
    match clients.journals.consult(id, call, question) {
        Replay::Live => return true,
        Replay::Again(Event::Took(tuple) | Event::Saw(Some(tuple))) => {
            clients.send_tuple(asker, tuple, peers)
        }
        Replay::Again(Event::Saw(None)) => {
            clients.journals.record(id, Event::Saw(None));
            asker.caller.answer(Outcome::Miss, peers);
        }
        Replay::Again(Event::Put { replaced: true }) => {
            asker.caller.answer(Outcome::Replaced, peers)
        }
        Replay::Again(Event::Put { .. } | Event::Cleared) => {
            asker.caller.answer(Outcome::Done, peers)
        }
        Replay::Departs(instead) => {
            let text = departure(request, instead, objects);
            clients.journals.reports.push(Report::Departed(clients.all[peer].module, text));
            peers.abort(peer);
        }
    }
    false
}

fn named(objects: &Objects, object: u32, name: &[u8]) -> Named {
    Named { name: String::from_utf8_lossy(name).into_owned(), space: objects.name(object).into() }
}

#[cold]
fn departure(request: &Request<'_>, instead: Option<(u32, Event)>, objects: &Objects) -> String {
    let asked = named(objects, request.object, request.name);
    let did = match request.op {
        Op::Get => format!("asked for {asked}"),
        Op::Clear => format!("cleared {}", asked.space),
        _ => format!("put {asked}"),
    };
    let had = match instead {
        Some((object, Event::Took(tuple))) => {
            format!("taken {}", named(objects, object, tuple.name()))
        }
        Some((object, Event::Put { .. })) => {
            format!("put another name in {}", objects.name(object))
        }
        Some((object, Event::Cleared)) => format!("cleared {}", objects.name(object)),
        Some((_, Event::Saw(_))) | None => "made another call".into(),
    };
    format!("{did} where its predecessor had {had}")
}

/// The requests that are about the journal itself.
pub(super) fn on_journal(
    caller: Caller,
    request: &Request<'_>,
    clients: &mut Clients,
    peers: &mut Peers,
) -> Result<()> {
    let (client, journals) = (&mut clients.all[caller.peer], &mut clients.journals);
    match (request.op, client.journal) {
        (Op::Enlist, None) => {
            let enlist = Enlist::read_from_bytes(request.body).map_err(|_| Garbled)?;
            let (thread, id) =
                journals.enlist(client.module, enlist).ok_or("it has been replaced")?;
            client.journal = Some(id);
            caller.reply(Outcome::Done, &[], &thread.to_le_bytes(), peers);
        }
        (Op::Mark, Some(id)) => {
            journals.mark(id, Mark::read_from_bytes(request.body).map_err(|_| Garbled)?)?
        }
        (Op::Spoil, Some(_)) => {
            journals.spoil(client.module, String::from_utf8_lossy(request.body).into_owned());
            if !request.has(flag::QUIET) {
                caller.answer(Outcome::Done, peers);
            }
        }
        _ => return Err("a connection must enlist first, and only once".into()),
    }
    Ok(())
}

/// What the journals say of these modules. `stalled` are the connections that wait for room.
pub(super) fn standings(
    modules: impl IntoIterator<Item = u32>,
    (clients, objects): (&Clients, &Objects),
    stalled: &[(Peer, u32)],
) -> Vec<(u32, Standing)> {
    let stalled = stalled.iter().map(|&(peer, _)| &clients.all[peer]);
    let waiting = clients.all.iter().map(|(_, it)| it).filter(|it| it.waiting > 0).chain(stalled);
    let waiting: hashbrown::HashSet<_> = waiting.filter_map(|client| client.journal).collect();
    let standing = |module| {
        let named = |object, name: &[u8]| named(objects, object, name);
        (module, clients.journals.standing(module, named, |id| waiting.contains(&id)))
    };
    modules.into_iter().map(standing).collect()
}
