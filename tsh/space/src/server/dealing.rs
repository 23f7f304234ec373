//! Read-ahead: what each client has been dealt, how much it gets, and taking it back.

use std::collections::VecDeque;
use std::time::Instant;

use sng_wire::frame::{HEADER_BYTES, Header, Outcome};
use sng_wire::ring::LANE_BYTES;
use zerocopy::IntoBytes;

use super::State;
use super::objects::{Held, Object};
use crate::journal::Question;
use crate::limits::{DEAL_HORIZON, DEALT_TUPLE_BYTES, DEALT_TUPLES, RESERVE_SHARE, RESERVED_PUTS};
use crate::link::{Peer, Peers};
use crate::space::{Seat, Space, Tuple, TupleId};

/// One client's dealt tuples. Positions count the bytes ever dealt to it.
#[derive(Default)]
pub(super) struct Hand {
    /// The object and table that they come from.
    seat: Option<(usize, Seat)>,
    /// Each with the position where it ends.
    dealt: VecDeque<(TupleId, u64)>,
    start: u64,
    end: u64,
    /// The memory that they take, and the most that they may.
    cost: usize,
    budget: usize,
    is_recalling: bool,
    is_hungry: bool,
    pace: Pace,
}

/// How many tuples to deal: about those that are taken within the horizon. Long tasks get none.
#[derive(Default)]
struct Pace {
    window: usize,
    taken: usize,
    since: Option<Instant>,
}

impl Pace {
    fn took(&mut self, count: usize, now: Instant) {
        let Some(since) = self.since else { return self.since = Some(now) };
        self.taken += count;
        let elapsed = now.saturating_duration_since(since);
        if elapsed < DEAL_HORIZON {
            self.window = self.window.max(self.taken).min(DEALT_TUPLES);
        } else {
            let window = self.taken as u128 * DEAL_HORIZON.as_nanos() / elapsed.as_nanos();
            let window = usize::try_from(window).map_or(DEALT_TUPLES, |it| it.min(DEALT_TUPLES));
            *self = Self { window, taken: 0, since: Some(now) };
        }
    }
}

impl Hand {
    pub(super) fn is_empty(&self) -> bool {
        self.dealt.is_empty()
    }

    fn wants_more(&self) -> bool {
        !self.is_recalling
            && 2 * self.dealt.len() < self.pace.window
            && 2 * self.bytes() <= LANE_BYTES as u64
            && 2 * self.cost <= self.budget
    }

    fn bytes(&self) -> u64 {
        self.end - self.start
    }

    /// Deals up to `share` tuples.
    fn fill(
        &mut self,
        space: &mut Space,
        seat: Seat,
        markers: usize,
        share: usize,
        peer: Peer,
        peers: &mut Peers,
    ) {
        let frames = &mut peers.deals_to(peer).frames;
        for _ in 0..share.min(self.pace.window.saturating_sub(self.dealt.len())) {
            let Some((tuple, _)) = space.dealable(seat, markers).filter(|(it, _)| is_small(it))
            else {
                return;
            };
            let (name, value) = (tuple.name(), tuple.value());
            let len = (HEADER_BYTES + name.len() + value.len()) as u64;
            if self.bytes() + len > LANE_BYTES as u64 || self.cost + tuple.cost() > self.budget {
                return;
            }
            frames.extend_from_slice(
                Header::new(Outcome::Tuple as u8, 0, name.len(), value.len()).as_bytes(),
            );
            frames.extend_from_slice(name);
            frames.extend_from_slice(value);
            self.end += len;
            self.cost += tuple.cost();
            self.dealt.push_back((space.deal(seat, peer), self.end));
        }
    }
}

fn is_small(tuple: &Tuple) -> bool {
    tuple.name().len() + tuple.value().len() <= DEALT_TUPLE_BYTES
}

fn space_of(objects: &mut [Object], index: usize) -> &mut Space {
    match &mut objects[index].held {
        Held::Space(space) => space,
        Held::Pipe(_) => unreachable!("seats are checked to be in spaces"),
    }
}

/// What a get that reads ahead is to do.
pub(super) enum Turn {
    /// Wait until this client's deals are recalled.
    RecallOwn,
    /// Claim a tuple that is on its way.
    Claim,
    /// Take the table's next tuple.
    TakeNext(Seat),
    /// Be served like any other get.
    InOrder,
}

impl State {
    /// Seats the client at the table of this pattern, if its hand allows, and says what comes next.
    #[inline]
    pub(super) fn turn(&mut self, peer: Peer, index: usize, pattern: &[u8]) -> Turn {
        let hand = &mut self.clients.get(peer).hand;
        let space = space_of(&mut self.objects, index);
        let seat =
            match hand.seat.filter(|&(at, seat)| at == index && space.pattern(seat) == pattern) {
                _ if hand.is_recalling => return Turn::RecallOwn,
                Some(_) if !hand.is_empty() => return Turn::Claim,
                Some((_, seat)) => seat,
                None if !hand.is_empty() => return Turn::RecallOwn,
                None => {
                    self.leave_table(peer);
                    let seat = space_of(&mut self.objects, index).sit(pattern);
                    let hand = &mut self.clients.get(peer).hand;
                    hand.seat = Some((index, seat));
                    // A producer may fill the room that claims make before their results come.
                    hand.budget = self.memory_limit / RESERVE_SHARE / (2 * self.processors.max(1));
                    seat
                }
            };
        match space_of(&mut self.objects, index).dealable(seat, self.processors) {
            Some(_) => Turn::TakeNext(seat),
            None => Turn::InOrder,
        }
    }

