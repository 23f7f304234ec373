//! A run's last snapshot, for those who await its end.
//!
//! It is passed as a file in memory, so that the run never waits for anyone to read it.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use sng_shm::memfd;
use sng_wire::control::line;

use crate::limits::END_WAITERS;
use crate::protocol::Answer;
use crate::snapshot::Snapshot;

#[derive(Default)]
pub struct Waiters(Vec<UnixStream>);

impl Waiters {
    pub fn admit(&mut self, waiter: UnixStream) -> io::Result<()> {
        self.0.retain(|it| !has_hung_up(it));
        if self.0.len() == END_WAITERS {
            let reason = format!("{END_WAITERS} others await the run's end, which is the limit");
            return send(&Answer::Refused(reason), &[waiter]);
        }
        self.0.push(waiter);
        Ok(())
    }

    pub fn tell(self, last: Snapshot) -> io::Result<()> {
        if self.0.is_empty() { Ok(()) } else { send(&Answer::Snapshot(last.into()), &self.0) }
    }
}

fn has_hung_up(waiter: &UnixStream) -> bool {
    poll(&mut [PollFd::new(waiter.as_fd(), PollFlags::empty())], PollTimeout::ZERO) == Ok(1)
}

fn send(answer: &Answer, waiters: &[UnixStream]) -> io::Result<()> {
    let text = line(answer);
    let file = memfd::create(c"sng-farewell", text.len())?;
    file.write_all_at(&text, 0)?;
    let (rights, mut space) =
        ([file.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&rights));
    for waiter in waiters {
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        let _ = sendmsg(waiter, &[IoSlice::new(b"\n")], &mut attached, flags);
    }
    Ok(())
}

/// Waits for the answer. There is none if the run goes without a word.
pub fn receive(run: &UnixStream) -> io::Result<Option<Answer>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let _ = rustix::io::retry_on_intr(|| {
        recvmsg(run, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC)
    });
    let Some(RecvAncillaryMessage::ScmRights(mut rights)) = attached.drain().next() else {
        return Ok(None);
    };
    let Some(file) = rights.next().map(File::from) else { return Ok(None) };
    let mut answer = vec![0; file.metadata()?.len().try_into().map_err(io::Error::other)?];
    // All waiters share the file's position.
    file.read_exact_at(&mut answer, 0)?;
    Ok(Some(serde_json::from_slice(&answer)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Summary;

    #[test]
    fn waiters_are_bounded_and_need_not_read_for_the_run_to_end() {
        let mut waiters = Waiters::default();
        let mut call = || {
            let (ours, theirs) = UnixStream::pair().unwrap();
            waiters.admit(theirs).map(|()| ours).unwrap()
        };
        let mut calls = Vec::from_iter((0..END_WAITERS).map(|_| call()));
        assert!(matches!(receive(&call()), Ok(Some(Answer::Refused(_)))));
        calls[0].shutdown(std::net::Shutdown::Both).unwrap();
        calls[0] = call();

        let last = Snapshot::from(Summary { directory: "x".repeat(1 << 20), ..Summary::default() });
        waiters.tell(last.clone()).unwrap();
        for call in &calls[..2] {
            assert!(matches!(receive(call), Ok(Some(Answer::Snapshot(it))) if *it == last));
        }
    }
}
