//! A Unix socket that admits only this user's processes.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use nix::sys::socket::{Shutdown, shutdown};
use nix::unistd::Pid;

use crate::peer::own_peer;

/// Listens until it is dropped.
pub struct PrivateListener(Arc<UnixListener>);

impl PrivateListener {
    /// Calls `serve` with each connection and its process, on a thread for each.
    pub fn open(
        listener: UnixListener,
        serve: impl Fn(UnixStream, Pid) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (listener, serve) = (Arc::new(listener), Arc::new(serve));
        let open = Arc::downgrade(&listener);
        thread::Builder::new().spawn(move || {
            while let Some(accepted) = Weak::upgrade(&open).map(|listener| listener.accept()) {
                let Ok((stream, _)) = accepted else {
                    // Descriptors are short, or the listener is closing.
                    thread::sleep(Duration::from_millis(20));
                    continue;
                };
                if let Some(peer) = own_peer(&stream) {
                    let serve = Arc::clone(&serve);
                    let _ = thread::Builder::new().spawn(move || serve(stream, peer));
                }
            }
        })?;
        Ok(Self(listener))
    }
}

impl Drop for PrivateListener {
    fn drop(&mut self) {
        // This wakes the thread that waits in `accept`, and refuses later connections.
        let _ = shutdown(self.0.as_raw_fd(), Shutdown::Both);
    }
}
