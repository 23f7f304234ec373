//! A safe face on io_uring: it owns every socket and buffer for as long as the kernel may use it.
#![allow(unsafe_code, reason = "submitting operations that point at our memory")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use bytes::Bytes;
use io_uring::types::{CancelBuilder, Fd, SubmitArgs, Timespec};
use io_uring::{IoUring, cqueue, opcode, squeue};
use nix::libc;
use tsh_node::connection::{Body, ByPeer, Peer};

use super::pace::Receive;
use super::pool::{BUFFER_BYTES, Filled, GROUP, Pool};

/// Small, since older kernels count the rings against the locked-memory limit.
const SUBMISSIONS: u32 = 256;

/// The kernel keeps any excess, but ends the multishot operation that caused it.
const COMPLETIONS: u32 = 2048;

// What a completion is for: the low byte of its `user_data`, below the peer or listener.
const ACCEPT: u8 = 0;
const RECEIVE: u8 = 1;
const SEND: u8 = 2;
const CANCEL: u8 = 3;

pub(super) enum Event {
    Accepted {
        listener: usize,
        socket: io::Result<OwnedFd>,
        goes_on: bool,
    },
    /// `Ok(None)` is the end of input.
    Received {
        peer: Peer,
        bytes: io::Result<Option<Filled>>,
    },
    Streamed {
        peer: Peer,
        buffer: Box<[u8]>,
        count: io::Result<usize>,
    },
    ReceivedInPlace {
        peer: Peer,
        body: Body,
        count: io::Result<usize>,
    },
    Sent {
        peer: Peer,
        count: io::Result<usize>,
    },
}

/// At most one receive and one send are in flight on each.
struct Socket {
    fd: OwnedFd,
    is_receiving: bool,
    /// What the receive in flight fills, unless that is the pool.
    body: Option<Body>,
    buffer: Option<Box<[u8]>>,
    /// Not empty while a send is in flight.
    chunks: Vec<Bytes>,
    slices: Vec<libc::iovec>,
    message: libc::msghdr,
}

pub(in crate::driver) struct Ring {
    uring: IoUring,
    pub(super) pool: Pool,
    /// Boxed, since the kernel is given the address of `message`.
    sockets: ByPeer<Box<Socket>>,
}

fn label(number: usize, kind: u8) -> u64 {
    (number as u64) << 8 | u64::from(kind)
}

/// No operation moves more than this; the rest follows in another.
fn clamp(len: usize) -> u32 {
    u32::try_from(len).unwrap_or(u32::MAX).min(1 << 30)
}

impl Ring {
    /// Fails where io_uring is forbidden, or lacks what came with `DEFER_TASKRUN` in Linux 6.1.
    pub(in crate::driver) fn new() -> io::Result<Self> {
        let uring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .setup_submit_all()
            .setup_cqsize(COMPLETIONS)
            .build(SUBMISSIONS)?;
        let pool = Pool::register(&uring)?;
        Ok(Self { uring, pool, sockets: ByPeer::default() })
    }

    pub(super) fn attach(&mut self, peer: Peer, fd: OwnedFd) {
        let place = self.sockets.place(peer);
        assert!(place.is_none(), "a peer has one socket");
        // SAFETY: all zeros is an empty message header.
        let message = unsafe { std::mem::zeroed() };
        *place = Some(Box::new(Socket {
            fd,
            is_receiving: false,
            body: None,
            buffer: None,
            chunks: Vec::new(),
            slices: Vec::new(),
            message,
        }));
    }

    /// Closes the socket if nothing is in flight on it, and says whether it is gone.
    pub(super) fn detach(&mut self, peer: Peer) -> bool {
        let place = self.sockets.place(peer);
        place.take_if(|socket| !socket.is_receiving && socket.chunks.is_empty());
        place.is_none()
    }

    /// Makes the operations in flight end soon. Merely closing the socket would not.
    pub(super) fn shut_down(&mut self, peer: Peer) {
        let _ = socket2::SockRef::from(&self.socket(peer).fd).shutdown(std::net::Shutdown::Both);
    }

    #[inline]
    pub(super) fn is_receiving(&mut self, peer: Peer) -> bool {
        self.socket(peer).is_receiving
    }

