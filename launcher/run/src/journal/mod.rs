//! `--journal DIR`: the launcher's files in that directory. The home of the spaces keeps the rest.
//!
//! `run` says whose journal it is. `output` and `input` only grow, and each checkpoint of the home
//! is sealed with a note of how much of them belongs to it.

mod directory;
mod finished;
mod identity;
mod keeper;
mod printed;
mod tally;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use self::directory::{Directory, Stage};
use self::identity::Identity;
pub(crate) use self::keeper::{Keeper, News, Request};
pub(crate) use self::tally::{Extent, Tally};
use crate::{Job, Observer};

/// Why a journal cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the journal {}: {fault}", directory.display())]
pub struct JournalError {
    directory: PathBuf,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("another run is using it")]
    InUse,
    #[error("the directory holds other files; name an empty or a new one")]
    Foreign,
    #[error("it has format {0}, and this release reads format {own}", own = directory::FORMAT)]
    Newer(u64),
    #[error("its file `{0}` is damaged. Remove the directory to start afresh")]
    Damaged(&'static str),
    #[error("{0}. Remove the directory to start afresh")]
    Differs(String),
    #[error("{0}")]
    Io(#[from] io::Error),
}

impl JournalError {
    pub(crate) fn differs(directory: &Path, how: String) -> Self {
        Self { directory: directory.into(), fault: Fault::Differs(how) }
    }

    pub(crate) fn damaged(directory: &Path, file: &'static str) -> Self {
        Self { directory: directory.into(), fault: Fault::Damaged(file) }
    }
}

/// The directory of a journal, which no other run can use while this lives.
pub struct Journal {
    directory: Directory,
    /// That of the job which it has admitted.
    identity: Identity,
    is_input_typed: bool,
}

impl Journal {
    /// Opens the journal at this absolute path, or starts one.
    pub fn open(path: &Path) -> Result<Self, JournalError> {
        let directory = Directory::open(path)
            .map_err(|fault| JournalError { directory: path.into(), fault })?;
        Ok(Self { directory, identity: Identity::default(), is_input_typed: false })
    }

    /// The P of the run that it holds, if one has begun.
    pub fn processors(&self) -> Option<usize> {
        self.directory.stage.identity().map(|identity| identity.processors)
    }

    /// Refuses a job other than the one that it holds. Input that is typed is not compared.
    pub fn admit(&mut self, job: &Job, is_input_typed: bool) -> Result<(), JournalError> {
        (self.identity, self.is_input_typed) = (Identity::of(job), is_input_typed);
        self.difference().map_or(Ok(()), |how| Err(JournalError::differs(self.path(), how)))
    }

    /// If its run has done its work: compares the input, shows all the output again, and returns true.
    pub fn recall(
        &self,
        job: &Job,
        input: impl Read + Send + 'static,
        observer: &mut impl Observer,
    ) -> Result<bool, JournalError> {
        let Stage::Finished(_, note) = &self.directory.stage else { return Ok(false) };
        let compared =
            if self.is_input_typed { Ok(()) } else { finished::compare_input(note, input) };
        let shown =
            compared.and_then(|()| finished::reprint((&self.directory, note), job, observer));
        shown.map(|()| true).map_err(|fault| JournalError { directory: self.path().into(), fault })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.directory.path
    }

    fn difference(&self) -> Option<String> {
        self.directory.stage.identity()?.difference(&self.identity)
    }
}
