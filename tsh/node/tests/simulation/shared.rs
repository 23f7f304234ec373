//! What programs share with the network: chance, made-up sockets, and the calls on stores.

use std::cell::{Cell, RefCell};
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use tsh_node::connection::Origin;

use crate::cluster::Cluster;
use crate::support::address;
use crate::tap::Tap;
use crate::threads::Threads;

/// One direction of a connection.
#[derive(Default)]
pub struct Flow {
    pub bytes: Vec<u8>,
    pub descriptor: Option<OwnedFd>,
    pub has_ended: bool,
    /// A byte is to come, from a member of the store.
    pub has_rung: Arc<AtomicBool>,
}

pub struct Socket {
    pub input: Rc<RefCell<Flow>>,
    pub output: Rc<RefCell<Flow>>,
    /// The hosts that it leads from and to.
    pub way: (usize, usize),
}

impl Socket {
    fn pair(way: (usize, usize)) -> (Self, Self) {
        let [input, output]: [Rc<RefCell<Flow>>; 2] = Default::default();
        (Self { input: output.clone(), output: input.clone(), way }, Self { input, output, way })
    }

    pub fn take(&self, limit: usize) -> Vec<u8> {
        let Flow { bytes, has_rung, .. } = &mut *self.input.borrow_mut();
        bytes.extend(has_rung.swap(false, Relaxed).then_some(0));
        let taken = bytes[..limit.min(bytes.len())].to_vec();
        bytes.drain(..taken.len());
        taken
    }

    pub fn send(&self, bytes: &[u8]) {
        self.output.borrow_mut().bytes.extend_from_slice(bytes);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.output.borrow_mut().has_ended = true;
    }
}

#[derive(Default)]
pub struct Shared {
    pub cluster: Cluster,
    /// Since the run began.
    pub time: Cell<Duration>,
    pub tap: RefCell<Tap>,
    pub random: RefCell<fastrand::Rng>,
    /// Connections that their hosts have yet to accept.
    pub arriving: RefCell<Vec<(usize, Origin, Socket)>>,
    pub threads: Rc<Threads>,
    pub has_moved: Cell<bool>,
    /// A host, and a bit for each home to and from which its bytes are held up.
    pub cut_off: Cell<Option<(usize, usize)>>,
    /// A client that is dropped then blocks for good, where it would fail the test.
    pub may_drop_clients: Cell<bool>,
}

impl Shared {
    pub fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().usize(..bound)
    }

    /// How many bytes to move at once: often all, and sometimes one.
    pub fn amount(&self) -> usize {
        1 << self.below(24)
    }

    /// Lets a call on a store go on for a few accesses, or for hundreds. False if it cannot.
    pub fn turn(&self, thread: usize) -> bool {
        self.threads.turn(thread, 1 + self.below(2 << self.below(10)))
    }

    pub fn is_open(&self, &Socket { way: (from, to), .. }: &Socket) -> bool {
        self.cut_off.get().is_none_or(|(host, homes)| host != from || homes >> to & 1 == 0)
    }

    /// False if no host was cut off.
    pub fn heal(&self) -> bool {
        self.cut_off.take().is_some()
    }

    /// A module's, which leads through a door if the daemon is another host's.
    pub fn connect(&self, host: usize, daemon: usize) -> Socket {
        let door = Origin::Door(daemon.try_into().unwrap());
        self.arrive((host, host), if host == daemon { Origin::Local } else { door })
    }

    /// That of a link.
    pub fn dial(&self, caller: usize, callee: usize) -> Socket {
        let [from, to] = [caller, callee].map(|it| address(it.try_into().unwrap()));
        self.arrive((caller, callee), Origin::Remote { from, to })
    }

    fn arrive(&self, way @ (_, host): (usize, usize), origin: Origin) -> Socket {
        let (ours, theirs) = Socket::pair(way);
        self.arriving.borrow_mut().push((host, origin, theirs));
        ours
    }

    /// Lets others run.
    pub async fn pause(&self) {
        self.has_moved.set(true);
        let mut is_first = true;
        self.until(|| !std::mem::take(&mut is_first)).await;
    }

    /// Blocks.
    pub async fn until(&self, mut condition: impl FnMut() -> bool) {
        std::future::poll_fn(|_| if condition() { Poll::Ready(()) } else { Poll::Pending }).await;
        self.has_moved.set(true);
    }
}
