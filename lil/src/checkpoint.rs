//! Restoring and committing: what is saved beside the program's state, and when that is allowed.
//!
//! A run that does not recover makes the same checks, so that a mistake shows in any run.

use std::io::{SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::file::{Census, File};
use crate::journal::Journal;
use crate::{Error, Result};

/// In place of the position of a file that is closed, or has none.
const NOWHERE: u64 = u64::MAX;

/// One process's part.
#[derive(Default)]
pub(crate) struct Checkpoints {
    pub(crate) census: Arc<Census>,
    /// From the restore on, the files that were open then, oldest first.
    kept: Mutex<Option<Vec<Kept>>>,
}

struct Kept {
    serial: u64,
    /// Present if it is open for writing.
    written_path: Option<String>,
}

/// What a commit was given.
pub(crate) struct Saved {
    pub(crate) state: Vec<u8>,
    /// The C API's handles.
    #[cfg_attr(not(feature = "c-abi"), expect(dead_code))]
    pub(crate) handles: Vec<u8>,
}

impl Checkpoints {
    pub(crate) fn restore(
        &self,
        journal: Option<&Journal>,
        files: &mut [&mut File],
    ) -> Result<Option<Saved>> {
        let mut kept = self.lock();
        if kept.is_some() {
            return Err(invalid("this process has restored already, and may do so only once"));
        }
        self.check_all_shown(files)?;
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|file| file.serial());
        let keep = |file: &&mut &mut File| Kept {
            serial: file.serial(),
            written_path: file.is_writable().then(|| file.path().into()),
        };
        *kept = Some(files.iter().map(keep).collect());
        let Some(journal) = journal else { return Ok(None) };
        files.iter_mut().try_for_each(|file| file.synchronize())?;
        flush_output();
        let Some(mut state) = journal.restore()? else { return Ok(None) };
        let (positions, handles) = (detach(&mut state)?, detach(&mut state)?);
        let (positions, []) = positions.as_chunks() else { return Err(Error::bad_reply()) };
        if positions.len() != files.len() {
            let (now, then) = (files.len(), positions.len());
            return Err(invalid(format!(
                "{now} file objects are open, where the process that committed had {then}"
            )));
        }
        for (file, &position) in files.into_iter().zip(positions) {
            match u64::from_le_bytes(position) {
                NOWHERE => {}
                position => _ = file.move_to(SeekFrom::Start(position))?,
            }
        }
        Ok(Some(Saved { state, handles }))
    }

    pub(crate) fn commit(
        &self,
        journal: Option<&Journal>,
        state: &[u8],
        handles: &[u8],
        files: &mut [&mut File],
    ) -> Result<()> {
        let kept = self.lock();
        let kept = kept.as_ref().ok_or_else(not_restored)?;
        if state.is_empty() {
            return Err(invalid("the state is empty, which would look like a first life"));
        }
        self.check_all_shown(files)?;
        check_same_files(kept, files)?;
        let Some(journal) = journal else { return Ok(()) };
        let mut positions = Vec::new();
        for kept in kept {
            let file = files.iter_mut().find(|file| file.serial() == kept.serial);
            let position = file.map(|file| file.settle()).transpose()?.flatten();
            positions.extend(position.unwrap_or(NOWHERE).to_le_bytes());
        }
        flush_output();
        let length = |part: &[u8]| (part.len() as u64).to_le_bytes();
        journal
            .commit(&[state, handles, &length(handles), &positions, &length(&positions)].concat())
    }

    fn check_all_shown(&self, files: &[&mut File]) -> Result<()> {
        files.iter().try_for_each(|file| file.check_process())?;
        match (self.census.open_now(), files.len() as u64) {
            (open, shown) if open == shown => Ok(()),
            (open, shown) => Err(invalid(format!(
                "the call was given {shown} of the {open} file objects that are open; close the \
                 others, or give it them all"
            ))),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Vec<Kept>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A replacement will have the files that were open at the restore, and no others.
fn check_same_files(kept: &[Kept], files: &[&mut File]) -> Result<()> {
    let is_kept = |file: &File| kept.iter().any(|it| it.serial == file.serial());
    if let Some(late) = files.iter().find(|file| !is_kept(file)) {
        return Err(invalid(format!(
            "{} was opened after the restore, so a replacement would not have it; close it before \
             each commit, or open it before the restore",
            late.path()
        )));
    }
    let mut closed = kept.iter().filter(|it| files.iter().all(|file| file.serial() != it.serial));
    match closed.find_map(|it| it.written_path.as_ref()) {
        None => Ok(()),
        Some(path) => Err(invalid(format!(
            "{path} was open for writing at the restore, so a replacement would have it open; \
             close it before the restore, or after the last commit"
        ))),
    }
}

/// Takes off the last part, which is followed by its length.
fn detach(bytes: &mut Vec<u8>) -> Result<Vec<u8>> {
    let (rest, length) = bytes.split_last_chunk().ok_or_else(Error::bad_reply)?;
    let (end, length) = (rest.len(), usize::try_from(u64::from_le_bytes(*length)).ok());
    let start = length.and_then(|it| end.checked_sub(it)).ok_or_else(Error::bad_reply)?;
    bytes.truncate(end);
    Ok(bytes.split_off(start))
}

/// A replacement does not print again what came before the commit.
fn flush_output() {
    let _ = std::io::stdout().flush();
}

pub(crate) fn not_restored() -> Error {
    invalid(
        "this process has not restored; do that first, where a replacement is to take up its state",
    )
}

fn invalid(text: impl Into<String>) -> Error {
    Error::Invalid(text.into())
}