    #[inline]
    pub(super) fn is_sending(&mut self, peer: Peer) -> bool {
        !self.socket(peer).chunks.is_empty()
    }

    pub(super) fn fd(&self, peer: Peer) -> &OwnedFd {
        &self.sockets[peer].fd
    }

    pub(super) fn accept(&mut self, number: usize, listener: &OwnedFd) -> io::Result<()> {
        let accept = opcode::AcceptMulti::new(Fd(listener.as_raw_fd())).flags(libc::SOCK_CLOEXEC);
        // SAFETY: it points at no memory.
        unsafe { self.push(accept.build(), label(number, ACCEPT)) }
    }

    pub(super) fn receive(&mut self, peer: Peer, how: Receive) -> io::Result<()> {
        let fd = self.start_receiving(peer);
        let receive = match how {
            Receive::Multishot => opcode::RecvMulti::new(fd, GROUP).build(),
            Receive::Single => {
                let once =
                    opcode::Recv::new(fd, std::ptr::null_mut(), BUFFER_BYTES).buf_group(GROUP);
                once.build().flags(squeue::Flags::BUFFER_SELECT)
            }
            Receive::Stream(buffer) => {
                let buffer = self.socket(peer).buffer.insert(buffer);
                opcode::Recv::new(fd, buffer.as_mut_ptr(), clamp(buffer.len())).build()
            }
        };
        // SAFETY: the pool lasts until every operation has been cancelled, and the socket holds its
        // buffer, untouched, until the completion.
        unsafe { self.push(receive, label(peer.number(), RECEIVE)) }
    }

    pub(super) fn receive_in_place(&mut self, peer: Peer, body: Body) -> io::Result<()> {
        let fd = self.start_receiving(peer);
        let body = self.socket(peer).body.insert(body);
        let room = body.unfilled();
        let receive = opcode::Recv::new(fd, room.as_mut_ptr(), clamp(room.len()));
        // SAFETY: the socket holds the body, untouched, until the completion.
        unsafe {
            self.push(receive.flags(libc::MSG_WAITALL).build(), label(peer.number(), RECEIVE))
        }
    }

    /// Ends a multishot receive. It takes effect before anything that is submitted later.
    pub(super) fn cancel_receive(&mut self, peer: Peer) -> io::Result<()> {
        let cancel = opcode::AsyncCancel::new(label(peer.number(), RECEIVE)).build();
        // SAFETY: it points at no memory.
        unsafe { self.push(cancel.flags(squeue::Flags::SKIP_SUCCESS), label(0, CANCEL)) }
    }

