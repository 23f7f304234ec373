//! Reads the frames on plain links, to tally what the daemons have done.

use std::collections::{BTreeMap, VecDeque};

use sng_wire::frame::Header;
use sng_wire::link::{Kind, LARGE, Lane, split_item};
use sng_wire::seal::{ANSWER_BYTES, OFFER_BYTES, TAG_BYTES};
use zerocopy::{FromBytes, TryFromBytes};

use crate::support::split_frame;
use crate::tally::{Event, Tally};

/// One direction of a link.
#[derive(Default)]
struct Stream {
    /// What is left of the handshake.
    skip: usize,
    bytes: Vec<u8>,
    lanes: [Vec<u8>; 3],
}

/// What one host holds of one space, as its home will see it.
#[derive(Default)]
struct Hand {
    names: VecDeque<Vec<u8>>,
    taken: u32,
}

#[derive(Default)]
pub struct Tap {
    /// By sender and receiver.
    streams: BTreeMap<(usize, usize), Stream>,
    /// By home and space, and then by host.
    hands: BTreeMap<(usize, u32), BTreeMap<usize, Hand>>,
    pub tally: Tally,
}

impl Tap {
    pub fn hear(&mut self, from: usize, (caller, callee): (usize, usize), bytes: &[u8]) {
        let (to, skip) =
            if from == caller { (callee, OFFER_BYTES) } else { (caller, ANSWER_BYTES) };
        let mut stream =
            self.streams.remove(&(from, to)).unwrap_or(Stream { skip, ..Stream::default() });
        stream.bytes.extend(&bytes[stream.skip.min(bytes.len())..]);
        stream.skip = stream.skip.saturating_sub(bytes.len());
        while let Ok((len, rest)) = u32::read_from_prefix(&stream.bytes)
            && let Some((record, rest)) = rest.split_at_checked(len as usize + TAG_BYTES)
        {
            let (lane, frames) = Lane::try_read_from_prefix(&record[..len as usize]).unwrap();
            let pending = &mut stream.lanes[lane as usize];
            pending.extend(frames);
            let mut frames = &pending[..];
            while let Some(frame) = split_frame(&mut frames) {
                self.follow((from, to), lane, frame);
            }
            (*pending, stream.bytes) = (frames.into(), rest.into());
        }
        self.streams.insert((from, to), stream);
    }

    fn follow(&mut self, (from, to): (usize, usize), lane: Lane, frame: (Header, &[u8], &[u8])) {
        let (Header { code, flags, object, tag, .. }, name, mut body) = frame;
        let (is_large, is_answer) = (flags == LARGE, !body.is_empty());
        let small = std::iter::from_fn(|| split_item(body).map(|it| (body = it.1, it.0.0).1));
        let names = small.take_while(|_| !is_large).chain(is_large.then_some(name));
        match Kind::try_read_from_bytes(&[code]).unwrap() {
            Kind::Deal => {
                let hands = self.hands.entry((from, object.get())).or_default();
                let has_rival = hands.iter().any(|(&host, it)| host != to && !it.names.is_empty());
                hands.entry(to).or_default().names.extend(names.map(Vec::from));
                self.tally.note(Event::Deal);
                self.tally.add(Event::FencedDeal, has_rival.into());
                self.tally.add(Event::LargeDeal, is_large.into());
            }
            Kind::Put => {
                for (space, name) in names.map(|it| u32::read_from_prefix(it).unwrap()) {
                    let hand = self.hands.get(&(to, space)).and_then(|it| it.get(&from));
                    let is_dealt = hand.is_some_and(|it| it.names.iter().any(|it| it == name));
                    self.tally.add(Event::EarlyAnswer, is_dealt.into());
                }
                self.tally.add(Event::LargePut, is_large.into());
            }
            Kind::Taken if lane == Lane::ToHome => {
                let hand =
                    self.hands.entry((to, object.get())).or_default().entry(from).or_default();
                let count = (tag.get() - std::mem::replace(&mut hand.taken, tag.get())) as usize;
                hand.names
                    .drain(..if is_answer { usize::MAX } else { count }.min(hand.names.len()));
            }
            Kind::Recall => self.tally.note(Event::Recall),
            _ => {}
        }
    }
}
