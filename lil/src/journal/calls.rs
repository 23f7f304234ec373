//! What the journal's entries mean to the calls on spaces and pipes. Each gives `None` for a call
//! that is to be carried out.

use sng_store::{Form, Patience};
use sng_wire::frame::Op;
use sng_wire::journal::{Answer, Asked, Call, Entry, Question};

use super::Journal;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::Incoming;

impl Journal {
    /// The answer is whether it replaced a tuple.
    #[inline(never)]
    pub(crate) fn put(&self, object: u32, name: &[u8], value: &[u8]) -> Result<Option<bool>> {
        let asked = Asked::new(Question { call: Call::Put, object, text: name });
        let again = |it: Entry<'_>| Ok(it.answer != Answer::Done);
        self.replay((asked, Some(value)), again)
    }

    #[inline(never)]
    pub(crate) fn fetch(
        &self,
        object: u32,
        (pattern, how): (&[u8], Fetch),
        patience: Patience,
    ) -> Result<Option<Option<Incoming<'static>>>> {
        let (ask, call) = (how.ask(), if how.op == Op::Get { Call::Get } else { Call::Read });
        let (limit, may_miss) = (ask.limit as usize, !matches!(patience, Patience::Endless));
        let room = if ask.form == Form::Whole { limit } else { usize::MAX };
        let asked =
            Asked { room, may_miss, ..Asked::new(Question { call, object, text: pattern }) };
        self.replay((asked, None), |Entry { answer, name, value, .. }| {
            let size = match (answer, value.try_into()) {
                (Answer::Missed, _) => return Ok(None),
                (Answer::TooLarge, Ok(size)) => u32::from_le_bytes(size) as usize,
                _ => value.len(),
            };
            if size > room {
                return Err(Error::DoesNotFit { name: name.to_vec(), size, room });
            }
            Ok(Some(Incoming::copied(name, &value[..value.len().min(limit)])))
        })
    }

    /// For a request whose answer is nothing, or a number.
    #[inline(never)]
    pub(crate) fn inquire(&self, op: Op, object: u32, text: &[u8]) -> Result<Option<u64>> {
        let Some(call) = op.call() else { return Ok(None) };
        let again = |it: Entry<'_>| Ok(it.value.try_into().map_or(0, u64::from_le_bytes));
        self.replay((Asked::new(Question { call, object, text }), None), again)
    }

    #[inline(never)]
    pub(crate) fn send(&self, object: u32, message: &[u8]) -> Result<Option<()>> {
        let asked = Asked::new(Question { call: Call::Send, object, text: &[] });
        self.replay((asked, Some(message)), |_| Ok(()))
    }

    #[inline(never)]
    pub(crate) fn receive(
        &self,
        object: u32,
        (room, may_miss): (usize, bool),
    ) -> Result<Option<Option<Incoming<'static>>>> {
        let asked = Asked { room, may_miss, ..Asked::new(receiving(object)) };
        self.replay((asked, None), |it| match it.answer {
            Answer::Missed => Err(Error::TimedOut),
            Answer::Ended => Ok(None),
            _ => Ok(Some(Incoming::copied(&[], it.value))),
        })
    }

    /// The home has not seen that receive.
    pub(crate) fn time_out(&self, object: u32) -> Error {
        self.note(&Entry::new(receiving(object), Answer::Missed)).err().unwrap_or(Error::TimedOut)
    }
}

fn receiving(object: u32) -> Question<'static> {
    Question { call: Call::Receive, object, text: &[] }
}
