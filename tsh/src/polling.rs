//! When to keep looking for calls, when to give way to other processes, and when to sleep.

use std::time::{Duration, Instant};

use sng_wire::waiting::Courtesy;
use tsh_space::link::{Idle, Peers};
use tsh_space::{Activity, Node, Rest};

/// How long after a call the next one is awaited without giving way.
const SPIN_TIME: Duration = Duration::from_micros(2);

/// How long it is awaited without sleeping.
const POLL_TIME: Duration = Duration::from_micros(60);

/// How long sockets may go unattended.
const SOCKET_TIME: Duration = Duration::from_micros(20);

/// A put that was written behind is on its way within this time, and the kernel's delay.
const NAP_TIME: Duration = Duration::from_micros(500);

pub(crate) struct Poller {
    last_call: Instant,
    /// A module has used a socket since the last pass.
    has_heard: bool,
    courtesy: Courtesy,
}

impl Poller {
    pub(crate) fn new(now: Instant) -> Self {
        Self { last_call: now, has_heard: false, courtesy: Courtesy::default() }
    }

    /// A module has used its socket, so its next call may come at once.
    #[inline]
    pub(crate) fn heard(&mut self) {
        self.has_heard = true;
    }

    /// Serves the rings until the sockets are due, and says how long the driver may wait on those.
    #[inline]
    pub(crate) fn serve(&mut self, node: &mut Node, start: Instant, peers: &mut Peers) -> Idle {
        let mut now = start;
        if std::mem::take(&mut self.has_heard) {
            self.last_call = now;
        }
        loop {
            let cpu = nix::sched::sched_getcpu().map_or(u64::MAX, |cpu| cpu as u64);
            match node.poll(now, cpu, peers) {
                Activity::Awaited => self.last_call = now,
                Activity::Quiet => {}
                Activity::None
                    if self.courtesy.is_crowded(now) || now - self.last_call >= POLL_TIME =>
                {
                    match node.rest(peers) {
                        Rest::NotYet => {}
                        Rest::Nap => return Idle::WaitUntil(now + NAP_TIME),
                        Rest::Sleep => return Idle::Wait,
                    }
                }
                Activity::None if now - self.last_call >= SPIN_TIME && !peers.has_socket_work() => {
                    self.courtesy.give_way(now);
                }
                Activity::None => std::hint::spin_loop(),
            }
            now = Instant::now();
            if peers.has_socket_work() || now - start >= SOCKET_TIME || !node.watches_rings() {
                return Idle::Poll;
            }
        }
    }
}
