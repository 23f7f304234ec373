//! Opens and writes that happen once, though their module dies and its replacement asks again.
//!
//! It is this daemon that says when the journal must be secured first. A replacement could not
//! tell, and must not wait for a checkpoint while the home waits for its predecessor's receipt.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::rc::Rc;

use sng_wire::control::Report;
use sng_wire::file::{Stamp, flag};
use sng_wire::journal::Receipt;
use tokio::sync::OwnedMutexGuard;

use crate::driver::Driver;
use crate::file::OpenFile;
use crate::ledger::{Answer, Changes, Precedent, Turn};
use crate::link::Link;
use crate::mode::Mode;
use crate::opening::{self, Module, Opened};
use crate::outcome::{Failure, Made, Refusal};
use crate::state::{Object, State};

/// Who asks about which file, and with what flags.
pub(crate) struct Asker<'a> {
    pub(crate) state: &'a State,
    pub(crate) object: &'a Rc<Object>,
    pub(crate) module: &'a Module,
    pub(crate) flags: u8,
}

/// A write that has the file to itself.
pub(crate) struct Write {
    turn: Turn,
    changes: OwnedMutexGuard<Changes>,
    appends: bool,
    /// Known only where the file must be on disk.
    length_before: Option<u64>,
}

pub(crate) async fn look(object: &Object) -> Option<Metadata> {
    let path = object.path.clone();
    object.off_thread(move || fs::metadata(path)).await.ok()
}

impl Asker<'_> {
    pub(crate) async fn turn(&self, stamp: Stamp) -> Turn {
        self.state.ledger.turn(self.module.number, stamp).await
    }

    /// The answer, if the change is not to be made.
    pub(crate) fn earlier(&self, turn: &Turn) -> Option<Answer> {
        match turn.precedent() {
            Precedent::None => None,
            Precedent::Made(answer) => Some(answer.clone()),
            Precedent::Other => {
                let (name, path) = (&self.module.name, self.object.path.display());
                let text = format!(
                    "the replacement of {name} makes a change to {path} where its predecessor \
                     made a different one"
                );
                self.state.report(Report::Fault(text.clone()));
                Some(Err(Failure { errno: 0, text }))
            }
        }
    }

    pub(crate) async fn open<D: Driver>(
        &self,
        link: &Link<D>,
        mode: Mode,
        stamp: Stamp,
    ) -> Result<(Opened<D>, Made), Refusal> {
        let turn = self.turn(stamp).await;
        if let Some(earlier) = self.earlier(&turn) {
            let made = earlier?;
            return Ok((Asker { flags: flag::NEEDED, ..*self }.reopen(link, mode).await?, made));
        }
        let mut changes = self.object.shared.changes.lock().await;
        let found = look(self.object).await;
        let alters = found.as_ref().map_or(mode.creates(), |it| it.is_file() && mode.empties());
        if alters && self.is_unsecured() {
            return Err(Refusal::Unsecured);
        }
        // This very open made the file, in a run that was killed before it could journal that.
        let is_own = self.flags & flag::WAS_MISSING != 0
            && !changes.is_known()
            && found.as_ref().is_some_and(|it| it.is_file() && it.len() == 0);
        let mode = if is_own { mode.again() } else { mode };
        let open = opening::open(self.state, self.object, self.module, mode);
        // Any other open must be seen to its end, since it may be changing the file.
        let opened = match found.is_some_and(|it| it.file_type().is_fifo()) {
            true => link.unless_gone(open).await.map_err(|error| self.failure("open", &error))?,
            false => open.await,
        };
        let made = async {
            let (file, claim) = opened?;
            let (value, mut receipt) = (file.size_at_open, Receipt::default());
            if file.is_regular {
                self.sync_with_name(&file).await?;
                receipt = changes.add(self.object.number, value);
            }
            Ok(((file, claim), Made { value, receipt }))
        };
        let made = made.await.map_err(|error| self.failure("open", &error));
        turn.remember(made.as_ref().map(|(_, made)| *made).map_err(Failure::clone));
        Ok(made?)
    }

    /// The program believes that the file is open, so a failure is a loss.
    pub(crate) async fn reopen<D: Driver>(
        &self,
        link: &Link<D>,
        mode: Mode,
    ) -> Result<Opened<D>, Refusal> {
        let open = opening::open(self.state, self.object, self.module, mode.again());
        let opened = link.unless_gone(open).await.map_err(|error| self.failure("open", &error))?;
        let failure = match opened {
            Ok(opened) => return Ok(opened),
            Err(error) => self.failure("go on with", &error),
        };
        if self.flags & flag::NEEDED != 0 {
            self.lose(format!("lost a file that it had open: {}", failure.text));
        }
        Err(failure.into())
    }

    /// `place` is the offset, unless the write appends.
    pub(crate) async fn begin_write<D: Driver>(
        &self,
        turn: Turn,
        file: &OpenFile<D>,
        place: Option<u64>,
    ) -> Result<Write, Refusal> {
        let mut changes = self.object.shared.changes.clone().lock_owned().await;
        let mut length_before = None;
        if self.state.is_durable && file.is_regular {
            let length = file.size().await.map_err(|error| self.lost_write(&error))?;
            let overwrites = place.is_some_and(|offset| offset < length);
            if (overwrites || !changes.is_anchored) && self.is_unsecured() {
                return Err(Refusal::Unsecured);
            }
            (changes.is_anchored, length_before) = (true, Some(length));
        }
        Ok(Write { turn, changes, appends: place.is_none(), length_before })
    }

    /// A failure is not remembered, since the module does not journal it.
    pub(crate) async fn end_write<D: Driver>(
        &self,
        Write { turn, mut changes, appends, length_before }: Write,
        file: &OpenFile<D>,
        written: Result<u64, Failure>,
    ) -> Answer {
        if let (Err(_), Some(length)) = (&written, length_before) {
            // The next receipt's length would take a part of this write into a checkpoint.
            let _ = file.cut(length).await;
        }
        let mut made = Made { value: written?, receipt: Receipt::default() };
        if file.is_regular {
            let length = file.size().await.map_err(|error| self.lost_write(&error))?;
            made.receipt = changes.add(self.object.number, length);
            made.value = if appends { length } else { made.value };
        }
        // Several writers' waits for the disk overlap.
        drop(changes);
        if length_before.is_some() {
            file.sync().await.map_err(|error| self.lost_write(&error))?;
        }
        turn.remember(Ok(made));
        Ok(made)
    }

    fn is_unsecured(&self) -> bool {
        self.state.is_durable && self.flags & flag::SECURED == 0
    }

    /// Even an old file: a run that was killed may have made it, and its length will be journaled.
    async fn sync_with_name<D: Driver>(&self, file: &OpenFile<D>) -> io::Result<()> {
        if !self.state.is_durable {
            return Ok(());
        }
        file.sync().await?;
        let path = self.object.path.clone();
        let sync = move || File::open(fs::canonicalize(path)?.with_file_name(""))?.sync_all();
        // Not every directory can be read or synced. If the name is lost, a resumed run says so.
        let _ = self.object.off_thread(sync).await;
        Ok(())
    }

    fn failure(&self, verb: &str, error: &io::Error) -> Failure {
        Failure::new(verb, &self.object.path, error)
    }

    fn lost_write(&self, error: &io::Error) -> Failure {
        let failure = self.failure("write", error);
        failure.loss().into_iter().for_each(|text| self.lose(text));
        failure
    }

    fn lose(&self, text: String) {
        self.object.history().lost(self.module.number, text, None);
    }
}
