//! The home's files: nameless ones under `--ft`, and those of a directory under `--journal`.
//!
//! Appending only fills the kernel's cache, so the loop does that itself. A thread waits for the disk.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::statvfs::statvfs;
use tsh_node::disk::{Disk, Saving, Volume};

/// How long the home of a run that was killed may take to go.
const LOCK_TIME: Duration = Duration::from_secs(10);

/// It hands its record back, to be dropped on the daemon's thread.
type Saver = JoinHandle<(io::Result<()>, Saving)>;

pub(crate) struct Files {
    directory: PathBuf,
    /// Present if the files have names.
    lock: Option<File>,
    calls: HashMap<u64, (Arc<File>, u64)>,
    /// What nameless files may still take: at first, half of the room that their disk has.
    allowance: u64,
    saving: Option<io::Result<Saver>>,
}

fn path(directory: &Path, volume: Volume) -> PathBuf {
    directory.join(match volume {
        Volume::State => "state".into(),
        Volume::Floor => "floor".into(),
        Volume::Calls(number) => format!("calls-{number}"),
    })
}

fn options() -> fs::OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

fn lock(directory: &Path) -> io::Result<File> {
    let (file, start) = (options().open(directory.join("state.lock"))?, Instant::now());
    // Where the file system has no locks, the launcher's check must do.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if start.elapsed() > LOCK_TIME {
            return Err(io::Error::other("another run is using it"));
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(file)
}

impl Files {
    pub(crate) fn open(journal: Option<&OsStr>) -> io::Result<Self> {
        // A write past `ulimit -f` then fails like any other.
        SigSet::from(Signal::SIGXFSZ).thread_block()?;
        // Not /tmp, which is often memory.
        let temporary = std::env::var_os("TMPDIR").filter(|it| !it.is_empty());
        let directory: PathBuf =
            journal.or(temporary.as_deref()).unwrap_or("/var/tmp".as_ref()).into();
        let room =
            statvfs(&directory).map(|it| it.blocks_available().saturating_mul(it.fragment_size()));
        let allowance =
            if journal.is_some() { u64::MAX } else { room.map_or(u64::MAX, |it| it / 2) };
        let mut files =
            Self { directory, lock: None, calls: HashMap::new(), allowance, saving: None };
        files.lock =
            journal.map(|_| lock(&files.directory)).transpose().map_err(files.failure("lock"))?;
        Ok(files)
    }

    fn failure(&self, verb: &str) -> impl Fn(io::Error) -> io::Error {
        let hint =
            if self.allowance < u64::MAX / 2 { "; TMPDIR chooses that directory" } else { "" };
        let place = self.directory.display();
        move |error| {
            io::Error::other(format!("cannot {verb} the journal in {place}: {error}{hint}"))
        }
    }

    /// A file of calls, and how much this process has added to it.
    fn calls(&mut self, number: u64) -> io::Result<&mut (Arc<File>, u64)> {
        let vacant = match self.calls.entry(number) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let file = match self.lock {
            Some(_) => options().open(path(&self.directory, Volume::Calls(number))),
            None => tempfile::tempfile_in(&self.directory),
        };
        Ok(vacant.insert((file?.into(), 0)))
    }

    fn add(&mut self, number: u64, bytes: &[u8]) -> io::Result<()> {
        let left = self.allowance.checked_sub(bytes.len() as u64);
        let left = left.ok_or_else(|| io::Error::other("journals have taken half of its room"))?;
        let (file, len) = self.calls(number)?;
        file.write_all_at(bytes, *len)?;
        *len += bytes.len() as u64;
        self.allowance = left;
        Ok(())
    }
}

impl Disk for Files {
    fn list(&mut self) -> io::Result<Vec<(Volume, u64)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let volume = match entry.file_name().to_str().unwrap_or_default() {
                "state" => Some(Volume::State),
                "floor" => Some(Volume::Floor),
                name => {
                    name.strip_prefix("calls-").and_then(|it| it.parse().ok()).map(Volume::Calls)
                }
            };
            volume.map(|it| Ok((it, entry.metadata()?.len()))).transpose()
        };
        let all = fs::read_dir(&self.directory);
        all.and_then(|it| it.map(describe).filter_map(Result::transpose).collect())
            .map_err(self.failure("read"))
    }

    fn read(&mut self, volume: Volume, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let file = match volume {
            Volume::Calls(number) => self.calls(number).map(|it| it.0.clone()),
            _ => File::open(path(&self.directory, volume)).map(Arc::new),
        };
        file.and_then(|it| it.read_exact_at(buffer, offset)).map_err(self.failure("read"))
    }

    fn append(&mut self, calls: u64, bytes: &[u8]) -> io::Result<()> {
        self.add(calls, bytes).map_err(self.failure("write"))
    }

    fn remove(&mut self, calls: u64) {
        self.allowance += self.calls.remove(&calls).map_or(0, |it| it.1);
        if self.lock.is_some() {
            // One that stays is deleted by the next run.
            let _ = fs::remove_file(path(&self.directory, Volume::Calls(calls)));
        }
    }

    fn save(&mut self, saving: Saving) {
        let grown = saving.calls.iter().filter_map(|it| Some(self.calls.get(it)?.0.clone()));
        let (grown, directory) = (Vec::from_iter(grown), self.directory.clone());
        saving.obsolete.iter().for_each(|it| _ = self.calls.remove(it));
        self.saving =
            Some(thread::Builder::new().spawn(move || (save(&directory, &grown, &saving), saving)));
    }

    fn saved(&mut self) -> Option<io::Result<()>> {
        let thread = self.saving.take_if(|it| it.as_ref().map_or(true, JoinHandle::is_finished))?;
        let ended = thread.and_then(|it| it.join().map_err(|_| io::Error::other("a panic")));
        Some(ended.and_then(|it| it.0).map_err(self.failure("write")))
    }
}

fn save(directory: &Path, grown: &[Arc<File>], saving: &Saving) -> io::Result<()> {
    let sync_names = || File::open(directory)?.sync_all();
    let write = |file: File| {
        let mut file = BufWriter::new(file);
        saving.record.write_to(&mut file)?;
        file.flush()?;
        file.get_ref().sync_data()
    };
    if !grown.is_empty() {
        grown.iter().try_for_each(|file| file.sync_data()).and_then(|()| sync_names())?;
    }
    let state = path(directory, Volume::State);
    if saving.is_snapshot {
        let new = state.with_extension("new");
        write(options().truncate(true).open(&new)?).inspect_err(|_| _ = fs::remove_file(&new))?;
        fs::rename(new, state).and_then(|()| sync_names())?;
    } else {
        write(options().append(true).open(state)?)?;
    }
    if let Some(floor) = saving.floor {
        let file = options().open(path(directory, Volume::Floor))?;
        file.write_all_at(&floor, 0).and_then(|()| file.sync_data())?;
    }
    for &number in &saving.obsolete {
        let _ = fs::remove_file(path(directory, Volume::Calls(number)));
    }
    Ok(())
}
