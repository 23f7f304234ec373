//! Files, folders and links that travel together, and one digest for them all.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use blake3::Hasher;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use crate::contents::{Contents, Source};
use crate::limits::READ_BYTES;
use crate::paths::{blame, folder_of, is_overlay, rise};
use crate::{digest, places};

/// A description of files, by their paths from some directory. Their bytes travel apart from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    entries: Vec<(OsString, Kind)>,
    /// Covers the paths, the modes and the bytes, but no time.
    pub digest: String,
    /// Covers the files' [`Stamp`]s, so it is the same only on the same disk.
    stamp: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Kind {
    File {
        size: u64,
        mode: u32,
        modified: Duration,
    },
    /// All of its entries are in the bundle.
    Folder {
        mode: u32,
        entries: usize,
    },
    Link(OsString),
}

/// What is to be packed at a path.
pub(crate) enum Item {
    File,
    Folder { mode: u32, entries: usize },
    Link(PathBuf),
}

/// What a look at a directory shows, without reading its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// It has the very files that were packed.
    Same,
    /// Only their bytes could differ.
    Alike,
    /// Something differs.
    Unlike,
}

/// What differs once a file has been replaced or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    /// This also moves when the file is only linked or renamed.
    changed: (i64, i64),
}

/// A bundle with its bytes.
#[derive(Debug)]
pub struct Parcel {
    /// What they are.
    pub bundle: Bundle,
    /// The files' bytes, in the bundle's order.
    pub contents: Contents,
}

impl Stamp {
    /// That of the file at a path, if there is one.
    pub fn of(path: &Path) -> Option<Self> {
        look_at(path).ok().map(|found| Self::new(&found))
    }

    fn new(found: &Metadata) -> Self {
        Self {
            inode: found.ino(),
            size: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
            changed: (found.ctime(), found.ctime_nsec()),
        }
    }

    /// What linking or renaming the file leaves as it is.
    pub fn of_contents(self) -> impl PartialEq {
        (self.inode, self.size, self.modified)
    }

    fn hash(self, hasher: &mut Hasher) {
        let Self { inode, size, modified, changed } = self;
        let times = [modified.0, modified.1, changed.0, changed.1].map(i64::cast_unsigned);
        [inode, size].iter().chain(&times).for_each(|it| _ = hasher.update(&it.to_le_bytes()));
    }
}

/// A pipe in a file's place must not make it wait.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)
}

/// Opening it has a network file system look again.
fn look_at(path: &Path) -> io::Result<Metadata> {
    open(path).and_then(|it| it.metadata()).or_else(|_| path.metadata())
}

impl Parcel {
    /// The first `held` files stay open, so that replacing them changes nothing that is sent.
    pub(crate) fn pack(
        directory: &Path,
        held: usize,
        items: impl IntoIterator<Item = (PathBuf, Item)>,
    ) -> io::Result<Self> {
        let (mut entries, mut sources, mut stamps) = (Vec::new(), Vec::new(), Hasher::new());
        let mut digester = Digester::new();
        for (relative, item) in items {
            let (path, relative) = (directory.join(&relative), relative.into_os_string());
            let (kind, file) = match item {
                Item::Folder { mode, entries } => (Kind::Folder { mode, entries }, None),
                Item::Link(target) => (Kind::Link(target.into()), None),
                Item::File => {
                    let file = open(&path).map_err(blame(&path))?;
                    let found = file.metadata()?;
                    Stamp::new(&found).hash(&mut stamps);
                    let modified = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
                    let (size, mode) = (found.len(), found.mode() & 0o777);
                    (Kind::File { size, mode, modified }, Some(file))
                }
            };
            digester.describe(&relative, &kind);
            if let (Some(mut file), &Kind::File { size, .. }) = (file, &kind) {
                digester.copy(&mut file, size, &mut io::sink()).map_err(blame(&path))?;
                let file = (sources.len() < held).then_some(file);
                sources.push(Source { path, file, size });
            }
            entries.push((relative, kind));
        }
        let (digest, stamp) = (digest::finish(&digester.hasher), digest::finish(&stamps));
        Ok(Self { bundle: Bundle { entries, digest, stamp }, contents: Contents::new(sources) })
    }
}

impl Bundle {
    /// The path, the size and the mode of each regular file.
    pub fn files(&self) -> impl Iterator<Item = (&Path, u64, u32)> {
        self.entries.iter().filter_map(|(path, kind)| match *kind {
            Kind::File { size, mode, .. } => Some((Path::new(path), size, mode)),
            _ => None,
        })
    }

