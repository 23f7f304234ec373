//! What a binary tells the loader.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use elf::endian::AnyEndian;

#[derive(Default)]
pub struct Linkage {
    pub needed: Vec<OsString>,
    /// Searched before `LD_LIBRARY_PATH`, and for the libraries' own needs too.
    pub rpath: Vec<OsString>,
    /// Searched after it. With one, no `rpath` counts.
    pub runpath: Vec<OsString>,
    /// Set if it calls `dlopen`: the libraries that its strings name.
    pub opened: Option<Vec<OsString>>,
}

pub fn read(path: &Path) -> Option<Linkage> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    let entries = Vec::from_iter(file.dynamic().ok()??.iter());
    let mut section = |name| {
        let header = *file.section_header_by_name(name).ok()??;
        Some(file.section_data(&header).ok()?.0.to_vec())
    };
    let (names, mut linkage) = (section(".dynstr")?, Linkage::default());
    for entry in entries {
        let rest = usize::try_from(entry.d_val()).ok().and_then(|at| names.get(at..));
        let text = || rest.and_then(|it| strings(it).next()).unwrap_or_default();
        match entry.d_tag {
            DT_NEEDED => linkage.needed.push(text().into()),
            DT_RPATH => linkage.rpath.extend(folders(text())),
            DT_RUNPATH => linkage.runpath.extend(folders(text())),
            _ => {}
        }
    }
    if strings(&names).any(|name| name.as_bytes().ends_with(b"dlopen")) {
        let constants = section(".rodata").unwrap_or_default();
        let libraries = strings(&constants).filter(|it| is_library(it));
        linkage.opened = Some(libraries.map(OsString::from).collect());
    }
    Some(linkage)
}

fn strings(bytes: &[u8]) -> impl Iterator<Item = &OsStr> {
    bytes.split(|&byte| byte == 0).map(OsStr::from_bytes)
}

/// Those of a search path. An empty one is the working directory.
pub fn folders(path: &OsStr) -> impl Iterator<Item = OsString> {
    let folders = path.as_bytes().split(|&byte| byte == b':').filter(|_| !path.is_empty());
    folders.map(|it| OsStr::from_bytes(it).into())
}

pub fn is_library(name: &OsStr) -> bool {
    name.as_bytes().ends_with(b".so") || name.as_bytes().windows(4).any(|it| it == b".so.")
}

/// What follows `$ORIGIN` in a path that starts with it.
pub fn from_origin(path: &OsStr) -> Option<PathBuf> {
    let path = Path::new(path);
    Some(path.strip_prefix("$ORIGIN").or(path.strip_prefix("${ORIGIN}")).ok()?.into())
}
