//! When to keep looking for requests, and when to sleep.

use std::time::{Duration, Instant};

use sng_shm::waiting::{Crowding, Poll};
use tsh_node::connection::{Idle, Peers};
use tsh_node::{Node, Rest};

/// The naps while a module that is not running holds a lock.
const NAPS: [Duration; 2] = [Duration::from_micros(100), Duration::from_millis(20)];

#[derive(Default)]
pub(crate) struct Poller {
    /// Present while a next request may come at once.
    poll: Option<Poll>,
    crowding: Crowding,
    nap: Duration,
}

impl Poller {
    /// Settles the node, and says how long the driver may wait on the sockets.
    #[inline]
    pub(crate) fn serve(&mut self, node: &mut Node, now: Instant, peers: &mut Peers) -> Idle {
        let rest = node.settle(now, peers);
        if rest == Rest::Sleep {
            self.nap = Duration::ZERO;
        }
        if node.has_heard() {
            self.poll = Some(Poll::start());
            return Idle::Poll;
        }
        if peers.has_socket_work() || self.poll.as_mut().is_some_and(|it| self.crowding.pause(it)) {
            return Idle::Poll;
        }
        self.poll = None;
        match rest {
            _ if !node.may_sleep(peers) => Idle::Poll,
            Rest::Sleep => Idle::Wait,
            Rest::Nap => {
                self.nap = (2 * self.nap).clamp(NAPS[0], NAPS[1]);
                Idle::WaitUntil(now + self.nap)
            }
        }
    }
}
