//! One client's requests, from its open to the end of its connection.

use std::io;
use std::ops::Range;
use std::rc::Rc;

use bytes::Bytes;
use nix::errno::Errno;
use sng_wire::file::{Header, Op, Outcome, flag};
use zerocopy::TryFromBytes;

use crate::driver::Driver;
use crate::file::OpenFile;
use crate::link::{Link, header};
use crate::mode::Mode;
use crate::opening::{self, Claim, Module};
use crate::state::{Object, State};
use crate::writers::Writer;

/// Why a request failed, as its client is told.
#[derive(Clone)]
struct Failure {
    errno: u64,
    text: String,
}

impl Failure {
    fn new(verb: &str, object: &Object, error: &io::Error) -> Self {
        let errno = error.raw_os_error();
        let cause = errno.map_or_else(|| error.to_string(), |it| Errno::from_raw(it).desc().into());
        Self {
            errno: errno.unwrap_or(0).unsigned_abs().into(),
            text: format!("cannot {verb} {}: {cause}", object.path.display()),
        }
    }

    fn is(&self, errno: Errno) -> bool {
        self.errno == errno as u64
    }

    /// A failed write, in words that follow its module's name. A FIFO's reader may choose to leave.
    fn loss(&self) -> Option<String> {
        (!self.is(Errno::EPIPE)).then(|| format!("lost output: {}", self.text))
    }
}

struct Request {
    op: Op,
    flags: u8,
    length: usize,
    value: u64,
}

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
    let Request { op: Op::Open, length, value, .. } = request(link).await? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let body = link.receive_bytes(length).await?;
    let mut fields = body.split(|&byte| byte == 0);
    let (mode, name) = (fields.next().unwrap_or_default(), fields.next().unwrap_or_default());
    let module = Module { number, name: String::from_utf8_lossy(name).into_owned() };
    let Some(object) = state.object(value) else {
        let text = format!("the run has no file numbered {value}");
        return answer(link, Err(Failure { errno: 0, text })).await;
    };
    let open = async {
        let mode = Mode::parse(mode)?;
        // If a file took the spare's place, the next client would wait until one is closed.
        state.spare.keep()?;
        let file = opening::open(state, &object, &module, mode).await?;
        state.spare.keep().map(|()| (mode, file))
    };
    let (mode, (file, claim)) = match link.unless_gone(open).await? {
        Ok(opened) => opened,
        Err(error) => return answer(link, Err(Failure::new("open", &object, &error))).await,
    };
    let (writer, has_begun) = (mode.writes().then(|| state.writers.add(number)), mode.empties());
    let mut session =
        Session { link, state, object, module, mode, file, writer, claim, has_begun, untold: None };
    let asked_to_close = session.converse().await.is_ok();
    session.end(asked_to_close).await
}

async fn request<D: Driver>(link: &mut Link<D>) -> io::Result<Request> {
    let header: Header = link.receive().await?;
    let op = Op::try_read_from_bytes(&[header.code]).ok();
    let (op, length) = op.zip(header.length()).ok_or(io::ErrorKind::InvalidData)?;
    Ok(Request { op, flags: header.flags, length, value: header.value.get() })
}

async fn answer<D: Driver>(link: &mut Link<D>, result: Result<u64, Failure>) -> io::Result<()> {
    match result {
        Ok(value) => link.send([header(Outcome::Done, 0, 0, value)]).await,
        Err(Failure { errno, text }) => {
            link.send([header(Outcome::Failed, 0, text.len(), errno), text.into()]).await
        }
    }
}

impl<D: Driver> Session<'_, D> {
    /// Answers the open and all that follows, up to a close.
    async fn converse(&mut self) -> io::Result<()> {
        self.confirm_open(self.file.size_at_open).await?;
        loop {
            let Request { op, flags, length, value } = request(self.link).await?;
            match op {
                Op::Read => self.read(value, length).await?,
                Op::Write => {
                    let bytes = self.link.receive_bytes(length).await?;
                    let result = self.write(value, bytes, flags & flag::FLUSH != 0).await;
                    answer(self.link, result).await?;
                }
                Op::Size => {
                    let size = self.file.size().await;
                    answer(
                        self.link,
                        size.map_err(|it| Failure::new("seek in", &self.object, &it)),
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
                Op::Open => return Err(io::ErrorKind::InvalidData.into()),
            }
        }
    }

    async fn confirm_open(&mut self, size: u64) -> io::Result<()> {
        self.object.counts.borrow_mut().bytes = size;
        let bit = |flag, is_set| if is_set { flag } else { 0 };
        let flags = bit(flag::READABLE, self.mode.reads())
            | bit(flag::WRITABLE, self.mode.writes())
            | bit(flag::SEEKABLE, self.file.is_seekable());
        let position = if self.mode.appends() && !self.mode.reads() { size } else { 0 };
        let path = self.object.path.display().to_string();
        self.link.send([header(Outcome::Done, flags, path.len(), position), path.into()]).await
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
        let failure = Failure::new("read", &self.object, error);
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
            self.untold = error.map(|error| Failure::new("write", &self.object, &error));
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
        self.claim.iter_mut().for_each(|claim| claim.mark = history.mark());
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
        let closed = file.close().await.map_err(|error| Failure::new("write", &object, &error));
        drop(claim);
        if let Some(writer) = writer {
            let failure = untold.or(closed.clone().err());
            if let Some(text) = failure.map_or(writer.risks(None), |it| it.loss()) {
                object.history().lost(module.number, text, None);
            }
        }
        if asked_to_close { answer(link, closed.map(|()| 0)).await } else { Ok(()) }
    }
}
