//! Stands in for a file's connection in a run that recovers. Each request is carried out as it is
//! sent, from the journal or else by `fah`, and its reply waits here.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sng_wire::file::{Header, Op, Outcome, flag};
use sng_wire::journal::{Call, Question, Receipt, Role};
use zerocopy::TryFromBytes;

use super::channel::{Channel, Opened, Reply};
use super::live::{Live, stamp};
use super::mode::{self, is_for_writing};
use crate::daemon::{Daemon, Location};
use crate::journal::Journal;
use crate::{Error, Result, fork};

/// The process is exiting with a status that counts as a crash.
pub(crate) static IS_FAILING: AtomicBool = AtomicBool::new(false);

pub(super) struct Journaled {
    subject: Subject,
    live: Live,
    generation: u32,
    appends: bool,
    /// The position after its last write.
    end: Option<u64>,
    state: State,
    /// The thread whose output is held.
    writer: Option<usize>,
    replies: VecDeque<Result<Reply>>,
    /// Reads are not sent ahead, so one body is the most that waits.
    body: Cursor<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Its open is no change, or has been shut.
    Reading,
    Writing,
    /// A worker that is going down writes no more, since its replacement would not do the same.
    /// If it lives on after all, `fah` still counts the output as held, and fails the run.
    Forsaken,
}

/// The file, as the journal knows it.
struct Subject {
    daemon: Arc<Daemon>,
    binding: u32,
}

impl Subject {
    fn journal(&self) -> Result<&Journal> {
        self.daemon.journal().ok_or_else(Error::bad_reply)
    }

    fn question<'a>(&self, call: Call, text: &'a str) -> Question<'a> {
        Question { call, object: self.binding, text: text.as_bytes() }
    }

    fn observe(
        &self,
        text: &str,
        find: impl FnOnce(&Journal) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let journal = self.journal()?;
        journal.observe(self.question(Call::Look, text), || find(journal))
    }

    /// Such a failure is not in the journal, so a replacement would not meet it.
    fn spoil_if_failed<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result {
            self.journal()?.spoil(&format!("has had a call on a file fail: {error}"))?;
        }
        result
    }
}

impl Journaled {
    pub(super) fn open(location: &Location, module: &str, mode: &[u8]) -> Result<(Self, Opened)> {
        let mut file = Self {
            subject: Subject { daemon: location.daemon.clone(), binding: location.binding },
            live: Live::new(location, module, mode),
            generation: fork::generation(),
            appends: mode::appends(mode),
            end: None,
            state: State::Reading,
            writer: None,
            replies: VecDeque::new(),
            body: Cursor::default(),
        };
        let text = format!("the mode \"{}\"", mode.escape_ascii());
        let opened = match is_for_writing(mode) {
            true => file.open_for_writing(mode, &text)?,
            false => Opened::decode(&file.subject.observe(&text, |_| file.live.open())?)?,
        };
        Ok((file, opened))
    }

    fn open_for_writing(&mut self, mode: &[u8], text: &str) -> Result<Opened> {
        let journal = self.subject.journal()?;
        let flags = if journal.recovery.is_durable { self.announce(mode)? } else { 0 };
        let make = |token| self.live.open_once(journal, stamp(journal, token, text), flags);
        let frame = journal.change(self.subject.question(Call::Open, text), &[], make)?;
        self.state = State::Writing;
        let opened = Opened::decode(&frame)?;
        self.live.take_over(journal).map(|()| opened)
    }

    /// Journals what a resumed run must know if it finds that the open has happened. Returns the
    /// open's flags.
    fn announce(&self, mode: &[u8]) -> Result<u8> {
        if mode::is_exclusive(mode) {
            let probe = |_: &Journal| Ok(vec![self.live.probe()?.1.into()]);
            let exists = self.subject.observe("whether it exists", probe)?;
            return Ok(if exists == [0] { flag::WAS_MISSING } else { 0 });
        }
        if mode::empties(mode) {
            let forget_length = |_| {
                let file = self.live.probe()?.0.into();
                Ok((Receipt { file, ordinal: 0.into(), length: u64::MAX.into() }, Vec::new()))
            };
            let question = self.subject.question(Call::Write, "emptying");
            self.subject.journal()?.change(question, &[], forget_length)?;
        }
        Ok(0)
    }

