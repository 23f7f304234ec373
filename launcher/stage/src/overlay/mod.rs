//! A private stand-in for a directory: bundles' files, and symbolic links to all else that is there.
//!
//! The overlay's own folder stands for `/`, so that `..` leads where it would have. When it is
//! cleared, what was written in it moves to where it would have been written.

mod outputs;

use std::collections::HashSet;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use nix::sys::utsname::uname;
use nix::unistd::geteuid;
use tempfile::TempDir;

use self::outputs::{Placed, Record, is_private};
use crate::bundle::Bundle;
use crate::limits::{ANCESTOR_ENTRIES, MIRRORED_ENTRIES};
use crate::paths::{OVERLAY_PREFIX, tidy};
use crate::places;

/// Locked while the overlay is in use. It says what was placed, in case its maker is killed.
const RECORD: &str = ".sng-stage-record";

/// An overlay. Dropping it clears it.
pub struct Overlay {
    top: PathBuf,
    directory: PathBuf,
    /// Gone once it has been cleared.
    record: Option<(Record, File)>,
    /// About the outputs of abandoned overlays that were cleared to make this one.
    warnings: Vec<String>,
}

impl Overlay {
    /// Makes one for `real`, and has `unpack` write each of `bundles` into its directory. It lies in
    /// `real` if that has room, so that outputs go to the disk that they are meant for.
    /// `in_place` are further bundles, which must be found in the real directory.
    pub fn new(
        real: &Path,
        bundles: &[&Bundle],
        in_place: &[&Bundle],
        mut unpack: impl FnMut(&Bundle, &Path) -> io::Result<()>,
    ) -> io::Result<Self> {
        let real = real.canonicalize()?;
        let within = real.strip_prefix("/").unwrap_or(&real);
        let rise = bundles.iter().chain(in_place).map(|it| it.rise()).max().unwrap_or(0);
        if rise > within.iter().count() {
            return Err(io::Error::other(format!(
                "{} has too few levels above it",
                real.display()
            )));
        }
        let size = bundles.iter().map(|it| it.size()).fold(0, u64::saturating_add);
        let home = std::env::home_dir().filter(|home| *home != real);
        let sites = [real.clone()].into_iter().chain(home).chain(places::scratch());
        let mut warnings = Vec::new();
        places::try_each(sites, |site| {
            clear_abandoned(site, &mut warnings);
            places::check_room(site, size, bundles.iter().any(|it| it.has_programs()))?;
            let top = tempfile::Builder::new()
                .prefix(&prefix())
                .permissions(private())
                .tempdir_in(site)?;
            let mut file = File::create_new(top.path().join(RECORD))?;
            let _ = file.try_lock();
            // That it is not empty shows that it has been locked.
            file.write_all(b"\n")?;
            let directory = top.path().join(within);
            bundles.iter().try_for_each(|bundle| unpack(bundle, &directory))?;
            let whole = bundles.iter().flat_map(|it| it.folders()).map(|it| tidy(&within.join(it)));
            let distant = within.ancestors().skip(rise + 1).collect();
            let mut mirror =
                Mirror { top: &top, whole: whole.collect(), distant, record: Record::new() };
            mirror.fill(Path::new(""))?;
            let record = mirror.record;
            let text = outputs::encode(&record)?;
            places::check_file_size(text.len() as u64 + 1)?;
            file.write_all(&text)?;
            let warnings = std::mem::take(&mut warnings);
            Ok(Self { top: top.keep(), directory, record: Some((record, file)), warnings })
        })
    }

    /// What stands for the real directory.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Moves the outputs out, and removes it. Returns what the user must know of them.
    pub fn clear(&mut self) -> Vec<String> {
        let own = self.record.take().map(|(record, lock)| clear(&self.top, &record, lock));
        self.warnings.drain(..).chain(own.into_iter().flatten()).collect()
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        self.clear();
    }
}

fn private() -> fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}

/// With the host's name, since a lock may not hold across hosts.
fn prefix() -> String {
    let host = uname().map(|it| it.nodename().to_string_lossy().replace('/', "_"));
    format!("{OVERLAY_PREFIX}{}+", host.unwrap_or_default())
}

fn clear(top: &Path, record: &Record, lock: File) -> Vec<String> {
    let (mut warnings, failure) = outputs::move_out(top, record);
    // On a network file system, a file that is open keeps its folder from being removed.
    drop(lock);
    match failure {
        Some(error) => warnings.push(format!("outputs stay in {}: {error}", top.display())),
        None => _ = fs::remove_dir_all(top),
    }
    warnings
}

/// Clears the overlays in `site` whose makers on this host were killed.
fn clear_abandoned(site: &Path, warnings: &mut Vec<String>) {
    let (prefix, found) = (prefix(), fs::read_dir(site).into_iter().flatten().flatten());
    for entry in found.take(MIRRORED_ENTRIES) {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == geteuid().as_raw());
        let mut text = Vec::new();
        if is_ours
            && let Ok(mut file) =
                File::options().read(true).append(true).open(entry.path().join(RECORD))
            && file.metadata().is_ok_and(|it| it.len() > 0)
            && file.try_lock().is_ok()
            && file.read_to_end(&mut text).is_ok()
        {
            match outputs::decode(&text) {
                Some(record) => warnings.extend(clear(&entry.path(), &record, file)),
                // It was never finished, so nothing has run in it.
                None => _ = fs::remove_dir_all(entry.path()),
            }
        }
    }
}

struct Mirror<'a> {
    top: &'a TempDir,
    /// The folders that have nothing but a bundle's files.
    whole: HashSet<PathBuf>,
    /// The ancestors that no bundle reaches.
    distant: HashSet<&'a Path>,
    record: Record,
}

impl Mirror<'_> {
    /// Adds the links of a folder and those below it, and records all that is there.
    fn fill(&mut self, folder: &Path) -> io::Result<()> {
        let ours = self.top.path().join(folder);
        for entry in Vec::from_iter(fs::read_dir(&ours)?) {
            let (entry, found) =
                entry.and_then(|it| Ok((folder.join(it.file_name()), it.metadata()?)))?;
            self.record.insert(entry.clone(), Placed::new(&found, false));
            if found.is_dir() {
                self.fill(&entry)?;
            }
        }
        if self.whole.contains(folder) {
            return Ok(());
        }
        let (real, is_distant) = (Path::new("/").join(folder), self.distant.contains(folder));
        let most = if is_distant { ANCESTOR_ENTRIES } else { MIRRORED_ENTRIES };
        let found = fs::read_dir(&real).into_iter().flatten().flatten().map(|it| it.file_name());
        let names = Vec::from_iter(found.filter(|name| !is_private(name)).take(most + 1));
        if names.len() > most {
            let text = format!("{} has over {most} entries to make links to", real.display());
            let error = io::Error::new(io::ErrorKind::InvalidData, text);
            return if is_distant { Ok(()) } else { Err(error) };
        }
        for name in names {
            let (path, link) = (folder.join(&name), ours.join(&name));
            if let Entry::Vacant(entry) = self.record.entry(path) {
                symlink(real.join(&name), &link)?;
                entry.insert(Placed::new(&link.symlink_metadata()?, true));
            }
        }
        Ok(())
    }
}
