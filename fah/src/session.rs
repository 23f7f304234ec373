//! One client's requests, from its open to the end of its connection.

use std::io;
use std::ops::Range;
use std::rc::Rc;

use bytes::Bytes;
use nix::errno::Errno;
use sng_wire::file::{Op, Outcome, Stamp, flag};

use crate::driver::Driver;
use crate::exchange::{Request, answer, refuse, request};
use crate::file::OpenFile;
use crate::link::{Link, header};
use crate::mode::Mode;
use crate::once::{self, Asker};
use crate::opening::{self, Claim, Module};
use crate::outcome::{Failure, Made, Refusal};
use crate::state::{Object, State};
use crate::writers::Writer;

struct Session<'a, D: Driver> {
    link: &'a mut Link<D>,
    state: &'a State,
    object: Rc<Object>,
    module: Module,
    mode: Mode,
    file: OpenFile<D>,
    writer: Option<Writer<'a>>,
    claim: Option<Claim>,
    /// It has written to the file or started it afresh, so nobody else may empty that.
    has_begun: bool,
    /// A failed write that the program has not been told of. Later writes would leave a gap in the
    /// file, so they fail too.
    untold: Option<Failure>,
}

/// Serves an admitted connection to its end. An error is the connection's, never the file's.
pub(crate) async fn serve<D: Driver>(
    link: &mut Link<D>,
    state: &State,
    number: u32,
) -> io::Result<()> {
    let Request { op, flags, length, value, stamp } = request(link).await?;
    if !matches!(op, Op::Open | Op::OpenOnce | Op::Reopen | Op::Probe) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let body = link.receive_bytes(length).await?;
    let mut fields = body.split(|&byte| byte == 0);
    let (mode, name) = (fields.next().unwrap_or_default(), fields.next().unwrap_or_default());
    let module = Module { number, name: String::from_utf8_lossy(name).into_owned() };
    let Some(object) = state.object(value) else {
        let text = format!("the run has no file numbered {value}");
        return answer(link, Err(Failure { errno: 0, text })).await;
    };
    if op == Op::Probe {
        let flags = if once::look(&object).await.is_some() { flag::EXISTS } else { 0 };
        return link.send([header(Outcome::Done, flags, 0, object.number.into())]).await;
    }
    let cannot_open = |error| Failure::new("open", &object.path, &error);
    let mode = match Mode::parse(mode) {
        Ok(mode) => mode,
        Err(error) => return answer(link, Err(cannot_open(error))).await,
    };
    let attempt = stamp.map(|it| it.attempt.get());
    attempt.inspect(|&attempt| state.writers.enlist(number, attempt));
    let asker = Asker { state, object: &object, module: &module, flags };
    let opened = match (op, stamp) {
        (Op::OpenOnce, Some(stamp)) => {
            asker.open(link, mode, stamp).await.map(|(opened, made)| (opened, Some(made)))
        }
        (Op::Reopen, _) => asker.reopen(link, mode).await.map(|opened| (opened, None)),
        _ => (link.unless_gone(opening::open(state, &object, &module, mode)).await?)
            .map(|opened| (opened, None))
            .map_err(|error| cannot_open(error).into()),
    };
    let ((file, claim), made) = match opened {
        Ok(opened) => opened,
        Err(refusal) => return refuse(link, refusal).await,
    };
    let writer = mode.writes().then(|| state.writers.add(number, attempt));
    let has_begun = mode.empties();
    let mut session =
        Session { link, state, object, module, mode, file, writer, claim, has_begun, untold: None };
    let asked_to_close = session.converse(made).await.is_ok();
    session.end(asked_to_close).await
}

