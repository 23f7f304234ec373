//! The process at the other end of a socket.

use std::os::unix::net::UnixStream;

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Pid, geteuid};
use procfs::process::Process;

/// That process, if it is this user's. Its id is 0 if we cannot see it.
pub fn own_peer(stream: &UnixStream) -> Option<Pid> {
    let peer = getsockopt(stream, PeerCredentials).ok()?;
    (peer.uid() == geteuid().as_raw()).then(|| Pid::from_raw(peer.pid()))
}

/// The letter by which `ps` shows the state of a process, if it exists.
pub fn state_of(pid: Pid) -> Option<char> {
    Some(Process::new(pid.as_raw()).ok()?.stat().ok()?.state)
}