    #[inline]
    pub(super) fn send<'a>(
        &mut self,
        peer: Peer,
        chunks: impl Iterator<Item = &'a Bytes>,
    ) -> io::Result<()> {
        let socket = self.socket(peer);
        assert!(socket.chunks.is_empty(), "two sends could be reordered");
        socket.chunks.extend(chunks.cloned());
        let fd = Fd(socket.fd.as_raw_fd());
        let send = match &socket.chunks[..] {
            [] => return Ok(()),
            [only] => opcode::Send::new(fd, only.as_ptr(), clamp(only.len()))
                .flags(libc::MSG_NOSIGNAL)
                .build(),
            several => {
                let slice = |it: &Bytes| libc::iovec {
                    iov_base: it.as_ptr().cast_mut().cast(),
                    iov_len: it.len(),
                };
                socket.slices.clear();
                socket.slices.extend(several.iter().map(slice));
                socket.message.msg_iov = socket.slices.as_mut_ptr();
                socket.message.msg_iovlen = socket.slices.len();
                opcode::SendMsg::new(fd, &raw const socket.message)
                    .flags(libc::MSG_NOSIGNAL.cast_unsigned())
                    .build()
            }
        };
        // SAFETY: the boxed socket holds the chunks, slices and header until the completion.
        unsafe { self.push(send, label(peer.number(), SEND)) }
    }

    /// Submits what is queued, and waits until there is an event or the time is up.
    #[inline]
    pub(super) fn wait(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let submitter = self.uring.submitter();
        let entered = match timeout.map(Timespec::from) {
            Some(timeout) => submitter.submit_with_args(1, &SubmitArgs::new().timespec(&timeout)),
            None => submitter.submit_and_wait(1),
        };
        forgive(entered)
    }

    /// Submits what is queued and collects the events that are ready, if there is either.
    #[inline]
    pub(super) fn poll(&mut self) -> io::Result<()> {
        let queue = self.uring.submission();
        let (queued, has_events) = (queue.len(), queue.taskrun() || queue.cq_overflow());
        drop(queue);
        if queued == 0 && !has_events {
            return Ok(());
        }
        let flags = io_uring::EnterFlags::GETEVENTS.bits();
        // SAFETY: no argument is passed, and the queued operations were checked when pushed.
        forgive(unsafe { self.uring.submitter().enter::<()>(clamp(queued), 0, flags, None) })
    }

    #[inline]
    pub(super) fn next_event(&mut self) -> Option<Event> {
        loop {
            let completion = self.uring.completion().next()?;
            if let Some(event) = self.event(&completion) {
                return Some(event);
            }
        }
    }

    #[inline]
    fn event(&mut self, completion: &cqueue::Entry) -> Option<Event> {
        let number = usize::try_from(completion.user_data() >> 8).ok()?;
        let (peer, result, flags) =
            (Peer::numbered(number), completion.result(), completion.flags());
        let count = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result));
        Some(match completion.user_data().to_le_bytes()[0] {
            ACCEPT => {
                // SAFETY: the result is a new descriptor, which nothing else owns.
                let socket = count.map(|_| unsafe { OwnedFd::from_raw_fd(result) });
                Event::Accepted { listener: number, socket, goes_on: cqueue::more(flags) }
            }
            RECEIVE => {
                let socket = self.socket(peer);
                socket.is_receiving = cqueue::more(flags);
                let len = *count.as_ref().unwrap_or(&0);
                if let Some(mut body) = socket.body.take() {
                    body.advance(len);
                    return Some(Event::ReceivedInPlace { peer, body, count });
                }
                if let Some(buffer) = socket.buffer.take() {
                    return Some(Event::Streamed { peer, buffer, count });
                }
                // SAFETY: this is that completion.
                let mut filled =
                    cqueue::buffer_select(flags).map(|id| unsafe { Filled::new(id, len) });
                if let Some(unused) = filled.take_if(|_| len == 0) {
                    self.pool.consume(unused, |_| {});
                }
                Event::Received { peer, bytes: count.map(|_| filled) }
            }
            SEND => {
                self.socket(peer).chunks.clear();
                Event::Sent { peer, count }
            }
            _ => return None,
        })
    }

    fn start_receiving(&mut self, peer: Peer) -> Fd {
        let socket = self.socket(peer);
        assert!(!socket.is_receiving, "two receives could be reordered");
        socket.is_receiving = true;
        Fd(socket.fd.as_raw_fd())
    }

    #[inline]
    fn socket(&mut self, peer: Peer) -> &mut Socket {
        &mut self.sockets[peer]
    }

    /// # Safety
    /// What the operation points at must stay valid until its last completion.
    #[inline]
    unsafe fn push(&mut self, operation: squeue::Entry, label: u64) -> io::Result<()> {
        let operation = operation.user_data(label);
        // SAFETY: the caller's promise.
        while unsafe { self.uring.submission().push(&operation) }.is_err() {
            forgive(self.uring.submit())?;
        }
        Ok(())
    }
}

/// A signal, a timeout or a backlog of completions only means that the loop should go round.
fn forgive(entered: io::Result<usize>) -> io::Result<()> {
    match entered.as_ref().map_err(io::Error::raw_os_error) {
        Err(Some(libc::EINTR | libc::ETIME | libc::EBUSY | libc::EAGAIN)) => Ok(()),
        _ => entered.map(drop),
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // With DEFER_TASKRUN an operation touches our memory only while this thread is in the
        // ring. Cancelling also lets go of the sockets now, not when the kernel frees the ring.
        let _ = self.uring.submitter().register_sync_cancel(None, CancelBuilder::any());
    }
}
