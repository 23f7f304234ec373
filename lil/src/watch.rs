//! Waiting on several spaces and pipes at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sng_shm::waiting::Poll;
use sng_store::{Ask, Fetched, Patience, Port};
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{Call, Question};
use sng_wire::request::Request;
use sng_wire::tasks::hash;

use crate::daemon::{Daemon, Location};
use crate::error::{Error, Result};
use crate::pipe::{PipeReader, TURN_TIME};
use crate::remote::{Woken, await_reply, deadline_after};
use crate::signals;
use crate::space::Space;
use crate::thread::Lease;

/// The most that one wait may watch.
pub(crate) const WATCHES: usize = 1024;

/// Something to [`wait`] for.
#[derive(Clone, Copy, Debug)]
pub struct Watch<'a>(Target<'a>);

#[derive(Clone, Copy, Debug)]
enum Target<'a> {
    Space(&'a Space, &'a [u8]),
    Pipe(&'a PipeReader),
}

impl Space {
    /// For [`wait`]: a tuple that matches.
    pub fn watch<'a>(&'a self, pattern: &'a (impl AsRef<[u8]> + ?Sized)) -> Watch<'a> {
        Watch(Target::Space(self, pattern.as_ref()))
    }
}

impl PipeReader {
    /// For [`wait`]: a message, or the end of the data.
    pub fn watch(&self) -> Watch<'_> {
        Watch(Target::Pipe(self))
    }
}

impl Watch<'_> {
    fn location(&self) -> &Location {
        match self.0 {
            Target::Space(space, _) => &space.0,
            Target::Pipe(pipe) => pipe.location(),
        }
    }

    fn request(&self, tag: u32) -> Request<'_> {
        let name = if let Target::Space(_, pattern) = self.0 { pattern } else { &[] };
        Request { name, tag, ..Request::new(Op::Watch, self.location().object) }
    }
}

