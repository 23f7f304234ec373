//! Gives each thread that asks a trace, and reads them all.

use std::io::{self, ErrorKind, IoSlice, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use slab::Slab;
use sng_wire::handshake::{Greeting, Hello};
use sng_wire::limits::HANDSHAKE_TIME;
use sng_wire::{Secret, net};
use zerocopy::{FromBytes, IntoBytes};

use super::clock::Clock;
use crate::collect::{Collector, Ending, Follower};
use crate::limits::{READ_TIME, THREADS};
use crate::trace::{self, Event, Trace, Word};

const STOP: Token = Token(usize::MAX - 1);
const DOOR: Token = Token(usize::MAX - 2);

enum State {
    Greeted { greeting: Greeting, hello: Vec<u8>, since: Instant },
    Tracing(Trace, Box<Follower>),
}

pub(super) struct Listener {
    poll: Poll,
    /// Closed once it fails, so that no module waits at it.
    door: Option<UnixListener>,
    guests: Slab<(UnixStream, State)>,
    collector: Collector,
    secret: Secret,
    clock: Clock,
    gap: Option<String>,
}

impl Listener {
    /// Also returns its socket's name, and what makes it stop.
    pub(super) fn new(
        collector: Collector,
        secret: Secret,
        clock: Clock,
    ) -> io::Result<(Self, String, Waker)> {
        let (poll, (door, name)) = (Poll::new()?, net::bind_unix()?);
        door.set_nonblocking(true)?;
        poll.registry().register(&mut SourceFd(&door.as_raw_fd()), DOOR, Interest::READABLE)?;
        let stop = Waker::new(poll.registry(), STOP)?;
        let (door, guests) = (Some(door), Slab::new());
        Ok((Self { poll, door, guests, collector, secret, clock, gap: None }, name, stop))
    }

    /// Returns the recording, and why it is incomplete if it is.
    pub(super) fn serve(mut self) -> (Collector, Option<String>) {
        let (mut events, mut due) = (Events::with_capacity(256), Instant::now());
        while !events.iter().any(|event| event.token() == STOP) {
            let left = due.saturating_duration_since(Instant::now());
            match self.poll.poll(&mut events, Some(left)) {
                Err(error) if error.kind() != ErrorKind::Interrupted => {
                    self.note(&error);
                    break;
                }
                _ => {}
            }
            for event in &events {
                match event.token() {
                    DOOR => self.accept(),
                    Token(key) => self.hear(key),
                }
            }
            if Instant::now() >= due {
                self.read_all();
                due = Instant::now() + READ_TIME;
            }
        }
        for (_, state) in std::mem::take(&mut self.guests).drain() {
            self.part(state);
        }
        (self.collector, self.gap)
    }

    fn note(&mut self, error: &io::Error) {
        self.gap.get_or_insert_with(|| format!("some threads were not recorded: {error}"));
    }

    fn accept(&mut self) {
        while let Some(door) = &self.door {
            match door.accept() {
                // One that has already left had nothing to tell.
                Ok((socket, _)) => drop(self.greet(socket)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(error) => {
                    self.note(&error);
                    self.door = None;
                }
            }
        }
    }

    fn greet(&mut self, socket: UnixStream) -> io::Result<()> {
        if self.guests.len() >= THREADS {
            self.note(&io::Error::other(format!("the limit is {THREADS} at a time")));
            return Ok(());
        }
        socket.set_nonblocking(true)?;
        let greeting = Greeting::random(trace::IDENTITY)?;
        send(&socket, greeting.as_bytes(), &[])?;
        let token = Token(self.guests.vacant_key());
        let source = &mut SourceFd(&socket.as_raw_fd());
        self.poll.registry().register(source, token, Interest::READABLE)?;
        let since = Instant::now();
        self.guests.insert((socket, State::Greeted { greeting, hello: Vec::new(), since }));
        Ok(())
    }

    /// After its hello, a thread says nothing but its end.
    fn hear(&mut self, key: usize) {
        let Some((socket, state)) = self.guests.get_mut(key) else { return };
        let result = match state {
            State::Greeted { hello, .. } => {
                socket.take((size_of::<Hello>() - hello.len()) as u64).read_to_end(hello)
            }
            State::Tracing(..) => socket.read(&mut [0]),
        };
        let stays = match result {
            Err(error) => error.kind() == ErrorKind::WouldBlock,
            Ok(_) => self.admit(key).is_some(),
        };
        if !stays {
            let (_, state) = self.guests.remove(key);
            self.part(state);
        }
    }

    fn admit(&mut self, key: usize) -> Option<()> {
        let State::Greeted { greeting, hello, .. } = &self.guests[key].1 else { return None };
        let admission = greeting.admit(&Hello::read_from_bytes(hello).ok()?, &self.secret)?;
        let is_worker = self.collector.is_worker(admission.module)?;
        let (trace, descriptor) = Trace::create().inspect_err(|error| self.note(error)).ok()?;
        trace.set(Word::IsWorker, is_worker.into());
        let (socket, state) = &mut self.guests[key];
        send(socket, admission.welcome.as_bytes(), &[]).ok()?;
        send(socket, &[0], &[ControlMessage::ScmRights(&[descriptor.as_raw_fd()])]).ok()?;
        *state = State::Tracing(trace, Box::new(Follower::new(admission.module)));
        Some(())
    }

    fn read_all(&mut self) {
        self.guests.retain(|_, (_, state)| match state {
            State::Greeted { since, .. } => since.elapsed() < HANDSHAKE_TIME,
            State::Tracing(trace, thread) => {
                // A thread whose calls have slowed down must not go on skipping them.
                let is_silent = read(trace, thread, &mut self.collector, self.clock) == 0;
                trace.set(Word::Prompt, is_silent.into());
                true
            }
        });
    }

    fn part(&mut self, state: State) {
        let State::Tracing(trace, mut thread) = state else { return };
        read(&trace, &mut thread, &mut self.collector, self.clock);
        let now = trace::now();
        let ended = Some(trace.get(Word::Ended)).filter(|&at| at != 0).unwrap_or(now);
        let [at, entered] = [ended, trace.get(Word::Entered)].map(|it| self.clock.convert(it, now));
        let ending = Ending { at, entered, patterns: trace.patterns() };
        self.collector.ended(*thread, &ending, trace.tallies());
    }
}

/// Returns how many events there were.
fn read(trace: &Trace, thread: &mut Follower, collector: &mut Collector, clock: Clock) -> usize {
    let (mut count, mut now) = (0, None);
    trace.drain(|event| {
        let now = *now.get_or_insert_with(trace::now);
        let [start, end] = [event.start, event.end].map(|moment| clock.convert(moment, now));
        collector.event(thread, &Event { start, end, ..event });
        count += 1;
    });
    count
}

/// The socket is new, so it has room for these few bytes.
fn send(socket: &UnixStream, bytes: &[u8], control: &[ControlMessage]) -> io::Result<()> {
    let parts = &[IoSlice::new(bytes)];
    Ok(sendmsg::<()>(socket.as_raw_fd(), parts, control, MsgFlags::MSG_NOSIGNAL, None).map(drop)?)
}