    /// For a FIFO or a terminal, whose other end notices a death.
    pub(super) fn into_stream(mut self, path: &str) -> Result<Channel> {
        let journal = self.subject.journal()?;
        journal.spoil(&format!("has opened {path}, which is a FIFO or a terminal"))?;
        self.live.take_channel(journal)
    }

    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        self.generation != fork::generation()
    }

    /// Threads would not fill one buffer in the same order a second time.
    pub(super) fn admit_writer(&mut self) -> Result<()> {
        // Unlike a thread's id, its address can be had in an exit handler too.
        thread_local!(static HERE: u8 = const { 0 });
        let thread = HERE.with(|here| ptr::from_ref(here).addr());
        match self.writer.replace(thread) {
            Some(other) if other != thread => (self.subject.journal()?)
                .spoil("has written to a file from two threads with no flush in between"),
            _ => Ok(()),
        }
    }

    pub(super) fn carry_out(&mut self, request: &Header, body: &[u8]) -> Result<()> {
        if self.is_inherited() {
            return Err(Error::Inherited);
        }
        self.forsake_if_failing();
        let op = Op::try_read_from_bytes(&[request.code]).map_err(|_| Error::bad_reply())?;
        let offset = request.value.get();
        let result = match op {
            Op::Told if self.state == State::Forsaken => return Ok(()),
            Op::Holding | Op::Told => return self.live.tell(op),
            Op::Read => self.read(offset, request.length().unwrap_or(0)).map(|()| 0),
            Op::Write => self.write(offset, body, request.flags & flag::FLUSH != 0),
            Op::Size => {
                let size = |journal: &Journal| Ok(self.live.size(journal)?.to_le_bytes().into());
                self.subject.observe("its size", size).and_then(number)
            }
            Op::Close => self.live.close().and(self.shut()).map(|()| 0),
            _ => Err(Error::bad_reply()),
        };
        let done = |value| Reply { outcome: Outcome::Done, flags: 0, length: 0, value };
        self.replies.push_back(self.subject.spoil_if_failed(result).map(done));
        Ok(())
    }

    pub(super) fn reply(&mut self) -> Result<Reply> {
        self.replies.pop_front().unwrap_or_else(|| Err(Error::bad_reply()))
    }

    pub(super) fn body(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.body.read_exact(buffer).map_err(|_| Error::bad_reply())
    }

    fn read(&mut self, offset: u64, most: usize) -> Result<()> {
        let text = format!("{most} bytes at {offset}");
        let bytes = self.subject.observe(&text, |journal| self.live.read(journal, offset, most))?;
        let data = Reply { outcome: Outcome::Data, flags: 0, length: bytes.len(), value: 0 };
        self.replies.push_back(Ok(data));
        self.body = Cursor::new(bytes);
        Ok(())
    }

    /// Returns the position after the bytes.
    fn write(&mut self, offset: u64, bytes: &[u8], flushes: bool) -> Result<u64> {
        let mut position = offset.saturating_add(bytes.len() as u64);
        if self.state == State::Forsaken {
            return Ok(position);
        }
        if !bytes.is_empty() {
            let text = match self.appends {
                true => describe_append(bytes),
                false => format!("{} bytes at {offset}", bytes.len()),
            };
            let flags = if self.end.is_some() { flag::CONTINUES } else { 0 };
            let journal = self.subject.journal()?;
            let make = |token| {
                let stamp = stamp(journal, token, &text);
                let (receipt, end) = self.live.write_once(journal, stamp, offset, bytes, flags)?;
                Ok((receipt, end.to_le_bytes().into()))
            };
            let question = self.subject.question(Call::Write, &text);
            position = number(journal.change(question, bytes, make)?)?;
            self.end = Some(position);
        } else if self.appends {
            position = self.end.unwrap_or(position);
        }
        // After a failure, `fah` must go on refusing until the program knows.
        if flushes && self.replies.iter().all(Result::is_ok) {
            self.writer = None;
            self.live.tell(Op::Told)?;
        }
        Ok(position)
    }

    fn shut(&mut self) -> Result<()> {
        if self.state != State::Writing {
            return Ok(());
        }
        self.state = State::Reading;
        let question = self.subject.question(Call::Shut, "");
        self.subject.journal()?.change(question, &[], |_| Ok(Default::default())).map(drop)
    }

    fn forsake_if_failing(&mut self) {
        let is_failing = std::thread::panicking() || IS_FAILING.load(Ordering::Relaxed);
        if is_failing && self.subject.journal().is_ok_and(|it| it.recovery.role != Role::Master) {
            self.state = State::Forsaken;
        }
    }
}

impl Drop for Journaled {
    fn drop(&mut self) {
        if !self.is_inherited() {
            self.forsake_if_failing();
            // Only a lost home fails this, and that ends the run.
            let _ = self.shut();
        }
    }
}

fn number(bytes: Vec<u8>) -> Result<u64> {
    bytes.try_into().map(u64::from_le_bytes).map_err(|_| Error::bad_reply())
}

/// The lines of a log may differ the second time. It is enough that the same ones are dropped.
fn describe_append(bytes: &[u8]) -> String {
    let lines = memchr::memchr_iter(b'\n', bytes).count();
    let rest = memchr::memrchr(b'\n', bytes).map_or(bytes.len(), |at| bytes.len() - at - 1);
    match (lines, rest) {
        _ if lines == 0 || bytes.contains(&0) => format!("{} bytes at its end", bytes.len()),
        (1, 0) => "a line at its end".into(),
        (_, 0) => format!("{lines} lines at its end"),
        _ => format!("{lines} lines and {rest} bytes at its end"),
    }
}

#[cfg(test)]
mod tests {
    use super::describe_append as describe;

    #[test]
    fn appended_text_is_compared_by_its_lines_and_anything_else_by_its_length() {
        assert_eq!(describe(b"9 s\n10 s\n"), describe(b"11 s\n12 s\n"));
        assert_ne!(describe(b"ab\nc\n"), describe(b"abcd\n"));
        assert_ne!(describe(b"a\nbc"), describe(b"ab\nc"));
        assert_eq!(describe(b"\0\n\n"), describe(b"\0ab"));
        assert_ne!(describe(b"\0a\n"), describe(b"\0\n"));
    }
}