    /// The folders that it has all of.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        let folders = self.entries.iter().filter(|it| matches!(it.1, Kind::Folder { .. }));
        folders.map(|it| Path::new(&it.0))
    }

    /// Its first path, which stands for it in messages.
    pub fn name(&self) -> &Path {
        let first = self.entries.first().filter(|it| !it.0.is_empty());
        first.map_or(Path::new("."), |it| Path::new(&it.0))
    }

    /// The bytes in its files.
    pub fn size(&self) -> u64 {
        self.files().fold(0, |sum, file| sum.saturating_add(file.1))
    }

    /// Whether any of its files is executable.
    pub fn has_programs(&self) -> bool {
        self.files().any(|file| file.2 & 0o100 != 0)
    }

    /// How many levels above its directory it reaches.
    pub(crate) fn rise(&self) -> usize {
        self.entries.iter().map(|it| rise(it.0.as_ref())).max().unwrap_or(0)
    }

    /// How what is in `directory` compares with it.
    pub fn likeness(&self, directory: &Path) -> Likeness {
        let (mut stamps, mut can_run) = (Hasher::new(), true);
        for (path, kind) in &self.entries {
            let path = directory.join(path);
            let is_alike = match *kind {
                Kind::File { size, mode, .. } => look_at(&path).is_ok_and(|found| {
                    Stamp::new(&found).hash(&mut stamps);
                    can_run &= mode & 0o100 == 0 || access(&path, AccessFlags::X_OK).is_ok();
                    found.is_file() && found.len() == size
                }),
                Kind::Folder { entries, .. } => fs::read_dir(&path).is_ok_and(|found| {
                    let own = found.flatten().filter(|it| !is_overlay(&it.file_name()));
                    own.take(entries.saturating_add(1)).count() == entries
                }),
                Kind::Link(ref target) => path.read_link().is_ok_and(|found| found == *target),
            };
            if !is_alike {
                return Likeness::Unlike;
            }
        }
        match (digest::finish(&stamps) == self.stamp, can_run) {
            (true, _) => Likeness::Same,
            (false, true) => Likeness::Alike,
            (false, false) => Likeness::Unlike,
        }
    }

    /// Whether `directory` has it. Files are read only if a look leaves that open.
    pub fn is_in(&self, directory: &Path) -> bool {
        let source = |(path, size, _)| Source { path: directory.join(path), file: None, size };
        match self.likeness(directory) {
            Likeness::Alike => {
                self.matches(Contents::new(Vec::from_iter(self.files().map(source))))
            }
            likeness => likeness == Likeness::Same,
        }
    }

    /// A copy of its bytes that no later write can change.
    pub fn freeze(&self, contents: &Contents) -> io::Result<Contents> {
        Some(contents.freeze()?).filter(|copy| self.matches(copy.again())).ok_or_else(changed)
    }

    /// Whether these are its bytes.
    pub fn matches(&self, mut contents: impl Read) -> bool {
        let mut digester = Digester::new();
        let is_whole = self.entries.iter().all(|(path, kind)| {
            digester.describe(path, kind);
            let Kind::File { size, .. } = *kind else { return true };
            digester.copy(&mut contents, size, &mut io::sink()).is_ok()
        });
        is_whole && digest::finish(&digester.hasher) == self.digest
    }

    /// Writes it out. `directory` must be ours alone, as far up as the bundle reaches.
    pub fn unpack(&self, directory: &Path, mut contents: impl Read) -> io::Result<()> {
        let mut digester = Digester::new();
        fs::create_dir_all(directory)?;
        for (path, kind) in &self.entries {
            digester.describe(path, kind);
            let path = directory.join(path);
            if let Kind::Folder { mode, .. } = kind {
                fs::create_dir_all(&path)?;
                // We must be able to fill it, and to remove it.
                fs::set_permissions(&path, Permissions::from_mode(mode | 0o700))?;
                continue;
            }
            fs::create_dir_all(folder_of(&path))?;
            // Another path may have led to the same file.
            let _ = fs::remove_file(&path);
            if let Kind::Link(target) = kind {
                symlink(target, &path)?;
            } else if let Kind::File { size, mode, modified } = *kind {
                places::check_file_size(size)?;
                let mut file = File::create_new(&path)?;
                digester.copy(&mut contents, size, &mut file)?;
                file.set_permissions(Permissions::from_mode(mode | 0o400))?;
                file.set_modified(UNIX_EPOCH.checked_add(modified).unwrap_or(UNIX_EPOCH))?;
                places::close(file)?;
            }
        }
        if digest::finish(&digester.hasher) == self.digest { Ok(()) } else { Err(changed()) }
    }
}

pub(crate) fn changed() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it has changed since the run began")
}

struct Digester {
    hasher: Hasher,
    buffer: Vec<u8>,
}

impl Digester {
    fn new() -> Self {
        Self { hasher: Hasher::new(), buffer: vec![0; READ_BYTES] }
    }

    fn describe(&mut self, path: &OsStr, kind: &Kind) {
        let kind = match kind {
            Kind::File { size, mode, .. } => format!("file {size} {mode}").into_bytes(),
            Kind::Folder { mode, .. } => format!("folder {mode}").into_bytes(),
            Kind::Link(target) => [b"link ", target.as_encoded_bytes()].concat(),
        };
        self.hasher.update(path.as_encoded_bytes()).update(b"\0").update(&kind).update(b"\0");
    }

    fn copy(&mut self, from: &mut impl Read, size: u64, to: &mut impl Write) -> io::Result<()> {
        let mut from = from.take(size);
        while from.limit() > 0 {
            let length = match from.read(&mut self.buffer) {
                Ok(0) => return Err(changed()),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                result => result?,
            };
            self.hasher.update(&self.buffer[..length]);
            to.write_all(&self.buffer[..length])?;
        }
        Ok(())
    }
}
