//! Joining the store of a daemon on this host. The socket that does so stays open, since its end
//! tells the daemon of this process's.

use std::io::{IoSlice, Read};
use std::os::fd::AsFd;
use std::sync::Arc;

use sng_shm::Region;
use sng_store::limits::LAYOUT;
use sng_store::{Process, Store};
use sng_wire::frame::Op;
use sng_wire::request::Request;
use zerocopy::IntoBytes;

use crate::error::{Error, Result};
use crate::signals;
use crate::socket::Socket;

struct Member(Socket);

impl Process for Member {
    fn ring(&self) {
        self.0.ring();
    }

    fn is_interrupted(&self) -> bool {
        signals::end_the_call()
    }

    fn is_inherited(&self) -> bool {
        self.0.is_inherited()
    }
}

/// Valgrind's search for leaks reads every mapping, which would give the whole store its pages.
fn is_under_memcheck() -> bool {
    std::env::var_os("LD_PRELOAD")
        .is_some_and(|it| it.to_string_lossy().contains("vgpreload_memcheck"))
}

/// `None` if the daemon has no memory to share, or this process cannot map it.
pub(crate) fn join(mut socket: Socket) -> Result<Option<Arc<Store>>> {
    if is_under_memcheck() {
        return Ok(None);
    }
    let (layout, mut number) = (LAYOUT.to_le_bytes(), [0; size_of::<u32>()]);
    let header = Request { body: &layout, ..Request::new(Op::Attach, 0) }.header()?;
    socket
        .send_all(&mut [IoSlice::new(header.as_bytes()), IoSlice::new(&layout)])
        .map_err(Error::Lost)?;
    let Some(region) =
        socket.receive_descriptor(|fd| Region::open(fd.as_fd())).map_err(Error::Lost)?
    else {
        return Ok(None);
    };
    socket.read_exact(&mut number).map_err(Error::Lost)?;
    Ok(Some(Store::join(region.into(), u32::from_le_bytes(number), Box::new(Member(socket)))?))
}
