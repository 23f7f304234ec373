//! The files that `sng` carries inside itself, named as in an `SNG_PATH` tree.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::bufread::DeflateDecoder;

pub struct Packed {
    pub name: &'static str,
    deflated: &'static [u8],
}

impl Packed {
    pub fn contents(&self) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        DeflateDecoder::new(self.deflated).read_to_end(&mut contents)?;
        Ok(contents)
    }
}

/// What a compiler needs: `include/` and `obj/libsng.a`.
static KIT: &[Packed] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// `lib/libsng.so`, and the examples in `apps/`.
pub static EXTRAS: &[Packed] = include!(concat!(env!("OUT_DIR"), "/extras.rs"));

/// Whether the kit has a file of the same last name.
pub fn is_in_kit(path: &Path) -> bool {
    KIT.iter().any(|file| Path::new(file.name).file_name() == path.file_name())
}

/// Makes sure that `dir` holds the kit.
pub fn unpack_kit(dir: &Path) -> Result<()> {
    for file in KIT {
        let (path, contents) = (dir.join(file.name), file.contents()?);
        if !fs::read(&path).is_ok_and(|found| found == contents) {
            replace(&path, &contents, 0o666)?;
        }
    }
    Ok(())
}

/// The kit in the user's cache, if there can be one. Its path lasts, as dependency files need.
pub fn cached_kit() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|dir| dir.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    let dir = cache.join(concat!("synergy/kit-", env!("SNG_KIT_HASH")));
    unpack_kit(&dir).ok().map(|()| dir)
}

/// Writes a file in one step, so that nobody reads half of it and a running program survives.
pub fn replace(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || -> io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        fs::create_dir_all(dir)?;
        let permissions = Permissions::from_mode(mode);
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(dir)?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a symbolic link, in one step too.
pub fn link(path: &Path, target: &Path) -> Result<()> {
    let write = || -> io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        fs::create_dir_all(dir)?;
        tempfile::Builder::new().make_in(dir, |draft| symlink(target, draft))?.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
