//! A journal's directory: its lock, and its file `run`.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::Fault;
use super::identity::Identity;
use super::note::Note;
use crate::limits::RUN_FILE_BYTES;

pub const FORMAT: u64 = 1;

pub const OUTPUT: &str = "output";
pub const INPUT: &str = "input";
const LOCK: &str = "lock";
const RUN: &str = "run";
const NEXT_RUN: &str = "run.new";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No module has started, so any job may have it.
    New,
    Begun(Identity),
    Finished(Identity, Note),
}

impl Stage {
    pub fn identity(&self) -> Option<&Identity> {
        match self {
            Self::New => None,
            Self::Begun(identity) | Self::Finished(identity, _) => Some(identity),
        }
    }
}

/// What `run` holds.
#[derive(Serialize, Deserialize)]
struct Stored<S> {
    format: u64,
    stage: S,
}

pub struct Directory {
    pub path: PathBuf,
    pub stage: Stage,
    _lock: File,
}

impl Directory {
    pub(super) fn open(path: &Path) -> Result<Self, Fault> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name()));
        let names = names.collect::<io::Result<Vec<_>>>()?;
        let has = |name: &str| names.iter().any(|it| it == name);
        // The lock comes first, and a run may have been killed before it wrote more.
        let is_ours =
            has(LOCK) && (has(RUN) || names.iter().all(|it| it == LOCK || it == NEXT_RUN));
        if !is_ours && !names.is_empty() && read_stage(path).ok().flatten().is_none() {
            return Err(Fault::Foreign);
        }
        let lock = open_private(&path.join(LOCK))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Fault::InUse,
            TryLockError::Error(error) => {
                io::Error::other(format!("its file system has no locks: {error}")).into()
            }
        })?;
        let mut directory = Self { path: path.into(), stage: Stage::New, _lock: lock };
        match read_stage(path)? {
            Some(stage) => directory.stage = stage,
            None => {
                fs::set_permissions(path, Permissions::from_mode(0o700))?;
                directory.advance(Stage::New)?;
                // Its own name must last too. The parent need not be readable, though.
                let _ = File::open(path.join("..")).and_then(|parent| parent.sync_all());
            }
        }
        if let Stage::Finished(..) = directory.stage {
            directory.remove_bulk();
        }
        Ok(directory)
    }

    pub fn file(&self, name: &str) -> io::Result<File> {
        open_private(&self.path.join(name))
    }

    /// Also makes the names of the other files durable.
    pub fn advance(&mut self, stage: Stage) -> io::Result<()> {
        let mut text = serde_json::to_vec_pretty(&Stored { format: FORMAT, stage: &stage })?;
        text.push(b'\n');
        let mut file = self.file(NEXT_RUN)?;
        file.set_len(0)?;
        file.write_all(&text)?;
        file.sync_all()?;
        fs::rename(self.path.join(NEXT_RUN), self.path.join(RUN))?;
        self.stage = stage;
        File::open(&self.path)?.sync_all()
    }

    /// What stays takes room, and does no other harm.
    pub fn remove_bulk(&self) {
        let is_bulk = |name: &OsStr| {
            let fixed = [INPUT, "state", "state.new", "state.lock", "floor"];
            name.to_str().is_some_and(|name| fixed.contains(&name) || name.starts_with("calls-"))
        };
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        entries.filter(|it| is_bulk(&it.file_name())).for_each(|it| _ = fs::remove_file(it.path()));
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn read_stage(directory: &Path) -> Result<Option<Stage>, Fault> {
    let mut text = Vec::new();
    match File::open(directory.join(RUN)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?.take(RUN_FILE_BYTES).read_to_end(&mut text)?,
    };
    let stored: serde_json::Value =
        serde_json::from_slice(&text).map_err(|_| Fault::Damaged(RUN))?;
    if let Some(newer) = stored["format"].as_u64().filter(|&format| format > FORMAT) {
        return Err(Fault::Newer { found: newer, own: FORMAT });
    }
    Ok(Some(Stored::deserialize(stored).map_err(|_| Fault::Damaged(RUN))?.stage))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_free_journal_of_a_known_format_opens() {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join("journal");
        let first = Directory::open(&path).unwrap();
        assert!(matches!(Directory::open(&path), Err(Fault::InUse)));
        assert!(matches!(Directory::open(parent.path()), Err(Fault::Foreign)));
        drop(first);
        let reopen = |run: &str| {
            fs::write(path.join(RUN), run).unwrap();
            Directory::open(&path)
        };
        assert!(reopen(r#"{"format": 1, "stage": "new"}"#).is_ok());
        assert!(matches!(reopen(r#"{"format": 2}"#), Err(Fault::Newer { found: 2, .. })));
        assert!(matches!(reopen(r#"{"format": 1, "sta"#), Err(Fault::Damaged(RUN))));
    }
}
