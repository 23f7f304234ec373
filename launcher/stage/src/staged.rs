//! What `--stage` names.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::bundle::{Item, Parcel};
use crate::limits::{STAGED_FILES, STAGED_NAME_BYTES, STAGED_PATHS};
use crate::paths::{blame, folder_of, is_overlay, rise, tidy};

/// The paths at which modules will find what the user has named from `directory`, without those
/// that lie in another.
pub fn staged_paths(directory: &Path, named: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in named {
        paths.push(relative(directory, path).map_err(refusal(path))?);
    }
    paths.sort();
    let lies_in = |path: &Path, other: &Path| path.starts_with(other) && rise(path) == rise(other);
    let mut outermost = Vec::<PathBuf>::new();
    for path in paths {
        if !outermost.iter().any(|other| lies_in(&path, other)) {
            outermost.push(path);
        }
        if outermost.len() > STAGED_PATHS {
            let text = format!("a run can stage {STAGED_PATHS} paths; stage their folder instead");
            return Err(io::Error::other(text));
        }
    }
    Ok(outermost)
}

fn refusal(path: &Path) -> impl Fn(io::Error) -> io::Error {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    move |error| io::Error::other(format!("cannot stage {}: {error}", path.display()))
}

fn relative(directory: &Path, path: &Path) -> io::Result<PathBuf> {
    let real = directory.join(path).canonicalize()?;
    let mut relative = tidy(path);
    if path.is_absolute() {
        // The shell's name for this directory may lead through a link.
        let here = directory.canonicalize()?;
        let start = path.ancestors().find(|it| it.canonicalize().is_ok_and(|it| it == here));
        let inside = start.and_then(|start| path.strip_prefix(start).ok());
        relative = tidy(inside.ok_or_else(|| {
            io::Error::other(
                "modules find it by its path from the current directory, and it lies outside. \
                 Give that path, or make a link to it here with `ln -s` and stage the link",
            )
        })?);
    }
    if directory.join(&relative).canonicalize().ok() != Some(real) {
        return Err(io::Error::other("its `..` follows a symbolic link; write it without"));
    }
    Ok(relative)
}

/// Reads each of [`staged_paths`].
pub fn pack_staged(directory: &Path, paths: &[PathBuf]) -> io::Result<Vec<Parcel>> {
    let (items, entered) = Default::default();
    let mut walk = Walk { directory, items, entered, count: 0, name_bytes: 0 };
    let mut listings = Vec::new();
    for path in paths {
        walk.follow(path, path).map_err(refusal(path))?;
        listings.push((path, std::mem::take(&mut walk.items)));
    }
    let pack =
        |(path, items): (&PathBuf, _)| Parcel::pack(directory, 0, items).map_err(refusal(path));
    listings.into_iter().map(pack).collect()
}

struct Walk<'a> {
    directory: &'a Path,
    items: Vec<(PathBuf, Item)>,
    /// The device and inode of each folder that the walk is in.
    entered: Vec<(u64, u64)>,
    count: usize,
    name_bytes: usize,
}

impl Walk<'_> {
    fn add(&mut self, path: &Path, item: Item) -> io::Result<()> {
        let target = if let Item::Link(target) = &item { target.as_os_str().len() } else { 0 };
        self.count += 1;
        self.name_bytes += path.as_os_str().len() + target;
        if self.count > STAGED_FILES || self.name_bytes > STAGED_NAME_BYTES {
            return Err(io::Error::other(format!(
                "a run can stage {STAGED_FILES} files and folders, with {} MiB of names; \
                 stage an archive of them instead",
                STAGED_NAME_BYTES >> 20
            )));
        }
        self.items.push((path.into(), item));
        Ok(())
    }

    /// Adds what `path` leads to. `top` is the folder that was named, or last reached by a link.
    fn follow(&mut self, path: &Path, top: &Path) -> io::Result<()> {
        let (full, fault) = (self.directory.join(path), |text| blame(path)(io::Error::other(text)));
        let found = full.metadata().map_err(blame(path))?;
        if found.is_file() {
            return self.add(path, Item::File);
        } else if !found.is_dir() {
            return Err(fault("it is neither a file nor a folder"));
        } else if self.entered.contains(&(found.dev(), found.ino())) {
            return Err(fault("symbolic links lead there in a circle"));
        }
        let mut names = Vec::new();
        for entry in fs::read_dir(&full).map_err(blame(path))?.take(2 * STAGED_FILES) {
            names.extend(Some(entry?.file_name()).filter(|name| !is_overlay(name)));
        }
        names.sort();
        self.add(path, Item::Folder { mode: found.mode() & 0o777, entries: names.len() })?;
        self.entered.push((found.dev(), found.ino()));
        for path in names.into_iter().map(|name| path.join(name)) {
            match self.directory.join(&path).read_link() {
                Ok(target) if self.stays_a_link(&path, &target, top) => {
                    self.add(&path, Item::Link(target))?;
                }
                Ok(_) => self.follow(&path, &path)?,
                Err(_) => self.follow(&path, top)?,
            }
        }
        self.entered.pop();
        Ok(())
    }

    /// Whether a link leads to the same in a copy of `top`, or else to nothing.
    fn stays_a_link(&self, link: &Path, target: &Path, top: &Path) -> bool {
        let real = |path: &Path| self.directory.join(path).canonicalize();
        let Ok(within) = folder_of(link).strip_prefix(top) else { return false };
        let within = tidy(&within.join(target));
        match real(link) {
            Ok(found) if within.is_relative() && rise(&within) == 0 => {
                real(&top.join(within)).is_ok_and(|it| it == found)
            }
            Ok(_) => false,
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }
}
