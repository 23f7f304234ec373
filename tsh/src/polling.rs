//! When to keep looking at the rings, when to give way to other processes, and when to sleep.
//!
//! Polling answers a call in a fraction of the time that a wake-up takes, but only while the daemon
//! is on a processor. If giving way has shown that it shares one with a module that computes, it
//! sleeps instead: the kernel runs a woken process promptly, and one that yielded only in its turn.

use std::time::{Duration, Instant};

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

/// A yield that lasts this long went to a process that was computing.
const LONG_YIELD: Duration = Duration::from_micros(500);

/// After one, the daemon does not poll for this many times as long.
const PENALTY: u32 = 8;

pub(crate) struct Poller {
    last_call: Instant,
    crowded_until: Instant,
}

impl Poller {
    pub(crate) fn new(now: Instant) -> Self {
        Self { last_call: now, crowded_until: now }
    }

    /// Serves the rings until the sockets are due, and says how long the driver may wait on those.
    #[inline]
    pub(crate) fn serve(&mut self, node: &mut Node, start: Instant, peers: &mut Peers) -> Idle {
        let mut now = start;
        loop {
            let cpu = nix::sched::sched_getcpu().map_or(u64::MAX, |cpu| cpu as u64);
            match node.poll(now, cpu, peers) {
                Activity::Awaited => self.last_call = now,
                Activity::Quiet => {}
                Activity::None if now < self.crowded_until || now - self.last_call >= POLL_TIME => {
                    match node.rest(peers) {
                        Rest::NotYet => {}
                        Rest::Nap => return Idle::WaitUntil(now + NAP_TIME),
                        Rest::Sleep => return Idle::Wait,
                    }
                }
                Activity::None if now - self.last_call >= SPIN_TIME && !peers.has_socket_work() => {
                    self.give_way(now)
                }
                Activity::None => std::hint::spin_loop(),
            }
            now = Instant::now();
            if peers.has_socket_work() || now - start >= SOCKET_TIME {
                return Idle::Poll;
            }
        }
    }

    fn give_way(&mut self, before: Instant) {
        std::thread::yield_now();
        let lasted = before.elapsed();
        if lasted >= LONG_YIELD {
            self.crowded_until = before + lasted + PENALTY * lasted.min(20 * LONG_YIELD);
        }
    }
}
