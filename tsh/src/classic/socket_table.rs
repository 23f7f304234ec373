//! Looks up one TCP socket over IPv4 in the kernel's table, as sock_diag(7) describes.
//!
//! That is one hash look-up. `/proc/net/tcp` would list every socket, and each call leaves one behind.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};

use nix::libc;
use nix::sys::socket::{
    AddressFamily, MsgFlags, NetlinkAddr, SockFlag, SockProtocol, SockType, connect, recv, send,
    socket,
};
use zerocopy::network_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::owner::{Owner, Owners};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const TCP_LISTEN: u8 = 10;
const LOOPBACK_INTERFACE: u32 = 1;
const NO_COOKIE: [u32; 2] = [u32::MAX; 2];

/// `nlmsghdr`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    length: u32,
    kind: u16,
    flags: u16,
    sequence_and_sender: [u32; 2],
}

/// `inet_diag_sockid`. Each pair is the socket's own end, and then the other.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Ends {
    ports: [U16; 2],
    addresses: [[[u8; 4]; 4]; 2],
    interface: u32,
    cookie: [u32; 2],
}

/// `inet_diag_req_v2`.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Request {
    header: Header,
    family: u8,
    protocol: u8,
    extensions: [u8; 2],
    states: u32,
    ends: Ends,
}

/// `inet_diag_msg`.
#[derive(FromBytes)]
#[repr(C)]
struct Entry {
    header: Header,
    _family: u8,
    state: u8,
    _timer: [u8; 2],
    _ends: Ends,
    _expiry_and_queues: [u32; 3],
    user: u32,
    inode: u32,
}

pub(super) struct SocketTable {
    kernel: OwnedFd,
    user: u32,
}

impl SocketTable {
    /// Fails unless the kernel says that the listener at `own` is this user's.
    pub(super) fn open(own: SocketAddr) -> io::Result<Self> {
        let (flags, protocol) = (SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkSockDiag);
        let kernel = socket(AddressFamily::Netlink, SockType::Datagram, flags, protocol)?;
        // Once it is connected, no process can send to it.
        connect(kernel.as_raw_fd(), &NetlinkAddr::new(0, 0))?;
        let table = Self { kernel, user: nix::unistd::geteuid().as_raw() };
        match table.of_listener(own) {
            Owner::Ours => Ok(table),
            _ => Err(io::Error::other("the kernel does not list TCP sockets")),
        }
    }

    /// Where no connection has these ends, the kernel gives the listener at the first.
    fn look_up(&self, ends: [SocketAddr; 2]) -> Option<Entry> {
        let [SocketAddr::V4(own), SocketAddr::V4(other)] = ends else { return None };
        let request = Request {
            header: Header {
                length: size_of::<Request>().try_into().ok()?,
                kind: SOCK_DIAG_BY_FAMILY,
                flags: libc::NLM_F_REQUEST.try_into().ok()?,
                sequence_and_sender: [0; 2],
            },
            family: libc::AF_INET.try_into().ok()?,
            protocol: libc::IPPROTO_TCP.try_into().ok()?,
            extensions: [0; 2],
            states: u32::MAX,
            ends: Ends {
                ports: [own, other].map(|end| end.port().into()),
                addresses: [own, other].map(|end| [end.ip().octets(), [0; 4], [0; 4], [0; 4]]),
                interface: LOOPBACK_INTERFACE,
                cookie: NO_COOKIE,
            },
        };
        // The one reply is there when `send` returns. What does not fit is dropped.
        let (kernel, mut reply) = (self.kernel.as_raw_fd(), [0; size_of::<Entry>()]);
        send(kernel, request.as_bytes(), MsgFlags::MSG_DONTWAIT).ok()?;
        let length = recv(kernel, &mut reply, MsgFlags::MSG_DONTWAIT).ok()?;
        let entry = Entry::read_from_bytes(&reply[..length]).ok()?;
        (entry.header.kind == SOCK_DIAG_BY_FAMILY).then_some(entry)
    }

    fn owner(&self, entry: Option<Entry>) -> Owner {
        match entry {
            // What is left of a closed socket passes for root's, whoever made it.
            None | Some(Entry { user: 0, inode: 0, .. }) => Owner::Unknown,
            Some(Entry { user, .. }) if user == self.user => Owner::Ours,
            Some(Entry { user, .. }) => Owner::Other(user),
        }
    }
}

impl Owners for SocketTable {
    fn of_client(&self, from: SocketAddr, to: SocketAddr) -> Owner {
        self.owner(self.look_up([from, to]).filter(|entry| entry.state != TCP_LISTEN))
    }

    fn of_listener(&self, address: SocketAddr) -> Owner {
        self.owner(self.look_up([address, (Ipv4Addr::LOCALHOST, 0).into()]))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::{Shutdown, TcpListener, TcpStream};

    use super::*;

    #[test]
    fn only_a_socket_that_is_still_open_vouches_for_a_client() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let to = listener.local_addr().unwrap();
        let mut table = SocketTable::open(to).unwrap();
        let client = TcpStream::connect(to).unwrap();
        let (mut accepted, from) = listener.accept().unwrap();
        assert_eq!(table.of_client(from, to), Owner::Ours);
        assert_eq!(table.of_client(to, (Ipv4Addr::LOCALHOST, 1).into()), Owner::Unknown);

        let user = table.user;
        table.user += 1;
        assert_eq!(table.of_client(from, to), Owner::Other(user));

        table.user = 0;
        client.shutdown(Shutdown::Write).unwrap();
        accepted.read_to_end(&mut Vec::new()).unwrap();
        drop(accepted);
        (&client).read_to_end(&mut Vec::new()).unwrap();
        drop(client);
        assert_eq!(table.of_client(from, to), Owner::Unknown);
    }
}
