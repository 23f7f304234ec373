//! `--failed`. The list grows beside its file, which may hold the only copy of the run's own items.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::record::{Record, blame, regular_file, standard_stream};

pub struct FailedList {
    delimiter: u8,
    /// The file that it is to become. A stream or a device is written directly.
    target: Option<PathBuf>,
    /// These wait for the first failure, so that a kill leaves no empty file.
    record: Option<Record>,
    draft: Option<TempPath>,
}

impl FailedList {
    pub fn open(path: &Path, delimiter: u8) -> io::Result<Self> {
        let (target, mut record) = (regular_file(path), None);
        let open = || File::options().write(true).open(path);
        if let Some(target) = &target {
            // What cannot be written is refused now, and not after the work.
            target.exists().then(open).transpose()?;
            draft_for(target)?;
        } else {
            record = Some(Record::new(path, standard_stream(path).map_or_else(open, Ok)?));
        }
        Ok(Self { delimiter, target, record, draft: None })
    }

    pub fn add(&mut self, item: &[u8]) -> io::Result<()> {
        self.begin()?;
        self.record.iter_mut().try_for_each(|it| it.write(&[item, &[self.delimiter]].concat()))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.record.iter_mut().try_for_each(Record::flush)
    }

    /// Puts it in its place, where only one that `is_whole` replaces a file. Returns what to tell the user.
    pub fn close(mut self, is_whole: bool) -> io::Result<Option<String>> {
        let is_empty = self.record.is_none();
        self.begin()?;
        self.flush()?;
        let (Some(draft), Some(target)) = (self.draft, self.target) else { return Ok(None) };
        let moved =
            if is_whole { draft.persist(&target) } else { draft.persist_noclobber(&target) };
        let Err(refusal) = moved else { return Ok(None) };
        let mut rest = String::new();
        if !is_empty {
            rest = format!("; the failures are in {}", refusal.path.keep()?.display());
        }
        let target = target.display();
        match refusal.error.kind() {
            ErrorKind::AlreadyExists => {
                Ok(Some(format!("not all items were tried, so {target} is left as it was{rest}")))
            }
            _ => Err(io::Error::other(format!("{target}: {}{rest}", refusal.error))),
        }
    }

    fn begin(&mut self) -> io::Result<()> {
        if let (Some(target), None) = (&self.target, &self.record) {
            let (file, draft) = draft_for(target).map_err(|it| blame(target, &it))?.into_parts();
            (self.record, self.draft) = (Some(Record::new(target, file)), Some(draft));
        }
        Ok(())
    }
}

fn draft_for(target: &Path) -> io::Result<NamedTempFile> {
    let mut prefix = target.file_name().unwrap_or_default().to_owned();
    prefix.push(".partial-");
    let permissions =
        target.metadata().map_or(Permissions::from_mode(0o666), |it| it.permissions());
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(&prefix).permissions(permissions).tempfile_in(folder)
}
