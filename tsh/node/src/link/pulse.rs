//! A link's signs of life: pings, which also measure it, and show what has arrived.
//!
//! Silence is counted in this daemon's own beats. So a host that was suspended, or starved of
//! processor time, does not blame its neighbours for that.

use std::time::{Duration, Instant};

use sng_wire::link::{Kind, Lane};

use super::sender::{Sender, frame};

/// A ping that is on its way.
#[derive(Clone, Copy)]
struct Ping {
    number: u32,
    sent: Instant,
    /// The frames that went before it.
    frames: u64,
}

#[derive(Default)]
pub(super) struct Pulse {
    /// Our beats since anything came.
    pub(super) silent_beats: u32,
    /// A ping is to go out, behind all the puts that have been logged.
    pub(super) is_due: bool,
    sent: u32,
    answered: u32,
    /// The oldest that is timed.
    timed: Option<Ping>,
    /// The frames that are known to have arrived.
    arrived: u64,
}

impl Pulse {
    /// Asks for a ping, and returns the number that it will have.
    pub(super) fn request(&mut self) -> u32 {
        self.is_due = true;
        self.sent.wrapping_add(1)
    }

    pub(super) fn ping(&mut self, now: Instant, sender: &mut Sender) {
        (self.is_due, self.sent) = (false, self.sent.wrapping_add(1));
        sender.send(Lane::ToHome, frame(Kind::Ping, 0, self.sent), &[], &[]);
        self.timed.get_or_insert(Ping { number: self.sent, sent: now, frames: sender.frames });
    }

    pub(super) fn pong(&mut self, number: u32) {
        self.answered = number;
    }

    /// Takes the time of a pong that has come.
    #[inline]
    pub(super) fn measure(&mut self, now: Instant, sender: &mut Sender) {
        if let Some(ping) = self.timed.filter(|it| self.has_answer(it.number)) {
            let time = now.saturating_duration_since(ping.sent);
            sender.round_trip = Some(time.min(sender.round_trip.unwrap_or(Duration::MAX)));
            (self.timed, self.arrived) = (None, ping.frames);
        }
    }

    pub(super) fn has_answer(&self, number: u32) -> bool {
        self.answered.wrapping_sub(number).cast_signed() >= 0
    }

    pub(super) fn has_all_arrived(&self, sender: &Sender) -> bool {
        self.arrived == sender.frames
    }
}
