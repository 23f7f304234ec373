//! A module's part in a run that recovers: a layer before each call, which may answer it instead.
//!
//! A call that goes on is journaled where it takes effect: by the home, or on the thread's tape in the
//! store. Only what the home never sees is noted from here.

mod calls;
mod departure;
mod home;
mod origin;
mod replayer;
mod thread;

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

pub(crate) use home::Home;
use nix::sys::signal::{Signal, raise};
use replayer::Replayer;
use sng_store::{Port, Taping};
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{
    Answer, Asked, Call, Enlist, Enlisted, Entry, Garbled, Origin, Question, REASON_BYTES, Receipt,
    Replay, Role, Step, TapeRequest, Token, checksum,
};
use sng_wire::request::Request;
use sng_wire::ticket::{Access, Binding, Recovery, Ticket};
use thread::{Stage, Thread};
use zerocopy::{FromZeros, IntoBytes};

use crate::error::{Error, Result};
use crate::fork::PerProcess;
use crate::marks::{self, Mark};
use crate::messages::say;
use crate::remote::{Connection, Journaling};
use crate::signals::deferring_signals;
use crate::thread::Lease;

pub(crate) struct Journal {
    pub(crate) recovery: Recovery,
    module: String,
    bindings: Vec<Binding>,
    home: OnceLock<Arc<dyn Home>>,
    /// The process's threads that have made calls, and have not ended.
    callers: &'static PerProcess<AtomicUsize>,
    commits: AtomicU64,
}

