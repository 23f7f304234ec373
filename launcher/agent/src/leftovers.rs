//! The processes that modules leave behind: who they are, and whether killing one loses data.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;

use crate::descendants;
use crate::limits::COMMAND_CHARACTERS;
use crate::protocol::Leftover;

/// Describes each of `roots` that is alive, together with the processes below it.
///
/// A file counts as unfinished if it was written within `recently`. `input` is the inode of the
/// run's standard input, which nobody has to read.
pub fn describe(roots: &[Pid], recently: Duration, input: Option<u64>) -> Vec<Leftover> {
    let mut children = descendants::by_parent();
    let leftover = |&root: &Pid| {
        let (mut family, mut unfinished) = (vec![root], None);
        while let Some(pid) = family.pop().filter(|_| unfinished.is_none()) {
            family.extend(children.remove(&pid).unwrap_or_default());
            unfinished = match has_unread_input(pid, input) {
                true => Some("had not read all of its input".into()),
                false => {
                    file_in_progress(pid, recently).map(|it| format!("was still writing {it}"))
                }
            };
        }
        Some(Leftover { command: command(root)?, unfinished })
    };
    roots.iter().filter_map(leftover).collect()
}

/// `None` for a process that has ended.
fn command(pid: Pid) -> Option<String> {
    let words = fs::read(format!("/proc/{pid}/cmdline")).ok().filter(|it| !it.is_empty())?;
    let words = String::from_utf8_lossy(&words).replace('\0', " ");
    Some(words.trim_end().chars().take(COMMAND_CHARACTERS).collect())
}

fn has_unread_input(pid: Pid, runs_input: Option<u64>) -> bool {
    let path = format!("/proc/{pid}/fd/0");
    let is_pipe = |it: fs::Metadata| it.file_type().is_fifo() && Some(it.ino()) != runs_input;
    let open = || File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(&path).ok();
    fs::metadata(&path).is_ok_and(is_pipe).then(open).flatten().is_some_and(|pipe| {
        let mut state = [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)];
        poll(&mut state, PollTimeout::ZERO).is_ok()
            && state[0].revents().is_some_and(|it| it.contains(PollFlags::POLLIN))
    })
}

fn file_in_progress(pid: Pid, recently: Duration) -> Option<String> {
    let is_in_progress = |link: &Path| {
        // The link's own permissions are the descriptor's.
        let is_written = fs::symlink_metadata(link).ok()?.permissions().mode() & 0o200 != 0;
        let file = fs::metadata(link).ok().filter(|it| it.is_file() && it.nlink() > 0)?;
        Some(is_written && file.modified().ok()?.elapsed().unwrap_or_default() < recently)
    };
    let mut links = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().map(|it| it.path());
    let link = links.find(|link| is_in_progress(link) == Some(true))?;
    Some(fs::read_link(link).ok()?.display().to_string())
}
