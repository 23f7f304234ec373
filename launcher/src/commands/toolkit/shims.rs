//! Links to `sng` that stand in for the compilers and for `make`, first on the `PATH` of a build.

use std::env;
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::{AccessFlags, access};

use super::files;
use crate::commands::classic::COMPILERS;

/// How a folder of shims is known, whichever `sng` made it.
const PREFIX: &str = "sng-shims-";

/// The compiler that this process stands in for, if it was started through a shim.
pub fn compiler_called() -> Option<&'static str> {
    let called = PathBuf::from(env::args_os().next().unwrap_or_default());
    COMPILERS.into_iter().find(|name| called.ends_with(name))
}

/// Makes sure of the shims in `kit`, and returns their folder.
pub fn create(kit: &Path) -> Result<PathBuf> {
    let sng = env::current_exe().context("cannot find the sng program")?;
    // Copies of `sng` in several places may share a kit.
    let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(&sng);
    let dir = kit.join(format!("{PREFIX}{id:016x}"));
    for name in COMPILERS.into_iter().chain(["make", "sng"]) {
        if !dir.join(name).read_link().is_ok_and(|target| target == sng) {
            files::link(&dir.join(name), &sng)?;
        }
    }
    Ok(dir)
}

/// A search path with no shims but those in `first`.
pub fn search_path(path: &OsStr, first: Option<&Path>) -> Result<OsString> {
    let dirs = first.map(Path::to_owned).into_iter().chain(real_dirs(path));
    env::join_paths(dirs).context("the cache's path has a colon; set XDG_CACHE_HOME")
}

/// The program that a shim of this name hides.
pub fn real(name: &str) -> Option<PathBuf> {
    let sng = env::current_exe().ok();
    let is_real = |it: &PathBuf| {
        it.is_file() && access(it, AccessFlags::X_OK).is_ok() && it.canonicalize().ok() != sng
    };
    real_dirs(&inherited_path()).map(|dir| Path::new(".").join(dir).join(name)).find(is_real)
}

/// `PATH`, or what the C library takes in its absence.
pub fn inherited_path() -> OsString {
    env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into())
}

fn real_dirs(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    let is_shims = |name: &OsStr| name.as_encoded_bytes().starts_with(PREFIX.as_bytes());
    env::split_paths(path).filter(move |dir| !dir.file_name().is_some_and(is_shims))
}
