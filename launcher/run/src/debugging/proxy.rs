//! Notices when a module that was started by hand comes and goes.
//!
//! Such a process is no child of ours. So its ticket leads to a socket here, which tells us who it
//! is, and its connections are passed through to the daemon.

use std::collections::HashSet;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use nix::unistd::Pid;
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use sng_agent::limits::READ_BYTES;
use sng_watch::{PrivateListener, state_of};
use sng_wire::net::bind_unix;

use super::news::{News, Tell};
use crate::limits::DEBUG_POLL_TIME;

/// Serves one module.
pub struct Proxy {
    module: u32,
    tell: Tell,
    present: Mutex<HashSet<Pid>>,
}

impl Proxy {
    pub fn new(module: u32, tell: Tell) -> Arc<Self> {
        Arc::new(Self { module, tell, present: Mutex::default() })
    }

    /// Replaces the name of a daemon's socket with that of one which leads there.
    pub fn stand_before(self: &Arc<Self>, name: &mut String) -> io::Result<PrivateListener> {
        let (proxy, daemon) = (Arc::clone(self), SocketAddr::from_abstract_name(&name)?);
        let listener;
        (listener, *name) = bind_unix()?;
        PrivateListener::open(listener, move |client, process| {
            proxy.attend(&client, process, &daemon)
        })
    }

    fn attend(&self, client: &UnixStream, process: Pid, daemon: &SocketAddr) {
        let present = || self.present.lock().unwrap_or_else(PoisonError::into_inner);
        let (module, pid) = (self.module, process.as_raw().cast_unsigned());
        let is_new = present().insert(process);
        if is_new {
            (self.tell)(News::Joined { module, pid });
        }
        let _ = join(client, daemon);
        if is_new {
            // A connection may end with its thread, long before the process does.
            while state_of(process).is_some_and(|state| state != 'Z') {
                thread::sleep(DEBUG_POLL_TIME);
            }
            let mut present = present();
            present.remove(&process);
            if present.is_empty() {
                (self.tell)(News::Left { module });
            }
        }
    }
}

fn join(client: &UnixStream, daemon: &SocketAddr) -> io::Result<()> {
    let result = UnixStream::connect_addr(daemon).and_then(|daemon| {
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, || forward(&daemon, client))?;
            forward(client, &daemon);
            Ok(())
        })
    });
    client.shutdown(Shutdown::Both).and(result)
}

fn forward(from: &UnixStream, to: &UnixStream) {
    let mut buffer = vec![0; READ_BYTES];
    while let Ok(1..) = forward_once(from, to, &mut buffer) {}
    let _ = to.shutdown(Shutdown::Write);
}

/// Descriptors go along with the bytes, for that is how a daemon offers shared memory.
fn forward_once(from: &UnixStream, to: &UnixStream, buffer: &mut [u8]) -> io::Result<usize> {
    let [mut inward, mut outward] = [[MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(8))]; 2];
    let mut received = RecvAncillaryBuffer::new(&mut inward);
    let mut receive =
        || recvmsg(from, &mut [IoSliceMut::new(buffer)], &mut received, RecvFlags::CMSG_CLOEXEC);
    let length = retry_on_intr(&mut receive)?.bytes;
    let mut descriptors = Vec::new();
    for message in received.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    let descriptors: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut attached = SendAncillaryBuffer::new(&mut outward);
    if !descriptors.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
    }
    let mut bytes = &buffer[..length];
    while !bytes.is_empty() {
        let send = || sendmsg(to, &[IoSlice::new(bytes)], &mut attached, SendFlags::NOSIGNAL);
        bytes = &bytes[retry_on_intr(send)?..];
        attached.clear();
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn a_descriptor_is_passed_on_with_its_byte() {
        let [(daemon, inner), (outer, client)] = [(); 2].map(|()| UnixStream::pair().unwrap());
        let (mut reader, writer) = io::pipe().unwrap();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (rights, mut attached) = ([writer.as_fd()], SendAncillaryBuffer::new(&mut space));
        attached.push(SendAncillaryMessage::ScmRights(&rights));
        sendmsg(&daemon, &[IoSlice::new(b"x")], &mut attached, SendFlags::empty()).unwrap();
        assert_eq!(forward_once(&inner, &outer, &mut [0; 8]).unwrap(), 1);

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut byte, mut received) = ([0], RecvAncillaryBuffer::new(&mut space));
        recvmsg(&client, &mut [IoSliceMut::new(&mut byte)], &mut received, RecvFlags::empty())
            .unwrap();
        let Some(RecvAncillaryMessage::ScmRights(mut rights)) = received.drain().next() else {
            panic!("no descriptor came");
        };
        std::fs::File::from(rights.next().unwrap()).write_all(b"y").unwrap();
        reader.read_exact(&mut byte).unwrap();
        assert_eq!(&byte, b"y");
    }
}
