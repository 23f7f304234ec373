//! The processes that modules leave behind: who they are, and whether killing one loses data.

use std::fs::{self, File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;
use procfs::process::Syscall;
use sng_shm::page;

use crate::limits::COMMAND_CHARACTERS;
use crate::proc_files::{self, Text};
use crate::protocol::Leftover;
use crate::{descendants, stillness};

/// What tells a process that has work in hand from one that is idle.
pub struct Signs<'a> {
    /// A file is unfinished if it was written within this time.
    pub recently: Duration,
    /// So is one of these, the run's own, whenever it was.
    pub files: &'a [PathBuf],
    /// The inode of the run's standard input, which nobody has to read.
    pub input: Option<u64>,
}

impl Signs<'_> {
    /// Describes each of `roots` that is alive, together with the processes below it.
    pub fn describe(&self, roots: Vec<Pid>) -> Vec<(Pid, Leftover)> {
        if roots.is_empty() {
            return Vec::new();
        }
        let mut children = descendants::by_parent();
        let files =
            Vec::from_iter(self.files.iter().flat_map(fs::metadata).map(|it| identity(&it)));
        let leftover = |root: Pid| {
            let (mut family, mut unfinished) = (vec![root], None);
            while let Some(pid) = family.pop().filter(|_| unfinished.is_none()) {
                family.extend(children.remove(&pid).unwrap_or_default());
                unfinished = self.work_of(pid, &files);
            }
            Some((root, Leftover { command: command(root)?, unfinished }))
        };
        roots.into_iter().filter_map(leftover).collect()
    }

    fn work_of(&self, pid: Pid, files: &[(u64, u64)]) -> Option<String> {
        // Not through `procfs`, which leaves out a file whose name is not UTF-8.
        let links = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().map(|it| it.path());
        let links = Vec::from_iter(links);
        if let Some(link) = links.iter().find(|link| self.is_unfinished(link, files) == Some(true))
        {
            return Some(format!("was still writing {}", fs::read_link(link).ok()?.display()));
        }
        let work = match () {
            () if self.has_unread_input(pid) => "had not read all of its input",
            () if waits_to_write(pid) => "had output that was waiting to be read",
            () if uses_objects(pid, &links) => "was still using the run's objects",
            () => return None,
        };
        Some(work.into())
    }

    fn is_unfinished(&self, link: &Path, files: &[(u64, u64)]) -> Option<bool> {
        // The link's own permissions are the descriptor's.
        let is_written = fs::symlink_metadata(link).ok()?.permissions().mode() & 0o200 != 0;
        let file = fs::metadata(link).ok().filter(|it| it.is_file() && it.nlink() > 0)?;
        let is_recent = file.modified().ok()?.elapsed().unwrap_or_default() < self.recently;
        Some(is_written && (is_recent || files.contains(&identity(&file))))
    }

    fn has_unread_input(&self, pid: Pid) -> bool {
        let path = format!("/proc/{pid}/fd/0");
        let is_pipe = |it: Metadata| it.file_type().is_fifo() && Some(it.ino()) != self.input;
        let open = || File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path).ok();
        fs::metadata(&path).is_ok_and(is_pipe).then(open).flatten().is_some_and(|pipe| {
            let mut state = [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)];
            poll(&mut state, PollTimeout::ZERO).is_ok()
                && state[0].revents().is_some_and(|it| it.contains(PollFlags::POLLIN))
        })
    }
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// `None` for a process that has ended.
fn command(pid: Pid) -> Option<String> {
    let process = proc_files::process(pid)?;
    // One that is starting a program has no arguments yet.
    let words = match process.read("cmdline") {
        Ok(Text(words)) if !words.is_empty() => words.replace('\0', " "),
        _ => process.exe().ok()?.to_string_lossy().into(),
    };
    Some(words.trim_end().chars().take(COMMAND_CHARACTERS).collect())
}

fn waits_to_write(pid: Pid) -> bool {
    let call = proc_files::process(pid).and_then(|it| it.syscall().ok());
    matches!(
        call,
        Some(Syscall::Blocked { syscall_number: libc::SYS_write | libc::SYS_writev, .. })
    )
}

/// A forked child starts with no connections, so one that has any has made calls itself. It has
/// nothing in hand if it only waits for a tuple.
fn uses_objects(pid: Pid, links: &[PathBuf]) -> bool {
    let has_joined = |Text(maps)| maps.contains(&*page::NAME.to_string_lossy());
    links.iter().flat_map(fs::metadata).any(|it| it.file_type().is_socket())
        && proc_files::process(pid).and_then(|it| it.read("maps").ok()).is_some_and(has_joined)
        && !stillness::is_waiting(pid)
}
