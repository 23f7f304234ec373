//! One client's calls: when they are made, and how they are timed.

use std::io;
use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use sng_record::Histogram;

use super::payload;
use crate::results::{Direction, Traffic};

/// A sleep may overrun by about this much, which would count as latency, so the rest is polled.
const SLEEP_MARGIN: Duration = Duration::from_micros(300);

/// The warm-up is a quarter of the duration, up to this.
const LONGEST_WARM_UP: Duration = Duration::from_secs(1);

/// At a fixed rate, a client may catch up for the duration again and this much more.
const PATIENCE: Duration = Duration::from_secs(1);

/// Calls that were never sent are recorded in so many groups at most.
const UNSENT_GROUPS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Up,
    Down,
}

/// A connection to one kind of object.
pub trait Caller {
    /// Sends a call for each of these places at the home. Only a space keeps them apart.
    fn ask(&mut self, way: Way, places: Range<usize>, payload: &[u8]) -> io::Result<()>;

    /// Waits for the next reply. A payload that comes down fills `buffer`.
    fn answer(&mut self, way: Way, buffer: &mut [u8]) -> io::Result<()>;
}

/// What a client did after its warm-up.
pub struct Timed {
    pub nanoseconds: Histogram,
    pub span: Range<Instant>,
    /// With the warm-up's calls.
    pub served: u64,
    pub unsent: u64,
}

pub struct Client<'a> {
    caller: Box<dyn Caller + 'a>,
    traffic: Traffic,
    number: usize,
    payload: Vec<u8>,
    buffer: Vec<u8>,
    /// When it goes both ways, the payloads that have gone up and not yet come down.
    stock: usize,
    served: u64,
    nanoseconds: Histogram,
}

impl<'a> Client<'a> {
    pub fn new(caller: Box<dyn Caller + 'a>, traffic: Traffic, number: usize, round: u64) -> Self {
        let payload = payload::payload(round, number, traffic.bytes);
        let (buffer, nanoseconds) = (vec![0; payload.len()], Histogram::default());
        Self { caller, traffic, number, payload, buffer, stock: 0, served: 0, nanoseconds }
    }

    /// Warms up from `start`, which all the host's clients share, and then measures.
    pub fn run(mut self, start: Instant, duration: Duration) -> io::Result<Timed> {
        let warm_up = (duration / 4).min(LONGEST_WARM_UP);
        let (begun, unsent) = match self.traffic.rate {
            None => {
                self.flat_out(start + warm_up, 1)?;
                let begun = self.forget();
                self.flat_out((start + warm_up + duration).max(begun + duration / 2), 2)?;
                (begun, 0)
            }
            Some(rate) => {
                self.paced(Schedule::new(&self, rate, start, warm_up), start + warm_up)?;
                let begun = self.forget().max(start + warm_up);
                let schedule = Schedule::new(&self, rate, begun, duration);
                let unsent = self.paced(schedule, begun + duration * 2 + PATIENCE)?;
                wait_until(schedule.end());
                (begun, unsent)
            }
        };
        let Self { nanoseconds, served, .. } = self;
        Ok(Timed { nanoseconds, span: begun..Instant::now(), served, unsent })
    }

    /// Ends the warm-up.
    fn forget(&mut self) -> Instant {
        self.nanoseconds.reset();
        Instant::now()
    }

    fn flat_out(&mut self, end: Instant, fewest_batches: u64) -> io::Result<()> {
        for batches in 0.. {
            let now = Instant::now();
            if now >= end && batches >= fewest_batches && self.stock == 0 {
                break;
            }
            self.batch(self.traffic.depth, |_| now)?;
        }
        Ok(())
    }

    /// Times each call from when it was due, so a delay shows in every call that it held up.
    /// Returns how many were left at `deadline`.
    fn paced(&mut self, schedule: Schedule, deadline: Instant) -> io::Result<u64> {
        let mut next = 0;
        while next < schedule.calls {
            let now = wait_until(schedule.due(next));
            if now > deadline && next > 0 {
                self.give_up(schedule, next, now);
                break;
            }
            let waiting = (next..schedule.calls).take(self.traffic.depth);
            let count = waiting.take_while(|&call| schedule.due(call) <= now).count();
            next += self.batch(count, |at| schedule.due(next + at as u64))? as u64;
        }
        Ok(schedule.calls - next)
    }

    fn give_up(&mut self, schedule: Schedule, mut next: u64, now: Instant) {
        let group = (schedule.calls - next).div_ceil(UNSENT_GROUPS);
        while next < schedule.calls {
            let count = group.min(schedule.calls - next);
            next += count;
            self.nanoseconds
                .record_time(now.saturating_duration_since(schedule.due(next - 1)), count);
        }
    }

    /// Makes up to `most` calls together, and returns how many.
    fn batch(&mut self, most: usize, since: impl Fn(usize) -> Instant) -> io::Result<usize> {
        let (way, places) = match (self.traffic.direction, self.stock) {
            (Direction::Up, _) | (Direction::Both, 0) => (Way::Up, 0..most),
            (Direction::Down, _) => (Way::Down, 0..most),
            (Direction::Both, stock) => (Way::Down, stock.saturating_sub(most)..stock),
        };
        if self.traffic.direction == Direction::Both {
            self.stock = if way == Way::Up { places.end } else { places.start };
        }
        let count = places.len();
        self.caller.ask(way, places, &self.payload)?;
        for at in 0..count {
            self.caller.answer(way, &mut self.buffer)?;
            self.nanoseconds.record_time(since(at).elapsed(), 1);
            if way == Way::Down {
                payload::check(&mut self.buffer, &self.payload)?;
            }
        }
        self.served += count as u64;
        Ok(count)
    }
}

