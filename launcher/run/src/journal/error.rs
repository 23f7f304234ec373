//! Why a journal is refused.

use std::io;
use std::path::{Path, PathBuf};

/// Why a journal cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the journal {}: {fault}", directory.display())]
pub struct JournalError {
    pub(super) directory: PathBuf,
    pub(super) fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("another run is using it")]
    InUse,
    #[error("the directory holds other files; name an empty or a new one")]
    Foreign,
    #[error("it has format {found}, and this release reads format {own}")]
    Newer { found: u64, own: u64 },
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