impl Journal {
    /// It lasts as long as the process, since exit handlers make calls too.
    pub(crate) fn new(ticket: &Ticket) -> Option<&'static Self> {
        let recovery = ticket.recovery.filter(|it| it.home < ticket.daemons.len())?;
        let (module, bindings) = (ticket.name.clone(), ticket.objects.clone());
        let (callers, (home, commits)) = (&*Box::leak(Box::default()), Default::default());
        Some(Box::leak(Box::new(Self { recovery, module, bindings, home, callers, commits })))
    }

    pub(crate) fn set_home(&self, daemons: &[Arc<impl Home + 'static>]) {
        self.home.get_or_init(|| daemons[self.recovery.home].clone());
    }

    fn home(&self) -> Result<&dyn Home> {
        self.home.get().map(|it| &**it).ok_or(Error::NoRun)
    }

    /// Whether the calling thread's calls are carried out, all of them.
    pub(crate) fn is_live(&self) -> bool {
        matches!(Thread::get().stage, Stage::Live | Stage::Untaped)
    }

    /// Whether it may also make them on the store.
    #[inline]
    pub(crate) fn may_share(&self) -> bool {
        Thread::get().stage == Stage::Live
    }

    /// Has a new port journal its calls, on a tape of the home's or else of this relay's. False if it
    /// cannot, now or later.
    pub(crate) fn equip(&self, port: &mut Port, relay: Option<Lease>) -> Result<bool> {
        let is_shipped = relay.is_some();
        let (mut lease, mut tape) =
            (relay.map_or_else(|| self.home()?.lease(), Ok)?, [0; size_of::<u64>()]);
        let [member, attempt, thread] =
            [port.store().member(), self.recovery.attempt, Thread::get().number].map(Into::into);
        let asked = TapeRequest { member, attempt, thread };
        let request = Request { body: asked.as_bytes(), ..Request::new(Op::Tape, 0) };
        if deferring_signals(|| lease.call(&request))? == Outcome::Miss {
            Thread::change(|it| it.stage = Stage::Untaped);
            return Ok(false);
        }
        lease.read_body(&mut tape)?;
        let taping = match is_shipped {
            true => Taping::Shipment,
            false if Thread::get().is_checked => Taping::CheckedCalls,
            false => Taping::Calls,
        };
        port.journal_on(u64::from_le_bytes(tape), taping)?;
        Ok(true)
    }

    /// Tells the home whose connection this is. `origin` counts only at the thread's first call.
    fn enlist(&self, connection: &mut Connection, origin: Origin) -> Enlisted {
        let (attempt, thread) = (self.recovery.attempt.into(), Thread::get().number.into());
        let (enlist, mut enlisted) =
            (Enlist { attempt, thread, origin: origin.0.into() }, Enlisted::new_zeroed());
        let request = Request { body: enlist.as_bytes(), ..Request::new(Op::Enlist, 0) };
        let answered = deferring_signals(|| {
            connection.call(&request).and_then(|_| connection.read_body(enlisted.as_mut_bytes()))
        });
        answered.map_or_else(|error| self.give_up(&error), |_| enlisted)
    }

    /// Finds the thread's journal, at its first call.
    #[cold]
    fn begin(&self, first: &Question<'_>) -> Result<()> {
        let mut lease = self.home()?.lease()?;
        let enlisted = self.enlist(&mut lease, origin::origin(first));
        let is_new = enlisted.end == 0 && enlisted.skips_tasks == 0;
        let stage = if is_new { Stage::Live } else { Stage::Replaying };
        Thread::change(|it| {
            (it.stage, it.number, it.changes) =
                (stage, enlisted.thread.get(), enlisted.changes.get());
            it.is_checked = enlisted.is_checked != 0;
            it.compares_values = enlisted.compares_values != 0 && self.recovery.compares_values;
        });
        self.commits.store(enlisted.commits.get(), Relaxed);
        thread::count_among(self.callers.get());
        if !is_new {
            thread::keep_replayer(Replayer::new(&enlisted, self.recovery.role != Role::Master));
        }
        Ok(())
    }

    /// Answers a call from the journal, unless it is to be carried out. `written` is what it puts.
    #[inline]
    pub(crate) fn replay<T>(
        &self,
        (asked, written): (Asked<'_>, Option<&[u8]>),
        again: impl FnOnce(Entry<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        if Thread::get().stage == Stage::New {
            self.begin(&asked.question)?;
        }
        if Thread::get().stage != Stage::Replaying {
            return Ok(None);
        }
        let checksum = written.filter(|_| Thread::get().compares_values).map(checksum);
        let asked = Asked { checksum, ..asked };
        self.step(&asked.question, |replay| replay.answer(&asked), again)
    }

    #[inline]
    fn step<T>(
        &self,
        question: &Question<'_>,
        ask: impl Fn(&mut Replay) -> std::result::Result<Step, Garbled>,
        again: impl FnOnce(Entry<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let (mut replayer, home) = (thread::take_replayer().ok_or(Error::MidCall)?, self.home()?);
        let step = replayer.decide(home, ask).unwrap_or_else(|error| self.give_up(&error));
        let entry =
            || replayer.replay.entry().unwrap_or_else(|_| self.give_up(&Error::bad_reply()));
        let answer = match step {
            Step::Live | Step::Feed(_) => None,
            Step::Miss => Some(again(Entry::new(*question, Answer::Missed))),
            Step::Again => Some(match entry() {
                Entry { answer: Answer::Refused, value, .. } => {
                    Err(Error::Refused(String::from_utf8_lossy(value).into_owned()))
                }
                entry => again(entry),
            }),
            Step::Departs | Step::Differs | Step::Renamed => {
                self.depart(step, (question, &entry()))
            }
        };
        match replayer.goes_on(home).unwrap_or_else(|error| self.give_up(&error)) {
            true => thread::keep_replayer(replayer),
            false => Thread::change(|it| it.stage = Stage::Live),
        }
        answer.transpose()
    }

    #[cold]
    fn depart(&self, step: Step, calls: (&Question<'_>, &Entry<'_>)) -> ! {
        let name_of = |question: &Question<'_>| {
            let is_file = question.call == Call::Look || question.call.has_receipt();
            let is_it = |(at, it): &(u32, &Binding)| match it.access == Access::File {
                true => is_file && *at == question.object,
                false => !is_file && it.object == question.object,
            };
            (0..).zip(&self.bindings).find(is_it).map_or(String::new(), |it| it.1.name.clone())
        };
        // The run fails with this text, whatever else it hears first.
        let _ = self.tell(Op::Depart, &departure::describe(step, calls, name_of));
        end_now()
    }

    fn tell(&self, op: Op, text: &str) -> Result<()> {
        self.request(op, &text.as_bytes()[..text.floor_char_boundary(REASON_BYTES)])
    }

    fn request(&self, op: Op, body: &[u8]) -> Result<()> {
        let request = Request { body, ..Request::new(op, 0) };
        deferring_signals(|| self.home()?.lease()?.call(&request).map(drop))
    }

    /// Journals a call that the home has not seen.
    pub(crate) fn note(&self, entry: &Entry<'_>) -> Result<()> {
        let mut bytes = Vec::with_capacity(entry.size());
        entry.write(&mut bytes);
        self.request(Op::Note, &bytes)
    }

    /// Makes a call that changes nothing, and whose answer `find` has.
    pub(crate) fn observe(
        &self,
        question: Question<'_>,
        find: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if let Some(value) =
            self.replay((Asked::new(question), None), |it| Ok(it.value.to_vec()))?
        {
            return Ok(value);
        }
        let value = find()?;
        self.note(&Entry { value: &value, ..Entry::new(question, Answer::Done) }).map(|()| value)
    }

    /// Changes a file, by writing `written`. If the module dies before that is journaled, its
    /// replacement gives `make` the same token.
    pub(crate) fn change(
        &self,
        question: Question<'_>,
        written: &[u8],
        make: impl FnOnce(Token) -> Result<(Receipt, Vec<u8>)>,
    ) -> Result<Vec<u8>> {
        let again =
            |it: Entry<'_>| Ok(it.value.get(size_of::<Receipt>()..).unwrap_or_default().to_vec());
        if let Some(answer) = self.replay((Asked::new(question), Some(written)), again)? {
            return Ok(answer);
        }
        Thread::change(|it| it.changes += 1);
        let Thread { number, changes, is_checked, .. } = Thread::get();
        let (receipt, answer) = make(Token { thread: number.into(), change: changes.into() })?;
        let detail = if is_checked { checksum(written) } else { 0 };
        let value = &[receipt.as_bytes(), &answer].concat();
        self.note(&Entry { value, detail, ..Entry::new(question, Answer::Done) }).map(|()| answer)
    }

    /// Under `--journal`, waits until all the run's calls so far are on disk.
    pub(crate) fn secure(&self) -> Result<()> {
        if self.recovery.is_durable && self.is_live() {
            self.request(Op::Secure, &[])
        } else {
            Ok(())
        }
    }

    /// Has the run stop, rather than replace this module or resume from here. `reason` begins with a verb.
    pub(crate) fn spoil(&self, reason: &str) -> Result<()> {
        if Thread::get().stage == Stage::New {
            self.begin(&Question { call: Call::Wait, object: 0, text: &[] })?;
        }
        self.tell(Op::Spoil, reason)
    }

    /// The state of the last commit, if there is one.
    pub(crate) fn restore(&self) -> Result<Option<Vec<u8>>> {
        let question = Question { call: Call::Restore, object: 0, text: &[] };
        let state = match self.replay((Asked::new(question), None), |_| Ok(()))? {
            None => self.note(&Entry::new(question, Answer::Done)).map(|()| None),
            Some(()) if self.is_live() => Ok(None),
            Some(()) => self.step(&question, |it| it.take_commit(), |it| Ok(it.value.to_vec())),
        };
        state.inspect(|_| marks::write(Mark::Restored(self.commits.load(Relaxed))))
    }

    /// Has a replacement go on from here, with this state.
    pub(crate) fn commit(&self, state: &[u8]) -> Result<()> {
        if self.callers.get().load(Relaxed) > 1 {
            let problem = "a commit cannot be made while several threads make calls";
            return Err(Error::Invalid(problem.into()));
        }
        let question = Question { call: Call::Commit, object: 0, text: &[] };
        if !self.is_live() {
            self.step(&question, |it| Ok(it.end_if_repeated()), |_| Ok(()))?;
        }
        // Its predecessor made none here, as may be if it goes by the clock.
        if !self.is_live() {
            return Ok(());
        }
        marks::write(Mark::Committing(self.commits.load(Relaxed) + 1));
        self.note(&Entry { value: state, ..Entry::new(question, Answer::Done) })?;
        self.commits.fetch_add(1, Relaxed);
        Ok(())
    }
}

impl Journaling for Journal {
    fn introduce(&self, connection: &mut Connection) {
        self.enlist(connection, Origin::FIRST);
    }

    #[cold]
    fn give_up(&self, cause: &dyn Display) -> ! {
        say(Some(&self.module), format_args!("ending, since it is cut off: {cause}"));
        end_now()
    }
}

fn end_now() -> ! {
    let _ = raise(Signal::SIGKILL);
    std::process::abort()
}