impl<D: Driver> Session<'_, D> {
    /// Answers the open and all that follows, up to a close.
    async fn converse(&mut self, made: Option<Made>) -> io::Result<()> {
        self.confirm_open(made).await?;
        loop {
            let Request { op, flags, length, value, stamp } = request(self.link).await?;
            match op {
                Op::Read => self.read(value, length).await?,
                Op::Write => {
                    let bytes = self.link.receive_bytes(length).await?;
                    let result = self.write(value, bytes, flags & flag::FLUSH != 0).await;
                    answer(self.link, result).await?;
                }
                Op::WriteOnce => {
                    let stamp = stamp.ok_or(io::ErrorKind::InvalidData)?;
                    let bytes = self.link.receive_bytes(length).await?;
                    match self.write_once(stamp, value, bytes, flags).await {
                        Ok(made) => {
                            let done = header(Outcome::Done, 0, 0, made.value);
                            self.link.send([done, made.receipt_bytes()]).await?;
                        }
                        Err(refusal) => refuse(self.link, refusal).await?,
                    }
                }
                Op::Size => {
                    let size = self.file.size().await;
                    answer(
                        self.link,
                        size.map_err(|it| Failure::new("seek in", &self.object.path, &it)),
                    )
                    .await?;
                }
                Op::Holding => self.risks(Some(format!(
                    "ended without flushing its output to {}, so some is lost",
                    self.object.path.display()
                ))),
                Op::Told => {
                    self.untold = None;
                    self.risks(None);
                }
                Op::Close => return Ok(()),
                Op::Open | Op::OpenOnce | Op::Reopen | Op::Probe => {
                    return Err(io::ErrorKind::InvalidData.into());
                }
            }
        }
    }

    async fn confirm_open(&mut self, made: Option<Made>) -> io::Result<()> {
        self.object.counts.borrow_mut().bytes = self.file.size_at_open;
        let size = made.map_or(self.file.size_at_open, |it| it.value);
        let bit = |flag, is_set| if is_set { flag } else { 0 };
        let flags = bit(flag::READABLE, self.mode.reads())
            | bit(flag::WRITABLE, self.mode.writes())
            | bit(flag::SEEKABLE, self.file.is_seekable());
        let position = if self.mode.appends() && !self.mode.reads() { size } else { 0 };
        let path = self.object.path.display().to_string();
        let done = header(Outcome::Done, flags, path.len(), position);
        self.link.send([done, path.into(), made.map(Made::receipt_bytes).unwrap_or_default()]).await
    }

    async fn read(&mut self, offset: u64, length: usize) -> io::Result<()> {
        let count = if let Some((pages, version)) = self.file.resident(offset, length) {
            let count = pages.len();
            let sent_whole = self.link.send_mapped(pages).await?;
            if !self.file.confirm(sent_whole, version) {
                self.link.end_mapped(Outcome::Void);
                return Ok(());
            }
            self.link.end_mapped(Outcome::Done);
            count
        } else {
            self.link.flush().await?;
            let bytes = match self.link.unless_gone(self.file.read(offset, length)).await? {
                Ok(bytes) => bytes,
                Err(error) => {
                    let failure = self.cannot_read(&error);
                    return answer(self.link, Err(failure)).await;
                }
            };
            let count = bytes.len();
            let (data, done) = (header(Outcome::Data, 0, count, 0), header(Outcome::Done, 0, 0, 0));
            self.link.send([data, bytes.into(), done]).await?;
            count
        };
        let mut counts = self.object.counts.borrow_mut();
        counts.reads += 1;
        counts.bytes_out += count as u64;
        Ok(())
    }

    fn cannot_read(&self, error: &io::Error) -> Failure {
        let failure = Failure::new("read", &self.object.path, error);
        // These two are the request's own fault.
        if !failure.is(Errno::EINVAL) && !failure.is(Errno::EBADF) && self.file.is_seekable() {
            let mut failed = self.state.failed_reads.borrow_mut();
            failed.entry(self.module.number).or_insert(format!("lost input: {}", failure.text));
        }
        failure
    }

    /// Returns the position after the bytes. When appending, only a flush finds that out.
    async fn write(&mut self, offset: u64, bytes: Bytes, flush: bool) -> Result<u64, Failure> {
        let count = bytes.len() as u64;
        let mut position = offset.saturating_add(count);
        if self.untold.is_none() {
            let error = self.file.write(offset, bytes).await.err();
            self.untold = error.map(|error| Failure::new("write", &self.object.path, &error));
        }
        if count > 0 && self.mode.writes() {
            self.account_for(offset..position);
        }
        self.untold.clone().map_or(Ok(()), Err)?;
        if flush {
            self.risks(None);
            if self.mode.appends() && self.file.is_seekable() {
                position = self.file.size().await.unwrap_or(position);
            }
        }
        self.writer.iter().for_each(Writer::progresses);
        let mut counts = self.object.counts.borrow_mut();
        counts.puts += 1;
        counts.bytes_in += count;
        counts.bytes = counts.bytes.max(position);
        Ok(position)
    }

    async fn write_once(
        &mut self,
        stamp: Stamp,
        offset: u64,
        bytes: Bytes,
        flags: u8,
    ) -> Result<Made, Refusal> {
        let (object, module) = (self.object.clone(), self.module.clone());
        let asker = Asker { state: self.state, object: &object, module: &module, flags };
        let turn = asker.turn(stamp).await;
        if let Some(earlier) = asker.earlier(&turn) {
            return Ok(earlier?);
        }
        let place = (!self.mode.appends()).then_some(offset);
        let write = asker.begin_write(turn, &self.file, place).await?;
        self.has_begun |= flags & flag::CONTINUES != 0;
        let written = self.write(offset, bytes, false).await;
        Ok(asker.end_write(write, &self.file, written).await?)
    }

    /// Enters a write in the file's history, whether or not it has failed.
    fn account_for(&mut self, bytes: Range<u64>) {
        let (mut history, module) = (self.object.history(), self.module.number);
        let bytes = (self.claim.is_some() && !self.mode.appends()).then_some(bytes);
        if let Some(failure) = &self.untold {
            if let Some(text) = failure.loss() {
                history.lost(module, text, bytes);
            }
            return;
        }
        let path = self.object.path.display();
        let claim = self.claim.as_ref().filter(|_| self.has_begun);
        if let Some(other) = claim.and_then(|it| history.emptied_since(it.mark, module)) {
            let text = format!(
                "lost output: {other} emptied {path} while it was being written; to have both add \
                 to the file, use the mode \"a\""
            );
            history.lost(module, text, None);
        } else if self.state.writers.is_settled(module) {
            let text =
                format!("left a process behind that wrote to {path} after the readers had started");
            history.lost(module, text, None);
        }
        self.claim.iter_mut().for_each(|claim| claim.mark = history.mark(module));
        self.has_begun = true;
        history.wrote(module, bytes);
    }

    fn risks(&self, loss: Option<String>) {
        if let Some(writer) = &self.writer {
            writer.risks(loss);
        }
    }

    /// Closes the file, and notes any output that has not reached it.
    async fn end(self, asked_to_close: bool) -> io::Result<()> {
        let Self { link, object, module, file, writer, claim, untold, .. } = self;
        let closed =
            file.close().await.map_err(|error| Failure::new("write", &object.path, &error));
        drop(claim);
        if let Some(writer) = writer {
            let failure = untold.or(closed.clone().err());
            if let Some(text) = failure.map_or_else(|| writer.end(), |it| it.loss()) {
                object.history().lost(module.number, text, None);
            }
        }
        if asked_to_close { answer(link, closed.map(|()| 0)).await } else { Ok(()) }
    }
}
