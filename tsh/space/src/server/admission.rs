//! Whether a request makes sense, and whether there is room for it.

use sng_wire::block::Extent;
use sng_wire::frame::{Header, Op, Reference, flag};
use sng_wire::journal::{Enlist, Mark, REASON_BYTES};
use sng_wire::limits::{NAME_BYTES, VALUE_BYTES, WAITING_REQUESTS};
use zerocopy::TryFromBytes;

use super::State;
use super::objects::{Held, Object};
use crate::decoder::Verdict;
use crate::limits::{PIPE_BYTES, RESERVE_SHARE, TUPLES};
use crate::link::Peer;
use crate::space::Tuple;

/// Why a request is refused, in words for the user.
pub(super) type Refusal = String;

/// More than any endpoint takes as JSON.
const ENDPOINT_BYTES: usize = 1024;

#[inline]
pub(super) fn op_of(header: &Header) -> Option<Op> {
    Op::try_read_from_bytes(&[header.code]).ok()
}

/// What a request is about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// The one that its header names.
    Object,
    Connection,
    Journal,
    Naming,
}

#[inline]
pub(super) fn subject_of(op: Op) -> Subject {
    match op {
        Op::Attach | Op::Sync | Op::Time | Op::CachedValue | Op::Reserve | Op::Release => {
            Subject::Connection
        }
        Op::Enlist | Op::Mark | Op::Spoil => Subject::Journal,
        Op::Name => Subject::Naming,
        _ => Subject::Object,
    }
}

#[inline]
fn check_shape(header: &Header, has_ring: bool, has_journal: bool) -> Result<Op, Refusal> {
    let op = op_of(header).ok_or_else(|| format!("{} is not an operation", header.code))?;
    let len = header.body_bytes();
    let (flags, body_fits) = match op {
        Op::Put => (if has_ring { flag::QUIET } else { 0 }, len <= VALUE_BYTES),
        Op::Send => (flag::QUIET, len <= VALUE_BYTES),
        Op::Get | Op::Read if header.flags & flag::WHOLE != 0 => {
            let manner = match op {
                Op::Read => flag::NO_WAIT | flag::REFER,
                _ if has_ring && header.flags & flag::AHEAD != 0 => flag::AHEAD,
                _ => flag::NO_WAIT,
            };
            (manner | flag::WHOLE | flag::MAP, len == size_of::<u32>())
        }
        Op::Get if has_ring && header.flags & flag::AHEAD != 0 => {
            (flag::AHEAD | flag::MAP, len == 0)
        }
        Op::Get => (flag::NO_WAIT | flag::MAP, len == 0 || len == size_of::<u32>()),
        Op::Read => (flag::NO_WAIT | flag::REFER | flag::MAP, len == 0 || len == size_of::<u32>()),
        Op::Receive => (0, [0, size_of::<u32>(), size_of::<u64>()].contains(&len)),
        Op::Follow => (0, len == size_of::<u64>()),
        Op::Clear | Op::Close | Op::Sync | Op::Time => (0, len == 0),
        Op::Count | Op::Waiters | Op::Name => (0, len == 0),
        Op::Cancel => (flag::QUIET, len == 0),
        Op::Watch | Op::Note => (0, len == 0 || len == size_of::<u64>()),
        Op::Attach => (flag::LAZY, len <= ENDPOINT_BYTES),
        Op::Value => (flag::MAP, len == size_of::<Reference>()),
        Op::CachedValue => (flag::MAP, len <= ENDPOINT_BYTES),
        Op::Reserve | Op::PutBlock => (0, len == size_of::<Extent>()),
        Op::Enlist => (0, len == size_of::<Enlist>()),
        Op::Mark => (flag::QUIET, len == size_of::<Mark>()),
        Op::Spoil => (flag::QUIET, len <= REASON_BYTES),
        Op::Release => (flag::QUIET, len == size_of::<Extent>()),
        Op::Filler => (0, true),
    };
    if header.flags & !flags != 0 || header.reserved != 0 && !has_journal {
        return Err(format!(
            "{op:?} does not take the flags {:#04x}{:02x}",
            header.reserved, header.flags
        ));
    }
    if !body_fits {
        return Err(format!("{op:?} does not take a body of {len} bytes"));
    }
    if usize::from(header.name_len) > NAME_BYTES {
        return Err(format!("the name is longer than the limit of {NAME_BYTES} bytes"));
    }
    Ok(op)
}

