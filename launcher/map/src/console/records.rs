//! The files of `--joblog` and `--failed`.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::failed::FailedList;
use super::joblog::Joblog;
use super::record::regular_file;
use crate::input::Input;

/// The files that are written as items finish.
pub struct Records {
    pub(super) joblog: Option<Joblog>,
    pub(super) failed: Option<FailedList>,
}

impl Records {
    /// Changes no file's contents. `+FILE` appends to a job log, and failed items end in `delimiter`.
    pub fn open(
        joblog: Option<&Path>,
        failed: Option<&Path>,
        delimiter: u8,
        input: &Input,
    ) -> Result<Self> {
        let appended = joblog.and_then(|it| it.to_str()?.strip_prefix('+')).map(Path::new);
        let joblog = appended.or(joblog);
        if let Some(path) = joblog.into_iter().chain(failed).find(|it| input.is_in(it)) {
            bail!("{} holds the items, so it is not written to", path.display());
        }
        if let [Some(one), Some(other)] = [joblog, failed].map(|it| it.and_then(regular_file))
            && one == other
        {
            bail!("--failed and --joblog both name {}", one.display());
        }
        let context = |path: &Path| format!("cannot write {}", path.display());
        let failed = failed.map(|it| FailedList::open(it, delimiter).with_context(|| context(it)));
        let failed = failed.transpose()?;
        let joblog =
            joblog.map(|it| Joblog::open(it, appended.is_some()).with_context(|| context(it)));
        Ok(Self { joblog: joblog.transpose()?, failed })
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.joblog.iter_mut().try_for_each(Joblog::flush)?;
        self.failed.iter_mut().try_for_each(FailedList::flush)
    }

    /// Ends those of a run that was not refused, and returns what to tell the user.
    pub(super) fn close(&mut self, has_tried_all: bool) -> io::Result<Option<String>> {
        let notice = self.failed.take().map_or(Ok(None), |it| it.close(has_tried_all))?;
        self.joblog.iter_mut().filter(|_| has_tried_all).try_for_each(Joblog::begin)?;
        Ok(notice)
    }
}