/// Waits until one of `watches` is ready, and returns the lowest index of those that are.
/// `None` if the timeout passes first.
///
/// It takes nothing. Where others take from the same space, follow it with [`Space::try_get`].
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
/// let module = lil::Module::join()?;
/// let (tasks, orders) = (module.space("tasks")?, module.pipe_reader("in")?);
/// # module.pipe_writer("out")?.send(b"stop")?;
/// match lil::wait(&[tasks.watch("t*"), orders.watch()], None)? {
///     Some(1) => assert_eq!(orders.receive()?.as_deref(), Some(&b"stop"[..])),
///     _ => unreachable!("no task has been put"),
/// }
/// # Ok::<(), lil::Error>(())
/// ```
pub fn wait(watches: &[Watch<'_>], timeout: Option<Duration>) -> Result<Option<usize>> {
    if !(1..=WATCHES).contains(&watches.len()) {
        let count = watches.len();
        return Err(Error::Invalid(format!("a wait takes 1 to {WATCHES} objects, not {count}")));
    }
    watches.iter().try_for_each(|watch| watch.request(0).header().map(drop))?;
    let deadline = deadline_after(timeout);
    // Watches are not journaled, since they overlap. The choice that they lead to is.
    let Some(journal) = watches[0].location().daemon.journal() else {
        return wait_until(watches, deadline);
    };
    let asked = watches.iter().map(|it| it.request(0));
    let text =
        asked.fold(0, |sum: u64, it| sum.rotate_left(7) ^ hash(it.name) ^ u64::from(it.object));
    let text = &[&text.to_le_bytes()[..], &[deadline.is_some().into()]].concat();
    let ready = journal.observe(Question { call: Call::Wait, object: 0, text }, || {
        Ok(wait_until(watches, deadline)?.map_or(u64::MAX, |it| it as u64).to_le_bytes().into())
    })?;
    let ready = ready.try_into().map_or(u64::MAX, u64::from_le_bytes);
    Ok(usize::try_from(ready).ok().filter(|&index| index < watches.len()))
}

fn wait_until(watches: &[Watch<'_>], deadline: Option<Instant>) -> Result<Option<usize>> {
    let (Location { daemon, label, .. }, mut poll) = (watches[0].location(), Poll::start());
    let call = label.call();
    if watches.iter().all(|it| Arc::ptr_eq(&it.location().daemon, daemon))
        && let Some(mut port) = daemon.local()?
    {
        // Only the daemon can sleep on several objects, so it is asked once polling is over.
        loop {
            let ready = match lowest_ready(watches, &mut port) {
                Ok(ready) => ready,
                Err(sng_store::Error::Dealt) => break,
                Err(error) => return Err(port.fail(error)),
            };
            let is_over = ready.is_some() || deadline.is_some_and(|it| Instant::now() >= it);
            if is_over || !port.pause(&mut poll) {
                call.waited(Some(poll.since()));
                if is_over {
                    return Ok(ready);
                }
                break;
            }
        }
    }
    loop {
        // A pipe's messages may have reached this process already.
        let (mut locks, mut buffered, mut is_contended) = (Vec::new(), None, false);
        for (index, watch) in watches.iter().enumerate() {
            let Target::Pipe(pipe) = watch.0 else { continue };
            match pipe.try_lock() {
                Some((_, true)) => {
                    buffered = Some(index);
                    break;
                }
                Some((turn, false)) => locks.push(turn),
                None => is_contended = true,
            }
        }
        if let Some(index) = buffered {
            return Ok(ask_daemons(&watches[..index], Some(Instant::now()))?.or(buffered));
        }
        let next_look = is_contended.then(|| Instant::now() + TURN_TIME);
        let ready = ask_daemons(watches, deadline.into_iter().chain(next_look).min())?;
        if ready.is_some() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(ready);
        }
        if signals::end_the_call() {
            return Err(Error::Interrupted);
        }
    }
}

/// One that is ready may have become so after an earlier one, so those are looked at again.
fn lowest_ready(watches: &[Watch<'_>], port: &mut Port) -> sng_store::Result<Option<usize>> {
    let (mut lowest, mut at) = (None, 0);
    while at < lowest.unwrap_or(watches.len()) {
        let pattern = if let Target::Space(_, pattern) = watches[at].0 { pattern } else { b"*" };
        match port.fetch(watches[at].location().object, pattern, Ask::NOTICE, Patience::None) {
            Ok(Fetched::Missed) => at += 1,
            Ok(_) | Err(sng_store::Error::Declined) => (lowest, at) = (Some(at), 0),
            Err(error) => return Err(error),
        }
    }
    Ok(lowest)
}

fn ask_daemons(watches: &[Watch<'_>], deadline: Option<Instant>) -> Result<Option<usize>> {
    let mut leases: Vec<(&Arc<Daemon>, Lease)> = Vec::new();
    let mut sent = Vec::new();
    for (tag, watch) in (0..).zip(watches) {
        let daemon = &watch.location().daemon;
        let at = leases.iter().position(|(other, _)| Arc::ptr_eq(other, daemon));
        let at = at.unwrap_or(leases.len());
        if at == leases.len() {
            leases.push((daemon, daemon.lease()?));
        }
        let request = watch.request(tag);
        let position = if let Target::Pipe(pipe) = watch.0 { pipe.position() } else { None };
        let position = position.map(u64::to_le_bytes);
        let body = position.as_ref().map_or(&[][..], |it| it);
        leases[at].1.queue(&Request { body, ..request })?;
        sent.push((at, request));
    }
    let mut connections: Vec<_> = leases.iter_mut().map(|(_, lease)| &mut **lease).collect();
    let woken = await_reply(&mut connections, deadline)?;
    sent.iter().try_for_each(|(at, request)| connections[*at].cancel(request))?;
    connections.iter_mut().try_for_each(|connection| connection.flush())?;
    let mut ready = None;
    for connection in connections {
        while connection.unanswered() > 0 {
            let answer = connection.answer()?;
            match answer.outcome {
                Outcome::Done => ready = ready.into_iter().chain([answer.tag as usize]).min(),
                Outcome::Miss => {}
                Outcome::Refused => return Err(Error::Refused(connection.reason()?)),
                _ => return Err(Error::bad_reply()),
            }
        }
    }
    if woken == Woken::Interrupted { Err(Error::Interrupted) } else { Ok(ready) }
}