impl State {
    /// Checks a request by its header and name. It stalls if it must wait for room.
    #[inline]
    pub(super) fn admit(
        &mut self,
        peer: Peer,
        header: &Header,
        name: &[u8],
    ) -> Result<Verdict, Refusal> {
        let (client, journals) = self.clients.with_journals(peer);
        if let Some(id) = client.journal.filter(|_| header.reserved != 0) {
            journals.stamp(id, header.reserved)?;
        }
        let op = check_shape(header, client.has_ring, client.journal.is_some())?;
        if op == Op::Filler {
            return Ok(Verdict::Skip);
        }
        if client.waiting >= WAITING_REQUESTS && !matches!(op, Op::Put | Op::Cancel) {
            return Err(format!("{WAITING_REQUESTS} requests are waiting, which is the limit"));
        }
        if subject_of(op) != Subject::Object {
            return Ok(Verdict::Accept);
        }
        let (index, len) = (header.object.get() as usize, header.body_bytes());
        let Some(Object { name: object, held, .. }) = self.objects.get(index) else {
            return Err(format!("there is no object number {index}"));
        };
        let needs = match (op, held) {
            (Op::Put | Op::PutBlock, Held::Space(space)) if space.len() >= TUPLES => {
                return Err(format!("space {object:?} holds {TUPLES} tuples, which is the limit"));
            }
            (Op::Put, Held::Space(_)) => Tuple::cost_of(name.len(), len),
            // Its memory was counted when it was reserved.
            (Op::PutBlock, Held::Space(_)) => return Ok(Verdict::Accept),
            (Op::Get | Op::Read | Op::Clear | Op::Value, Held::Space(_)) => {
                return Ok(Verdict::Accept);
            }
            (Op::Watch | Op::Count | Op::Waiters | Op::Note, Held::Space(_)) | (Op::Cancel, _) => {
                return Ok(Verdict::Accept);
            }
            (Op::Close | Op::Follow, Held::Pipe(pipe)) if pipe.writer == client.module => {
                return Ok(Verdict::Accept);
            }
            (Op::Receive | Op::Watch, Held::Pipe(pipe)) if pipe.reader == client.module => {
                return Ok(Verdict::Accept);
            }
            // A pipe bounds itself, except for the size of one message.
            (Op::Send, Held::Pipe(pipe)) if pipe.writer == client.module && len <= PIPE_BYTES => {
                return Ok(Verdict::Accept);
            }
            (Op::Send, Held::Pipe(pipe)) if pipe.writer == client.module => len,
            _ => return Err(format!("this module cannot use {object:?} for {op:?}")),
        };
        if self.memory + needs <= self.memory_limit - self.memory_limit / RESERVE_SHARE {
            self.has_given_up = false;
            return Ok(Verdict::Accept);
        }
        self.admit_near_limit(peer, index, name, len, needs)
    }

    /// The reserve is for puts that keep the run moving: the results of a task in hand, and those
    /// that add nothing because they replace a tuple or go straight to a waiter.
    #[cold]
    fn admit_near_limit(
        &mut self,
        peer: Peer,
        index: usize,
        name: &[u8],
        len: usize,
        needs: usize,
    ) -> Result<Verdict, Refusal> {
        let Self { memory, memory_limit: limit, .. } = *self;
        let Object { name: object, held, .. } = &mut self.objects[index];
        let growth = match held {
            Held::Space(space) => space.growth(name, len),
            Held::Pipe(_) => needs,
        };
        let too_large_to_share = needs > limit - limit / RESERVE_SHARE;
        let may_use_reserve =
            self.clients.get(peer).reserved_puts > 0 || too_large_to_share || self.has_given_up;
        let (client, journals) = self.clients.with_journals(peer);
        let is_repeat = client.journal.is_some_and(|id| journals.owes_effects(id));
        let cause = if needs > limit {
            "it can never fit"
        } else if growth == 0 || is_repeat || may_use_reserve && memory + growth <= limit {
            return Ok(Verdict::Accept);
        } else if self.has_given_up {
            "every module is waiting, so nobody can make room"
        } else {
            self.stalls.wait_for_room(peer, index, memory);
            return Ok(Verdict::Stall);
        };
        Err(format!(
            "no room for {len} bytes in {object:?}: {cause}; the daemon holds {memory} bytes and its \
             limit is {limit}, which `sng prun --memory` sets"
        ))
    }
}
