//! A journal that this process has opened.

use std::io::Read;
use std::path::Path;

use super::directory::{Directory, Stage};
use super::error::JournalError;
use super::finished;
use super::identity::Identity;
use crate::{Job, Observer};

/// The directory of a journal, which no other run can use while this lives.
pub struct Journal {
    pub(super) directory: Directory,
    /// That of the job which it has admitted.
    pub(super) identity: Identity,
    pub(super) is_input_typed: bool,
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

    /// Whether its run has done its work.
    pub fn is_finished(&self) -> bool {
        matches!(self.directory.stage, Stage::Finished(..))
    }

    /// What the user is told then.
    pub fn finished_notice(&self) -> String {
        let path = self.path().display();
        format!("the journal {path} is finished, so nothing is run. Remove it to run again")
    }

    pub(crate) fn path(&self) -> &Path {
        &self.directory.path
    }

    pub(super) fn difference(&self) -> Option<String> {
        self.directory.stage.identity()?.difference(&self.identity)
    }
}
