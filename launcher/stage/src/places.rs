//! The directories in which a host may have room.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;

/// Directories for temporary files, and variables that name some, as a shell would write them.
/// Those in memory come last.
pub const SCRATCH: [&str; 8] = [
    "$TMPDIR",
    "$SLURM_TMPDIR",
    "$PBS_JOBFS",
    "/tmp",
    "/var/tmp",
    "$SCRATCH",
    "$XDG_RUNTIME_DIR",
    "/dev/shm",
];

fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Those of [`SCRATCH`] that are set here, each once.
pub fn scratch() -> Vec<PathBuf> {
    let mut places = Vec::new();
    for word in SCRATCH {
        let place = word.strip_prefix('$').map_or(Some(word.into()), setting).map(PathBuf::from);
        places.extend(place.filter(|it| it.is_absolute() && !places.contains(it)));
    }
    places
}

/// The cache that the user has chosen, or has by default.
fn own_cache() -> Option<PathBuf> {
    let usual = || Path::new(&setting("XDG_CACHE_HOME").unwrap_or(".cache".into())).join("sng");
    let cache = setting("SNG_CACHE").map_or_else(usual, PathBuf::from);
    let cache = Path::new(&setting("HOME").unwrap_or_default()).join(cache);
    cache.is_absolute().then_some(cache)
}

/// Where a cache may be, the best first.
pub fn caches() -> Vec<PathBuf> {
    let mut name = OsString::from("sng-cache-");
    name.push(setting("USER").unwrap_or_else(|| geteuid().to_string().into()));
    own_cache().into_iter().chain(scratch().into_iter().map(|it| it.join(&name))).collect()
}

/// Makes one of [`caches`]. Where all can write, only the user's own is safe to run programs from.
pub(crate) fn make_cache(root: &Path) -> io::Result<()> {
    let is_own = own_cache().is_some_and(|own| own == root);
    match DirBuilder::new().recursive(is_own).mode(0o700).create(root) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ if is_own => return Ok(()),
        _ => {}
    }
    let found = root.symlink_metadata()?;
    let is_private = found.is_dir() && found.uid() == geteuid().as_raw();
    if is_private { Ok(()) } else { Err(io::Error::other("it is not a directory of yours")) }
}

/// Fails if a directory plainly cannot take so many bytes. A quota shows only when it is reached.
pub fn check_room(directory: &Path, bytes: u64, runs_programs: bool) -> io::Result<()> {
    let found = statvfs(directory)?;
    if runs_programs && found.flags().contains(FsFlags::ST_NOEXEC) {
        return Err(io::Error::other("programs cannot be run there"));
    }
    let free = u128::from(found.blocks_available()) * u128::from(found.fragment_size());
    // Some file systems report no size at all.
    if found.blocks() > 0 && free < bytes.into() { Err(Errno::ENOSPC.into()) } else { Ok(()) }
}

/// A write past `ulimit -f` would end the process.
pub(crate) fn check_file_size(bytes: u64) -> io::Result<()> {
    if bytes > getrlimit(Resource::RLIMIT_FSIZE)?.0 { Err(Errno::EFBIG.into()) } else { Ok(()) }
}

/// Closes a file that was written. Only now does a network file system tell of a full quota.
pub(crate) fn close(file: std::fs::File) -> io::Result<()> {
    Ok(nix::unistd::close(file)?)
}

/// Whether the fault is with what was to be written, so that another place would do no better.
pub fn is_final(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::ConnectionAborted)
}

/// The first success, or else a [`ErrorKind::StorageFull`] that says what happened in each place.
pub fn try_each<T>(
    places: impl IntoIterator<Item = PathBuf>,
    mut attempt: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let mut tried = Vec::new();
    for place in places {
        match attempt(&place) {
            Err(error) if !is_final(&error) => tried.push(format!("{}: {error}", place.display())),
            result => return result,
        }
    }
    let text = format!("no directory will do ({})", tried.join("; "));
    Err(io::Error::new(ErrorKind::StorageFull, text))
}
