//! A program with what it loads, and how a copy of it is run.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::bundle::{Bundle, Item, Parcel};
use crate::companions::{Companions, Fixed};
use crate::contents::Contents;
use crate::digest::are_equal;
use crate::limits::HELD_FILES;
use crate::paths::{blame, folder_of};

/// A program on the launcher's host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Original {
    /// Where it is there.
    pub path: OsString,
    /// Where it is once links are followed. The bundle's paths start there.
    folder: OsString,
    /// The program first, and then its companions.
    pub bundle: Bundle,
    fixed: Vec<Fixed>,
    /// Whether its companions are left out, for being past the limits.
    pub is_partial: bool,
    /// The code that it loads from the working directory, if that is only checked, and the command
    /// that makes an overlay unsafe for it.
    unsent: Option<(Bundle, String)>,
}

/// A program that is ready to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runnable {
    /// What to execute.
    pub file: PathBuf,
    /// Where the loader must look before it looks anywhere else.
    libraries: Vec<PathBuf>,
}

const NAMES_SHOWN: usize = 8;
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

fn library_path(environment: &[(OsString, OsString)]) -> &OsStr {
    environment.iter().rfind(|it| it.0 == LIBRARY_PATH).map_or(OsStr::new(""), |it| &it.1)
}

impl Runnable {
    /// The variable that it needs on top of `environment`, if any.
    pub fn variable(&self, environment: &[(OsString, OsString)]) -> Option<(OsString, OsString)> {
        let usual = Some(library_path(environment)).filter(|it| !it.is_empty());
        let folders = Vec::from_iter(self.libraries.iter().map(|it| it.as_os_str()).chain(usual));
        (!self.libraries.is_empty()).then(|| (LIBRARY_PATH.into(), folders.join(OsStr::new(":"))))
    }
}

impl Original {
    /// Reads a program that starts in `directory`, with `environment`. The parcel has the code
    /// that the program loads by a path from that directory, if any is to be sent.
    pub fn pack(
        path: &Path,
        directory: &Path,
        environment: &[(OsString, OsString)],
    ) -> io::Result<(Self, Contents, Option<Parcel>)> {
        let real = path.canonicalize().map_err(blame(path))?;
        let found = Companions::find(&real, directory, library_path(environment));
        let is_partial = found.is_none();
        let Companions { beside, fixed, in_directory, file_command } = found.unwrap_or_default();
        let pack = |directory, files: Vec<_>| {
            Parcel::pack(directory, HELD_FILES, files.into_iter().map(|path| (path, Item::File)))
        };
        let files = real.file_name().map(PathBuf::from).into_iter().chain(beside);
        let folder = folder_of(&real);
        let Parcel { bundle, contents } = pack(folder, files.collect())?;
        let staged = (!in_directory.is_empty()).then(|| pack(directory, in_directory));
        let (staged, unsent) = match (staged.transpose()?, file_command) {
            (Some(parcel), Some(command)) => (None, Some((parcel.bundle, command.into()))),
            (staged, _) => (staged, None),
        };
        let (path, folder) = (path.into(), folder.into());
        Ok((Self { path, folder, bundle, fixed, is_partial, unsent }, contents, staged))
    }

    /// Refuses a working directory that lacks code of the program's that is not sent.
    pub fn check_directory(&self, directory: &Path) -> Result<(), String> {
        let Some((code, command)) = self.unsent.as_ref().filter(|it| !it.0.is_in(directory)) else {
            return Ok(());
        };
        let names = Vec::from_iter(code.files().take(NAMES_SHOWN).map(|it| it.0.to_string_lossy()));
        Err(format!(
            "the code that {} runs from the working directory ({}) is missing or differs. It is \
             not sent unasked, since the script uses {command}, which would act on links to the \
             host's files; copy it to the host, or name it with --stage",
            self.bundle.name().display(),
            names.join(", ")
        ))
    }

    /// The directory from which the bundle's paths start, for the program at `path` of this host.
    pub fn folder_here(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        real.ends_with(self.bundle.name()).then(|| folder_of(&real).into())
    }

    /// The last names of its folder: as many as a copy needs around it.
    pub fn nesting(&self) -> PathBuf {
        let names = Path::new(&self.folder).iter().filter(|name| *name != "/");
        let names = Vec::from_iter(
            names.rev().chain(std::iter::repeat(OsStr::new("_"))).take(self.bundle.rise()),
        );
        names.into_iter().rev().collect()
    }

    /// How to run the copy whose bundle lies in `directory`.
    pub fn copy_in(&self, directory: &Path) -> io::Result<Runnable> {
        let mut file = directory.join(self.bundle.name());
        // A program may go by the name of the link that started it.
        let called = directory.join(Path::new(&self.path).file_name().unwrap_or_default());
        let _ = symlink(self.bundle.name(), &called);
        if called.read_link().is_ok_and(|target| target == self.bundle.name()) {
            file = called;
        }
        let mut libraries = Vec::new();
        for Fixed { path, can_be_overridden } in &self.fixed {
            let (own, copy) = (Path::new(&self.folder).join(path), directory.join(path));
            if are_equal(&own, &copy) {
                continue;
            } else if !can_be_overridden && own.exists() {
                return Err(io::Error::other(format!(
                    "its RPATH leads to {}, which is another version than the run's; \
                     link it with -Wl,--enable-new-dtags, or with a path from $ORIGIN",
                    own.display()
                )));
            }
            let folder = folder_of(&copy).to_owned();
            libraries.extend((!libraries.contains(&folder)).then_some(folder));
        }
        Ok(Runnable { file, libraries })
    }
}
