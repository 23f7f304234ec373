//! What the daemon knows of its objects beside their contents: names, pipes' clients, and losses.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use sng_store::{Found, Keeper, Locked, WaiterId};
use sng_wire::control::{self, Kind, Report};
use sng_wire::request::{Request, Subject};

use super::clients::Clients;
use super::pipes;
use super::refused::Refused;
use crate::connection::{Peer, Peers};
use crate::pipe::Pipe;

pub(super) struct Object {
    pub(super) name: String,
    /// `None` for a space.
    pub(super) pipe: Option<Box<Pipe>>,
    pub(super) refused: Refused,
}

#[derive(Default)]
pub(super) struct Objects {
    pub(super) all: Vec<Object>,
    /// In a run with no CSL file, how many of them have been given their names.
    named: usize,
    /// An audit has found a loss.
    pub(super) has_lost: bool,
    /// The pipes that each module has an end of.
    pipes_of: BTreeMap<u32, Vec<u32>>,
    /// Pipes to settle once the bytes in hand are handled, so that messages go in batches.
    pub(super) stirred: BTreeSet<u32>,
    /// The pipe that each of the daemon's waiters there is for.
    waiters: HashMap<WaiterId, u32>,
}

impl Objects {
    pub(super) fn new(objects: &[control::Object]) -> Result<Self, String> {
        let mut this = Self::default();
        for (number, control::Object { name, kind }) in (0..).zip(objects) {
            let pipe = match *kind {
                Kind::Space => None,
                Kind::Pipe { writer, reader } => {
                    for module in [writer, reader] {
                        this.pipes_of.entry(module).or_default().push(number);
                    }
                    Some(Pipe::new(writer, reader).into())
                }
                Kind::File { .. } => return Err(format!("tsh cannot hold the file {name:?}")),
            };
            this.all.push(Object { name: name.clone(), pipe, refused: Refused::default() });
        }
        Ok(this)
    }

    pub(super) fn count(&self) -> u32 {
        self.all.len().try_into().unwrap_or(u32::MAX)
    }

    pub(super) fn name(&self, number: u32) -> &str {
        &self.all[number as usize].name
    }

    /// Checks that a module may make this request of the object that it names.
    #[inline]
    pub(super) fn check(&self, request: &Request<'_>, module: u32) -> Result<(), String> {
        let Request { op, object: number, .. } = *request;
        let object = self
            .all
            .get(number as usize)
            .ok_or_else(|| format!("there is no object number {number}"))?;
        let is_allowed = match (op.properties().subject, &object.pipe) {
            (Subject::Space | Subject::Source, None) => true,
            (Subject::WritingEnd, Some(pipe)) => pipe.writer == module,
            (Subject::ReadingEnd | Subject::Source, Some(pipe)) => pipe.reader == module,
            _ => false,
        };
        is_allowed
            .then_some(())
            .ok_or_else(|| format!("this module cannot use {:?} for {op:?}", object.name))
    }

    /// The number of the space of this name, which a spare one is given if none has it.
    pub(super) fn number_of(
        &mut self,
        name: &[u8],
        reports: &mut Vec<Report>,
    ) -> Result<usize, String> {
        let name = word(name).ok_or_else(|| {
            let name = name.escape_ascii();
            format!("\"{name}\" cannot name a space; use letters, digits and + $ % / . _ -")
        })?;
        let number = self.named;
        if let Some(known) = self.all[..number].iter().position(|object| object.name == name) {
            return Ok(known);
        }
        let spare = self.all.get_mut(number).ok_or_else(|| {
            format!("{name:?} would be one more than the {number} spaces of a run with no CSL file; write one")
        })?;
        spare.name = name.into();
        self.named += 1;
        reports.push(Report::Named(name.into()));
        Ok(number)
    }

    pub(super) fn names_given(&self) -> Vec<String> {
        self.all[..self.named].iter().map(|it| it.name.clone()).collect()
    }

    /// The data that was refused to the chosen modules, and has not been stored since.
    pub(super) fn audit(&mut self, chosen: impl Fn(u32) -> bool) -> Vec<Report> {
        let losses = self.all.iter_mut().flat_map(|it| it.refused.take(it.pipe.is_some(), &chosen));
        let losses = Vec::from_iter(losses.map(|(module, text)| Report::Lost(module, text)));
        self.has_lost |= !losses.is_empty();
        losses
    }

    fn stir(&mut self, number: u32) -> Option<(&str, &mut Pipe)> {
        self.stirred.insert(number);
        let Object { name, pipe, .. } = &mut self.all[number as usize];
        Some((name, pipe.as_mut()?))
    }

    pub(super) fn module_ended(&mut self, module: u32) {
        for number in self.pipes_of.remove(&module).unwrap_or_default() {
            self.stir(number).into_iter().for_each(|(_, pipe)| pipe.module_ended(module));
        }
    }

    /// Has a pipe forget a connection. Says what that has lost, if it `has_failed`.
    pub(super) fn disconnect(
        &mut self,
        number: u32,
        peer: Peer,
        has_failed: bool,
    ) -> Option<String> {
        let (name, pipe) = self.stir(number)?;
        let is_loss = has_failed && pipe.depends_on(peer);
        pipe.disconnect(peer);
        is_loss.then(|| format!("may have lost messages to pipe {name:?}: its connection broke"))
    }

    /// One of the daemon's waiters has been served. False if it is not a pipe's.
    pub(super) fn woken(&mut self, id: WaiterId) -> bool {
        let pipe = self.waiters.remove(&id).and_then(|number| self.stir(number));
        pipe.map(|(_, pipe)| pipe.waiters = pipe.waiters.map(|it| it.filter(|&it| it != id)))
            .is_some()
    }

    /// Answers the requests that a pipe's new state allows.
    pub(super) fn settle(
        &mut self,
        number: u32,
        (keeper, found): (&Keeper, &mut Found),
        clients: &mut Clients,
        peers: &mut Peers,
    ) -> sng_store::Result<()> {
        let Object { name, pipe: Some(pipe), .. } = &mut self.all[number as usize] else {
            return Ok(());
        };
        let settled =
            pipe.settle(&mut Locked::new(keeper.store(), number)?, found, |caller, event| {
                pipes::journal(caller, &event, clients);
                let client = &mut clients.all[caller.peer];
                client.stop_waiting(caller.peer, peers);
                if let Ok(taken @ 1..) = pipes::answer(caller, &event, name, peers).try_into() {
                    client.latencies.took(keeper.store(), number, taken);
                }
            });
        self.waiters.extend(pipe.waiters.iter().flatten().map(|&id| (id, number)));
        settled
    }
}

/// A name must be one that the run's CSL file could hold.
fn word(name: &[u8]) -> Option<&str> {
    let is_allowed = |character: char| character.is_alphanumeric() || "+$%/._-".contains(character);
    str::from_utf8(name).ok().filter(|name| !name.is_empty() && name.chars().all(is_allowed))
}
