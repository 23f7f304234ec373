//! A worker's part in `--ft`: each thread enlists at its homes, and says where its tasks end.
//!
//! The homes keep the journals and answer a replacement from them, so no call here knows of a replay.
//! What they count on is that a thread's calls take effect in order, across all homes, up to its end.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

use nix::sys::signal::{Signal, raise};
use nix::unistd::{getpid, gettid};
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{Enlist, Mark, Told, Tracker};
use sng_wire::request::Request;
use sng_wire::tasks::hash;
use sng_wire::ticket::{Access, Ticket};

use crate::fork;
use crate::messages::say;

/// Enlists the calling thread, in this role, at the daemon that numbers the worker's threads.
pub(crate) type Registrar = Box<dyn Fn(u64) -> Option<u32> + Send + Sync>;

/// One daemon, as a worker that can be replaced sees it.
pub(crate) struct Home {
    worker: String,
    attempt: u32,
    /// For each of its objects that is a space, a number that no other home's has.
    spaces: Vec<u8>,
    /// Missing if it is that daemon.
    registrar: Option<Registrar>,
}

impl Home {
    /// The index of that daemon in the ticket, if the module is such a worker.
    pub(crate) fn registrar_of(ticket: &Ticket) -> Option<usize> {
        let space = ticket.objects.iter().find(|binding| binding.access == Access::Space);
        ticket.attempt.and(space).map(|binding| binding.daemon)
    }

    pub(crate) fn new(ticket: &Ticket, daemon: usize, registrar: Option<Registrar>) -> Arc<Self> {
        let mut spaces = Vec::new();
        let bindings = ticket.objects.iter().filter(|binding| binding.access == Access::Space);
        for (number, binding) in bindings.enumerate().filter(|(_, it)| it.daemon == daemon) {
            let object = binding.object as usize;
            spaces.resize(spaces.len().max(object + 1), Tracker::OTHER_SPACES);
            spaces[object] = spaces[object].min(number.try_into().unwrap_or(u8::MAX));
        }
        let (worker, attempt) = (ticket.name.clone(), ticket.attempt.unwrap_or(0));
        Arc::new(Self { worker, attempt, spaces, registrar })
    }

    /// What this thread says to enlist here.
    pub(super) fn enlistment(&self, role: u64) -> Enlist {
        let known = with_thread(|thread| thread.number).or_else(|| self.registrar.as_ref()?(role));
        Enlist {
            attempt: self.attempt.into(),
            thread: known.unwrap_or(Enlist::NEW).into(),
            role: role.into(),
        }
    }

    /// Ends a worker that has lost touch. Were it to go on, a later call could take effect though an
    /// earlier one had not, and it might even exit as if its task were done.
    #[cold]
    pub(crate) fn give_up(&self, cause: &dyn Display) -> ! {
        say(Some(&self.worker), format_args!("ending, since it is cut off: {cause}"));
        let _ = raise(Signal::SIGKILL);
        std::process::abort()
    }
}

#[derive(Default)]
struct Thread {
    generation: u32,
    number: Option<u32>,
    tracker: Tracker,
    /// Its connections that have calls which may not have taken effect.
    unsettled: usize,
    /// It has said that it cannot be replaced, and tells of no more tasks.
    is_lost: bool,
}

thread_local! {
    /// It has no destructor, so that calls from exit handlers are journaled too.
    static THREAD: RefCell<Option<Thread>> = const { RefCell::new(None) };
}

const _: () = assert!(!std::mem::needs_drop::<Thread>());

#[inline]
fn with_thread<T>(work: impl FnOnce(&mut Thread) -> T) -> T {
    THREAD.with_borrow_mut(|thread| {
        let generation = fork::generation();
        match thread {
            Some(thread) if thread.generation == generation => work(thread),
            _ => work(thread.insert(Thread { generation, ..Thread::default() })),
        }
    })
}

