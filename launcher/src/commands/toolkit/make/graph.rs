//! Which files are made from which.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::database::Entry;

pub struct Graph<'a> {
    by_name: HashMap<&'a Path, &'a Entry>,
    by_prerequisite: HashMap<&'a Path, Vec<&'a Entry>>,
}

impl<'a> Graph<'a> {
    pub fn new(entries: &'a [Entry]) -> Self {
        let mut by_prerequisite: HashMap<_, Vec<_>> = HashMap::new();
        for entry in entries {
            for name in &entry.prerequisites {
                by_prerequisite.entry(name.as_path()).or_default().push(entry);
            }
        }
        let by_name = entries.iter().map(|it| (it.name.as_path(), it)).collect();
        Self { by_name, by_prerequisite }
    }

    pub fn entry(&self, name: &Path) -> Option<&'a Entry> {
        self.by_name.get(name).copied()
    }

    /// The files without a recipe that this one is made from, at any distance.
    pub fn sources(&self, name: &Path) -> BTreeSet<PathBuf> {
        let recipe = |name: &Path| self.entry(name).filter(|it| it.has_recipe);
        let mut found = reach([name.into()], |name| {
            recipe(name).map(|it| it.prerequisites.clone()).unwrap_or_default()
        });
        found.retain(|it| it != name && recipe(it).is_none());
        found
    }

    /// The files that may be written when those are made again.
    pub fn dependents(&self, names: impl IntoIterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
        let mut written = BTreeSet::new();
        reach(names, |name| {
            // A list of prerequisites does not show which spaces are inside a name.
            let last_word = bytes(name).rsplit(|&byte| byte == b' ').next().unwrap_or_default();
            let users = self.by_prerequisite.get(path(last_word)).into_iter().flatten();
            let siblings = self.entry(name).into_iter().flat_map(|it| &it.also_makes);
            let mut next: Vec<_> = users.map(|it| &it.name).chain(siblings).cloned().collect();
            next.extend(archive_of(name).map(PathBuf::from));
            written.extend(next.iter().cloned());
            next
        });
        written
    }
}

fn reach(
    start: impl IntoIterator<Item = PathBuf>,
    mut next: impl FnMut(&Path) -> Vec<PathBuf>,
) -> BTreeSet<PathBuf> {
    let (mut pending, mut seen) = (Vec::from_iter(start), BTreeSet::new());
    while let Some(name) = pending.pop() {
        if seen.insert(name.clone()) {
            pending.extend(next(&name));
        }
    }
    seen
}

/// The `lib.a` of `lib.a(member.o)`.
fn archive_of(name: &Path) -> Option<&Path> {
    bytes(name).strip_suffix(b")")?.split(|&byte| byte == b'(').next().map(path)
}

fn bytes(name: &Path) -> &[u8] {
    name.as_os_str().as_bytes()
}

fn path(name: &[u8]) -> &Path {
    OsStr::from_bytes(name).as_ref()
}
