//! Turns the bytes of one connection into its one request.

use std::mem::take;

use sng_wire::limits::VALUE_BYTES;
use zerocopy::FromBytes;

use super::budget::{Budget, Charge};
use super::name::Name;
use super::records::{self, GetRequest, OPCODE_BYTES, PutRequest, REQUEST_BYTES};
use super::store::{Tuple, overhead};

pub(super) enum Request {
    Put(Tuple),
    /// A put that cannot be held, and how many of its bytes are still to come.
    TooLarge(usize),
    Get {
        request: Box<GetRequest>,
        takes: bool,
    },
    Exit,
    Shell {
        has_command: bool,
    },
    Unknown,
}

#[derive(Default)]
pub(super) struct Decoder {
    head: Vec<u8>,
    value: Vec<u8>,
    /// For the tuple's overhead, and for the capacity of `value`.
    charge: Option<Charge>,
}

impl Decoder {
    /// Returns the request once it is whole. What follows it is ignored.
    pub(super) fn feed(&mut self, mut input: &[u8], budget: &Budget) -> Option<Request> {
        let wanted = OPCODE_BYTES + REQUEST_BYTES - self.head.len();
        self.head.extend_from_slice(input.split_off(..wanted.min(input.len()))?);
        let (opcode, record) = self.head.split_first_chunk::<OPCODE_BYTES>()?;
        match u16::from_be_bytes(*opcode) {
            records::PUT => {
                self.feed_value(&PutRequest::read_from_bytes(record).ok()?, input, budget)
            }
            opcode @ (records::GET | records::READ) => Some(Request::Get {
                request: Box::new(GetRequest::read_from_bytes(record).ok()?),
                takes: opcode == records::GET,
            }),
            records::EXIT => Some(Request::Exit),
            records::SHELL => Some(Request::Shell { has_command: !record.is_empty() }),
            _ => Some(Request::Unknown),
        }
    }

    fn feed_value(&mut self, put: &PutRequest, input: &[u8], budget: &Budget) -> Option<Request> {
        let (name, length) = (put.name.get(), put.length.get() as usize);
        let missing = length - self.value.len();
        let input = &input[..input.len().min(missing)];
        if self.charge.is_none() && length <= VALUE_BYTES.min(budget.free()) {
            self.charge = budget.charge(overhead(name));
        }
        if self.make_room(input.len(), length).is_none() {
            return Some(Request::TooLarge(missing - input.len()));
        }
        self.value.extend_from_slice(input);
        let charge = self.charge.take_if(|_| self.value.len() == length)?;
        Some(Request::Put(Tuple {
            name: Name::new(name),
            priority: put.priority.get(),
            value: take(&mut self.value).into(),
            _charge: charge,
        }))
    }

    /// Grows with what has arrived, and never on the word of `length`.
    fn make_room(&mut self, more: usize, length: usize) -> Option<()> {
        let (charge, needed) = (self.charge.as_mut()?, self.value.len() + more);
        if needed > self.value.capacity() {
            let capacity = needed.saturating_mul(2).min(length);
            charge.add(capacity - self.value.capacity())?;
            self.value.try_reserve_exact(capacity - self.value.len()).ok()?;
        }
        Some(())
    }
}