/// What goes with a request, so that its home knows where the thread stands.
pub(super) enum Stamp {
    /// In its header.
    Byte(u8),
    /// Ahead of it.
    Mark(Mark),
    /// The thread's calls are out of order, so the worker cannot be replaced.
    Overlap,
}

/// What a connection to a home knows of its thread's journal there.
pub(crate) struct Journal {
    pub(crate) home: Arc<Home>,
    /// Present once it has enlisted.
    pub(super) thread: Option<u32>,
    told: Told,
    /// The tags of the gets that have no answer yet.
    gets: VecDeque<u32>,
    is_unsettled: bool,
}

impl Journal {
    pub(crate) fn new(home: Arc<Home>) -> Box<Self> {
        let (thread, told, gets, is_unsettled) = Default::default();
        Box::new(Self { home, thread, told, gets, is_unsettled })
    }

    pub(super) fn enlisted(&mut self, number: u32) -> u32 {
        with_thread(|thread| thread.number = Some(number));
        *self.thread.insert(number)
    }

    #[inline]
    fn space(&self, object: u32) -> u8 {
        self.home.spaces.get(object as usize).copied().unwrap_or(Tracker::OTHER_SPACES)
    }

    #[inline]
    fn set_unsettled(&mut self, is_unsettled: bool, thread: &mut Thread) {
        let was = std::mem::replace(&mut self.is_unsettled, is_unsettled);
        thread.unsettled =
            (thread.unsettled + usize::from(is_unsettled)).saturating_sub(was.into());
    }

    /// Whether the thread's calls so far are in the order that it made them.
    #[inline]
    fn is_in_order(&self, thread: &Thread) -> bool {
        thread.is_lost
            || self.thread == thread.number && thread.unsettled == usize::from(self.is_unsettled)
    }

    /// An answer has come, with this name. `is_last` if no other is due.
    #[inline(never)]
    pub(crate) fn answered(&mut self, outcome: Outcome, tag: u32, name: &[u8], is_last: bool) {
        let get = self.gets.iter().position(|&it| it == tag).and_then(|at| self.gets.remove(at));
        with_thread(|thread| {
            match outcome {
                _ if get.is_none() => {}
                Outcome::Tuple | Outcome::Reference => {
                    thread.tracker.got(Some(name), &mut self.told)
                }
                Outcome::Miss => thread.tracker.got(None, &mut self.told),
                _ => {}
            }
            self.set_unsettled(self.is_unsettled && !is_last, thread);
        });
    }

    /// Notes a request that is about to be queued.
    pub(super) fn stamp(&mut self, request: &Request<'_>) -> Stamp {
        if self.thread.is_none() {
            return Stamp::Byte(0);
        }
        with_thread(|thread| {
            if !self.is_in_order(thread) {
                thread.is_lost = true;
                return Stamp::Overlap;
            }
            // The home has then counted takes that we have not, and a task may be fetched ahead.
            let is_ahead = !self.gets.is_empty();
            if is_ahead {
                thread.tracker.end_no_tasks();
            }
            let space = self.space(request.object);
            match request.op {
                Op::Put => thread.tracker.puts(space, request.name),
                Op::Get => {
                    thread.tracker.asks(space, request.name);
                    self.gets.push_back(request.tag);
                }
                _ => {}
            }
            self.set_unsettled(self.is_unsettled || request.op.properties().is_journaled, thread);
            let stamp = (!is_ahead).then(|| thread.tracker.tell(&mut self.told));
            stamp.filter(|_| !thread.is_lost).unwrap_or(Ok(0)).map_or_else(Stamp::Mark, Stamp::Byte)
        })
    }
}

/// Threads have no names that last, so they are known by their first calls.
pub(crate) fn role(first: &Request<'_>) -> u64 {
    match fork::generation() {
        _ if gettid() != getpid() => {
            let call = u64::from(first.object) << 8 | first.op as u64;
            (hash(first.name) ^ hash(&call.to_le_bytes())).max(Enlist::CHILD + 1)
        }
        0 => Enlist::MAIN,
        _ => Enlist::CHILD,
    }
}
