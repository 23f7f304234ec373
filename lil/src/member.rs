//! Joining the store of a daemon on this host. The socket that does so stays open, since its end
//! tells the daemon of this process's.

use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, OnceLock};

use sng_shm::Region;
use sng_store::limits::LAYOUT;
use sng_store::{Process, Store};
use sng_wire::frame::Op;

use crate::error::{Error, Result};
use crate::signals;
use crate::socket::Socket;

struct Member(Socket);

impl Process for Member {
    fn ring(&self) {
        let _ = self.0.ring();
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

/// A process's view of a store, and then any that it has made since the daemon took it for dead.
///
/// Reading it takes no lock, for the sake of signal handlers. An old view is kept, since the program
/// has closed its socket, and the number may have another use by now.
#[derive(Default)]
pub(crate) struct Membership(OnceLock<(Arc<Store>, Box<Self>)>);

impl Membership {
    /// `None` if the daemon has no memory to share, or this process cannot map it.
    pub(crate) fn store(
        &self,
        keeps_descriptor: bool,
        connect: impl FnOnce() -> Result<Socket>,
    ) -> Result<Option<&Arc<Store>>> {
        match self.0.get() {
            Some((store, next)) if store.check() == Err(sng_store::Error::Abandoned) => {
                next.store(keeps_descriptor, connect)
            }
            Some((store, _)) => Ok(Some(store)),
            // Of threads that join at once, all but one leave again.
            None => Ok(join(connect()?, keeps_descriptor)?
                .map(|store| &self.0.get_or_init(|| (store, Box::default())).0)),
        }
    }
}

fn join(mut socket: Socket, keeps_descriptor: bool) -> Result<Option<Arc<Store>>> {
    if is_under_memcheck() {
        return Ok(None);
    }
    let open = |fd: OwnedFd| match keeps_descriptor {
        true => Region::open_and_keep(fd),
        false => Region::open(fd.as_fd()),
    };
    let Some(region) = socket.ask_for_memory(Op::Attach, LAYOUT, open).map_err(Error::Lost)? else {
        return Ok(None);
    };
    let mut number = [0; size_of::<u32>()];
    socket.read_exact(&mut number).map_err(Error::Lost)?;
    Ok(Some(Store::join(region.into(), u32::from_le_bytes(number), Box::new(Member(socket)))?))
}