    /// Notes that the client has taken `count` tuples at its table, and lines it up for more.
    #[inline]
    pub(super) fn took(&mut self, peer: Peer, count: usize) {
        let hand = &mut self.clients.get(peer).hand;
        let Some((index, seat)) = hand.seat else { return };
        hand.pace.took(count, self.now);
        if !hand.is_hungry && hand.wants_more() {
            hand.is_hungry = true;
            space_of(&mut self.objects, index).want_more(seat, peer);
            self.stir(index);
        }
    }

    /// The client has claimed its deals up to `position`, and `backlog` bytes of its requests wait.
    #[inline]
    pub(super) fn claimed(&mut self, peer: Peer, position: u64, backlog: usize) {
        let (client, journals) = self.clients.with_journals(peer);
        let Some((index, seat)) = client.hand.seat else { return };
        let Object { held: Held::Space(space), counts, .. } = &mut self.objects[index] else {
            return;
        };
        let held = client.hand.dealt.len();
        let journal = client.journal.map(|id| (id, Question::of_deals(index, space.pattern(seat))));
        while let Some((id, end)) = client.hand.dealt.pop_front_if(|(_, end)| *end <= position) {
            let tuple = space.claim(seat, id);
            counts.deliver(true, tuple.value().len());
            self.memory -= tuple.cost();
            client.hand.cost -= tuple.cost();
            client.hand.start = end;
            if let Some((id, question)) = journal {
                journals.claimed(id, question, tuple);
            }
        }
        let count = held - client.hand.dealt.len();
        if count > 0 {
            // Claims overtake the ring's requests, among which are the earlier tasks' results.
            (client.reserved_puts, client.bytes_before_claim) =
                (RESERVED_PUTS, backlog + LANE_BYTES);
            counts.timing.claims(peer, count as u64, &self.clients);
            self.took(peer, count);
        }
    }

    /// Asks for the client's deals back. [`Self::recalled`] follows.
    pub(super) fn recall(&mut self, holder: Peer, peers: &mut Peers) {
        if !std::mem::replace(&mut self.clients.get(holder).hand.is_recalling, true) {
            peers.deals_to(holder).recall = true;
        }
    }

    /// The client can no longer claim what it still holds.
    pub(super) fn recalled(&mut self, peer: Peer) {
        let hand = &mut self.clients.get(peer).hand;
        hand.is_recalling = false;
        (hand.start, hand.cost) = (hand.end, 0);
        if let Some((index, seat)) = hand.seat {
            let space = space_of(&mut self.objects, index);
            hand.dealt.drain(..).rev().for_each(|(id, _)| space.recall(seat, id));
            self.stir(index);
        }
        self.stalls.recall_ended();
    }

    /// The hand must be empty.
    pub(super) fn leave_table(&mut self, peer: Peer) {
        let hand = &mut self.clients.get(peer).hand;
        if let Some((index, seat)) = hand.seat.take() {
            space_of(&mut self.objects, index).leave(seat, peer);
        }
        hand.is_hungry = false;
        hand.pace = Pace::default();
    }

    /// Somebody who holds a tuple of this space.
    pub(super) fn any_holder(&self, index: usize) -> Option<Peer> {
        let holds = |hand: &Hand| !hand.is_empty() && hand.seat.is_some_and(|(at, _)| at == index);
        self.clients.iter().find(|(_, client)| holds(&client.hand)).map(|(peer, _)| peer)
    }

    /// Shares out what a space has among those who want more.
    #[inline]
    pub(super) fn deal(&mut self, index: usize, peers: &mut Peers) {
        let Held::Space(space) = &mut self.objects[index].held else { return };
        while let Some(seat) = space.next_stirred() {
            for in_line in (1..=space.hungry(seat).len()).rev() {
                let Some((_, dealable)) =
                    space.dealable(seat, self.processors).filter(|(it, _)| is_small(it))
                else {
                    break;
                };
                let Some(peer) = space.hungry(seat).pop_front() else { break };
                let hand = &mut self.clients.get(peer).hand;
                if hand.wants_more() {
                    hand.fill(
                        space,
                        seat,
                        self.processors,
                        dealable.div_ceil(in_line),
                        peer,
                        peers,
                    );
                }
                hand.is_hungry = hand.wants_more();
                if hand.is_hungry {
                    space.hungry(seat).push_back(peer);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_window_follows_the_length_of_tasks() {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        let mut window_after = |tasks, micros| {
            for _ in 0..tasks {
                now += Duration::from_micros(micros);
                pace.took(1, now);
            }
            pace.window
        };
        assert_eq!(window_after(1, 1), 0);
        assert_eq!(window_after(10_000, 1), DEALT_TUPLES);
        assert_eq!(window_after(100, 100), 40);
        assert_eq!(window_after(2, 10_000), 0);
    }
}
