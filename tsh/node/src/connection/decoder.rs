//! Cuts a connection's bytes into frames, wherever the reads happen to end.

use std::ops::Deref;

use sng_store::Value;
use sng_wire::frame::{HEADER_BYTES, Header};
use zerocopy::FromBytes;

use super::body::Body;
use super::strangers::gather;

/// A frame's body.
pub(crate) enum Payload<'a> {
    /// It has come in one piece with its header, and lies in the receive buffer.
    Whole(&'a [u8]),
    /// It is what [`Handler::start`] gave.
    Received(&'a mut Body),
}

impl Payload<'_> {
    /// As a tuple's value, which stays where it is if that is in the store.
    #[inline]
    pub(crate) fn value(&self) -> Value<'_> {
        match self {
            Self::Received(body) if let Some(draft) = body.draft() => {
                Value::Large(draft.value(draft.len()))
            }
            _ => Value::Bytes(self),
        }
    }
}

impl Deref for Payload<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Whole(bytes) => bytes,
            Self::Received(body) => body,
        }
    }
}

/// What to do with a frame whose body is yet to come.
pub(crate) enum Start {
    Receive(Body),
    Skip,
    /// Stop here, and ask again when resumed.
    Stall,
}

pub(crate) trait Handler {
    fn start(&mut self, header: &Header, name: &[u8]) -> Start;

    /// False if the frame cannot be handled now. The decoder then stalls.
    fn handle(&mut self, header: &Header, name: &[u8], body: Payload<'_>) -> bool;
}

#[derive(Default)]
pub(crate) struct Decoder {
    /// The header and name of a frame that did not come in one piece.
    head: Vec<u8>,
    state: State,
    /// Input from the point of a stall onwards.
    backlog: Vec<u8>,
    is_stalled: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Head,
    Admitting,
    Body(Body),
    Skip(usize),
}

/// A header, its name, and what follows.
#[inline]
fn split_head(bytes: &[u8]) -> Option<(Header, &[u8], &[u8])> {
    let (header, rest) = Header::read_from_prefix(bytes).ok()?;
    let (name, rest) = rest.split_at_checked(header.name_len.into())?;
    Some((header, name, rest))
}

impl Decoder {
    /// Handles the frames that `input` completes or, once stalled, keeps it for [`Self::resume`].
    #[inline]
    pub(crate) fn feed(&mut self, mut input: &[u8], handler: &mut impl Handler) {
        self.is_stalled = self.is_stalled || !self.decode(&mut input, handler);
        self.backlog.extend_from_slice(input);
    }

    pub(crate) fn resume(&mut self, handler: &mut impl Handler) {
        let backlog = std::mem::take(&mut self.backlog);
        let mut input = &backlog[..];
        self.is_stalled = !self.decode(&mut input, handler);
        self.backlog = if input.len() == backlog.len() { backlog } else { input.to_vec() };
    }

    #[inline]
    pub(crate) fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    pub(crate) fn backlog(&self) -> usize {
        self.backlog.len()
    }

    /// Consumes all the input, unless it returns false for a stall.
    #[inline]
    fn decode(&mut self, input: &mut &[u8], handler: &mut impl Handler) -> bool {
        loop {
            match (&mut self.state, split_head(&self.head)) {
                (State::Admitting, Some((header, name, _))) => {
                    self.state = match handler.start(&header, name) {
                        Start::Receive(body) => State::Body(body),
                        Start::Skip => State::Skip(header.body_bytes()),
                        Start::Stall => return false,
                    };
                }
                (State::Body(body), Some((header, name, _))) => {
                    body.fill(input);
                    if body.missing() > 0 {
                        return true;
                    }
                    if !handler.handle(&header, name, Payload::Received(body)) {
                        return false;
                    }
                    self.restart();
                }
                (State::Skip(left), _) => {
                    let count = input.len().min(*left);
                    (*left, *input) = (*left - count, &input[count..]);
                    if *left > 0 {
                        return true;
                    }
                    self.restart();
                }
                _ => {
                    if self.head.is_empty() && !whole_frames(input, handler) {
                        return false;
                    }
                    if input.is_empty() {
                        return true;
                    }
                    self.gather_head(input);
                }
            }
        }
    }

    fn gather_head(&mut self, input: &mut &[u8]) {
        let name_len = Header::ref_from_prefix(&self.head).map_or(0, |(header, _)| header.name_len);
        gather(&mut self.head, HEADER_BYTES + usize::from(name_len), input);
        if split_head(&self.head).is_some() {
            self.state = State::Admitting;
        }
    }

    fn restart(&mut self) {
        self.head.clear();
        self.state = State::Head;
    }

    /// The body being received. After changing it, feed the decoder, if only with nothing.
    pub(crate) fn body(&mut self) -> Option<&mut Body> {
        match &mut self.state {
            State::Body(body) if !self.is_stalled => Some(body),
            _ => None,
        }
    }

    pub(crate) fn missing_body(&self) -> usize {
        match &self.state {
            State::Body(body) => body.missing(),
            _ => 0,
        }
    }
}

/// Handles the frames that lie whole at the start of `input`, where they are. False for a stall.
#[inline]
fn whole_frames(input: &mut &[u8], handler: &mut impl Handler) -> bool {
    while let Some((header, name, rest)) = split_head(input)
        && let Some((body, rest)) = rest.split_at_checked(header.body_bytes())
    {
        if !handler.handle(&header, name, Payload::Whole(body)) {
            return false;
        }
        *input = rest;
    }
    true
}
