//! Cuts a connection's bytes into frames, wherever the reads happen to end.

use sng_wire::frame::{HEADER_BYTES, Header};
use zerocopy::FromBytes;

use crate::link::{Body, Payload};

pub(super) struct Frame<'a> {
    pub(super) header: Header,
    pub(super) name: &'a [u8],
    pub(super) body: Payload<'a>,
}

pub(super) trait Handler {
    /// A frame's body is yet to come. Without room for it, the frame is skipped.
    fn make_room(&mut self, header: &Header) -> Option<Body>;

    fn frame(&mut self, frame: Frame<'_>);
}

#[derive(Default)]
pub(super) struct Decoder {
    /// The header and name of a frame that did not come in one piece.
    head: Vec<u8>,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Head,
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
    #[inline]
    pub(super) fn feed(&mut self, mut input: &[u8], handler: &mut impl Handler) {
        loop {
            match &mut self.state {
                State::Head if input.is_empty() => return,
                State::Head => {
                    if self.head.is_empty()
                        && let Some((header, name, rest)) = split_head(input)
                        && let Some((body, rest)) = rest.split_at_checked(header.body_bytes())
                    {
                        handler.frame(Frame { header, name, body: Payload::Borrowed(body) });
                        input = rest;
                    } else {
                        self.gather_head(&mut input, handler);
                    }
                }
                State::Body(body) => {
                    body.fill(&mut input);
                    if body.missing() > 0 {
                        return;
                    }
                    let body = Payload::Owned(std::mem::take(body).bytes);
                    if let Some((header, name, _)) = split_head(&self.head) {
                        handler.frame(Frame { header, name, body });
                    }
                    self.restart();
                }
                State::Skip(left) => match input.get(*left..) {
                    Some(rest) => {
                        input = rest;
                        self.restart();
                    }
                    None => return *left -= input.len(),
                },
            }
        }
    }

    fn gather_head(&mut self, input: &mut &[u8], handler: &mut impl Handler) {
        let name_len = Header::ref_from_prefix(&self.head).map_or(0, |(header, _)| header.name_len);
        let missing = HEADER_BYTES + usize::from(name_len) - self.head.len();
        let (mine, rest) = input.split_at(input.len().min(missing));
        self.head.extend_from_slice(mine);
        *input = rest;
        if let Some((header, ..)) = split_head(&self.head) {
            self.state =
                handler.make_room(&header).map_or(State::Skip(header.body_bytes()), State::Body);
        }
    }

    fn restart(&mut self) {
        self.head.clear();
        self.state = State::Head;
    }

    /// The body being received. After changing it, feed the decoder, if only with nothing.
    pub(super) fn body(&mut self) -> Option<&mut Body> {
        match &mut self.state {
            State::Body(body) => Some(body),
            _ => None,
        }
    }

    pub(super) fn missing_body(&self) -> usize {
        match &self.state {
            State::Body(body) => body.missing(),
            _ => 0,
        }
    }
}
