//! Copies of the old files that a build may replace. A link that fails removes its output, and
//! the source may be long gone.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::commands::toolkit::files;

pub const FOLDER: &str = ".sng-old";

/// Makes sure that the folder in `directory` has a copy of each. It overwrites no earlier one.
pub fn keep(directory: &Path, names: &[PathBuf]) -> Result<()> {
    for name in names {
        let path = directory.join(name);
        let contents =
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let first = directory.join(FOLDER).join(path.file_name().unwrap_or_default());
        let (mut copy, mut number) = (first.clone(), 0);
        while fs::read(&copy).is_ok_and(|kept| kept != contents) {
            number += 1;
            copy = first.with_added_extension(number.to_string());
        }
        if !copy.exists() {
            files::replace(&copy, &contents, 0o777)?;
        }
    }
    Ok(())
}
