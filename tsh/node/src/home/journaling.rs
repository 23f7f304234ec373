//! Where requests meet the journals: what a call is journaled as, and the requests about a journal.

use bytes::Bytes;
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{Answer, Call, Enlist, Entry, Question, TapeRequest};
use sng_wire::request::Request;
use zerocopy::{FromBytes, IntoBytes};

use super::failure::Result;
use super::roster::Roster;
use crate::checkpoint::Checkpoints;
use crate::connection::{Caller, Peers};
use crate::journal::{JournalId, Journals};

/// The thread of a connection that has enlisted, and its last call.
pub(super) struct Enlistment {
    pub(super) id: JournalId,
    call: Call,
    object: u32,
    text: Vec<u8>,
}

/// How a call has ended.
#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Plain(Answer),
    /// It has put or sent these bytes.
    Wrote(Answer, &'a [u8]),
    /// It was given a name and a value, which has this version if it is large.
    Got(Answer, &'a [u8], &'a [u8], u64),
}

/// The home's part in a run that recovers.
pub(super) struct Journaling {
    pub(super) journals: Journals,
    /// Present under `--journal`.
    pub(super) checkpoints: Option<Checkpoints>,
    pub(super) roster: Roster,
}

impl Journaling {
    /// To come before each try of a request on an object.
    #[inline(never)]
    pub(super) fn begin(
        &mut self,
        (module, enlistment): (u32, Option<&mut Enlistment>),
        Request { op, object, name, .. }: &Request<'_>,
    ) {
        let Some(call) = op.call() else { return };
        let Some(enlistment) = enlistment else {
            let reason = "makes calls that are not journaled; link it with this release's library";
            return self.journals.spoil(module, reason.into());
        };
        (enlistment.call, enlistment.object) = (call, *object);
        (*name).clone_into(&mut enlistment.text);
        self.journals.begin(enlistment.id, &Question { call, object: *object, text: name });
    }

    /// The call that was last begun has ended.
    #[inline(never)]
    pub(super) fn end(&mut self, enlistment: &Enlistment, ending: Ending<'_>) {
        let Enlistment { id, call, object, ref text } = *enlistment;
        let entry = |answer| Entry::new(Question { call, object, text }, answer);
        let (entry, version) = match ending {
            Ending::Plain(answer) => (entry(answer), 0),
            Ending::Wrote(answer, value) => {
                (Entry { detail: self.journals.checksum(id, value), ..entry(answer) }, 0)
            }
            Ending::Got(answer, name, value, version) => {
                (Entry { name, value, ..entry(answer) }, version)
            }
        };
        self.journals.record(id, &entry, version);
    }

    /// Carries out a request that is about the journal itself.
    pub(super) fn serve(
        &mut self,
        (module, enlistment): (u32, &mut Option<Box<Enlistment>>),
        (caller, request): (Caller, &Request<'_>),
        peers: &mut Peers,
    ) -> Result<()> {
        let (journals, text) =
            (&mut self.journals, || String::from_utf8_lossy(request.body).into());
        match (request.op, enlistment.as_ref().map(|it| it.id)) {
            (Op::Enlist, None) => {
                let enlist = Enlist::read_from_bytes(request.body).ok();
                let enlisted = enlist.and_then(|it| journals.enlist(module, it));
                let enlisted = enlisted.ok_or("it has been replaced")?;
                self.roster.recount_seats();
                let id = JournalId { module, thread: enlisted.thread.get() };
                let (call, object, text) = (Call::Wait, 0, Vec::new());
                *enlistment = Some(Enlistment { id, call, object, text }.into());
                caller.reply(Outcome::Done, &[], enlisted.as_bytes(), peers);
                return Ok(());
            }
            (Op::Excerpt, Some(id)) => {
                let bytes = Bytes::from(journals.excerpt(id, request.word().unwrap_or(0))?);
                caller.send_value(&[], &bytes, bytes.len(), peers);
                return Ok(());
            }
            (Op::Tape, Some(id)) => {
                // The home must see each of a joiner's calls before it takes effect.
                let asked = TapeRequest::read_from_bytes(request.body).ok();
                let asked = asked.filter(|_| !self.roster.has(module, journals));
                caller.send_number(
                    asked.and_then(|it| journals.lend_tape(id, it.member.get())),
                    peers,
                );
                return Ok(());
            }
            (Op::Secure, Some(_)) => {
                let checkpoints = self.checkpoints.as_mut().ok_or("the run is not kept on disk")?;
                checkpoints.secure(caller);
                return Ok(());
            }
            (Op::Replaying, Some(id)) => journals.replaying(id, request.body),
            (Op::Note, Some(id)) => journals.note(id, request.body)?,
            (Op::Spoil, Some(_)) => journals.spoil(module, text()),
            (Op::Depart, Some(_)) => journals.depart(module, text()),
            _ => return Err("a connection must enlist first, and only once".into()),
        }
        caller.answer(Outcome::Done, peers);
        Ok(())
    }
}