/// When one client's calls fall due. The clients take turns, so that together they are regular.
#[derive(Clone, Copy)]
struct Schedule {
    start: Instant,
    rate: u64,
    clients: u64,
    turn: u64,
    /// This client's.
    calls: u64,
    /// All the clients'.
    all_calls: u64,
}

impl Schedule {
    fn new(client: &Client<'_>, rate: u64, start: Instant, duration: Duration) -> Self {
        let all_calls = (duration.as_nanos() * u128::from(rate)).div_ceil(1_000_000_000);
        let all_calls = u64::try_from(all_calls).unwrap_or(u64::MAX);
        let (clients, turn) = (client.traffic.clients as u64, client.number as u64);
        let calls = all_calls.saturating_sub(turn).div_ceil(clients);
        Self { start, rate, clients, turn, calls, all_calls }
    }

    fn due(self, call: u64) -> Instant {
        self.after(call * self.clients + self.turn)
    }

    fn end(self) -> Instant {
        self.after(self.all_calls)
    }

    fn after(self, calls: u64) -> Instant {
        self.start + Duration::from_secs_f64(calls as f64 / self.rate as f64)
    }
}

/// Returns the time, which is not before `due`.
fn wait_until(due: Instant) -> Instant {
    loop {
        let now = Instant::now();
        match due.checked_duration_since(now) {
            None => return now,
            Some(left) if left > SLEEP_MARGIN => thread::sleep(left - SLEEP_MARGIN),
            Some(_) => thread::yield_now(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Object;
    use crate::samples::traffic;

    /// Hands back what it was given, after `event` has seen the reply's number and bytes.
    struct Home<F> {
        held: Vec<Option<Vec<u8>>>,
        taken: Vec<Vec<u8>>,
        replies: u64,
        event: F,
    }

    impl<F: FnMut(u64, &mut [u8])> Caller for Home<F> {
        fn ask(&mut self, way: Way, places: Range<usize>, payload: &[u8]) -> io::Result<()> {
            for place in &mut self.held[places] {
                match way {
                    Way::Up => assert!(place.replace(payload.into()).is_none()),
                    Way::Down => self.taken.push(place.take().unwrap()),
                }
            }
            Ok(())
        }

        fn answer(&mut self, way: Way, buffer: &mut [u8]) -> io::Result<()> {
            if way == Way::Down {
                buffer.copy_from_slice(&self.taken.pop().unwrap());
            }
            self.replies += 1;
            (self.event)(self.replies, buffer);
            Ok(())
        }
    }

    fn client<'a>(
        depth: usize,
        rate: Option<u64>,
        event: impl FnMut(u64, &mut [u8]) + 'a,
    ) -> Client<'a> {
        let home = Home { held: vec![None; depth], taken: Vec::new(), replies: 0, event };
        let traffic = Traffic { depth, rate, ..traffic(Object::Tuple, Direction::Both, 64) };
        Client::new(Box::new(home), traffic, 0, 0)
    }

    #[test]
    fn a_pause_shows_in_every_call_that_fell_due_during_it() {
        for depth in [1, 16] {
            let pause = |reply, _: &mut [u8]| {
                thread::sleep(Duration::from_millis(if reply == 20 { 100 } else { 0 }));
            };
            let (mut client, start) = (client(depth, None, pause), Instant::now());
            let schedule = Schedule::new(&client, 1000, start, Duration::from_millis(200));
            assert_eq!(client.paced(schedule, start + Duration::from_secs(600)).unwrap(), 0);
            assert_eq!(client.nanoseconds.len(), 200);
            for milliseconds in [10, 50, 90] {
                let delayed = client
                    .nanoseconds
                    .buckets()
                    .filter(|it| it.0 >= milliseconds * 1_000_000)
                    .map(|it| it.1)
                    .sum::<u64>();
                assert!(delayed >= 100 - milliseconds, "{delayed} over {milliseconds} ms");
            }
        }
    }

    #[test]
    fn a_rate_out_of_reach_ends_and_its_unsent_calls_count() {
        let client = client(1, Some(100_000_000), |_, _| thread::sleep(Duration::from_millis(1)));
        let timed = client.run(Instant::now(), Duration::from_millis(10)).unwrap();
        assert_eq!(timed.nanoseconds.len(), 1_000_000);
        assert!(timed.unsent > 990_000 && timed.nanoseconds.percentile(50.0) > 1_000_000_000);
    }

    #[test]
    fn one_wrong_bit_fails_the_round() {
        let damage = |reply, buffer: &mut [u8]| buffer[63] ^= u8::from(reply == 4);
        let outcome = client(1, None, damage).run(Instant::now(), Duration::from_millis(1));
        assert_eq!(outcome.err().unwrap().kind(), io::ErrorKind::InvalidData);
    }

    #[test]
    fn the_clients_share_the_rate_exactly() {
        let mut client = client(1, None, |_, _| {});
        client.traffic.clients = 3;
        let start = Instant::now();
        let mut due = Vec::new();
        for number in 0..3 {
            client.number = number;
            let schedule = Schedule::new(&client, 8, start, Duration::from_secs(1));
            due.extend((0..schedule.calls).map(|call| (schedule.due(call) - start).as_millis()));
        }
        due.sort_unstable();
        assert_eq!(due, [0, 125, 250, 375, 500, 625, 750, 875]);
    }
}
