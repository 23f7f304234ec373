//! What lies beside a program and is loaded by it. Nothing is run to find that out.

mod elf;
mod python;
mod search;
mod shell;
mod source;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub use self::search::Fixed;
use self::search::Search;
use self::source::Need;
use crate::paths::folder_of;

#[derive(Debug, Default)]
pub struct Companions {
    /// Paths from the program's folder.
    pub beside: Vec<PathBuf>,
    /// Those of them that the loader finds by a path that does not move with the program.
    pub fixed: Vec<Fixed>,
    /// Paths from the working directory.
    pub in_directory: Vec<PathBuf>,
    /// A command of some script's that would take an overlay's links for the files.
    pub file_command: Option<&'static str>,
}

impl Companions {
    /// `program` has no link in its path. `None` means that they are past the limits.
    pub fn find(program: &Path, directory: &Path, library_path: &OsStr) -> Option<Self> {
        let name = Path::new(program.file_name()?);
        let attempt = |guesses| {
            let search = |base| Search::new(base, directory, library_path, guesses);
            let mut own = search(folder_of(program));
            own.start_at(name)?;
            let mut working = search(directory);
            let mut needs: Vec<Need> = std::mem::take(&mut own.of_directory);
            while !needs.is_empty() {
                working.meet(needs)?;
                needs = std::mem::take(&mut working.of_directory);
            }
            own.files.remove(name);
            let [beside, in_directory] = [own.files, working.files].map(Vec::from_iter);
            let file_command = own.file_command.or(working.file_command);
            Some(Self { beside, fixed: own.fixed, in_directory, file_command })
        };
        attempt(true).or_else(|| attempt(false))
    }
}
