//! A process that has joined the store of its host's node, and calls it through a real port.

use std::cell::Cell;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use sng_shm::Region;
use sng_store::limits::LAYOUT;
use sng_store::{Port, Process, Store};
use sng_wire::frame::Op;

use crate::connection::Connection;
use crate::probing::{LEFT_UNDONE, with_probe};
use crate::shared::Shared;
use crate::support::frame;
use crate::threads::Thread;

struct Bell(Arc<AtomicBool>);

impl Process for Bell {
    fn ring(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Dropping it kills the process, wherever its call is.
pub struct Member {
    shared: Rc<Shared>,
    pub store: Arc<Store>,
    /// The call in progress has the port.
    port: Option<Box<Port>>,
    call: Option<Rc<Thread>>,
    _bell: Connection,
}

impl Member {
    pub async fn join(shared: &Rc<Shared>, module: u32, host: usize) -> Self {
        let mut connection = Connection::open(shared, module, host, host).await;
        connection.write(&frame(Op::Attach, 0, 0, b"", &LAYOUT.to_le_bytes())).await;
        let [0, number @ ..]: [u8; 5] = connection.read(5).await.try_into().unwrap() else {
            panic!("the descriptor's byte is not zero")
        };
        let descriptor = connection.socket.input.borrow_mut().descriptor.take().unwrap();
        let region = Arc::new(Region::open(descriptor.as_fd()).unwrap());
        let bell = Bell(connection.socket.output.borrow().has_rung.clone());
        let store = Store::join(region, u32::from_le_bytes(number), Box::new(bell)).unwrap();
        let port = Some(Port::new(store.clone(), module));
        Self { shared: shared.clone(), store, port, call: None, _bell: connection }
    }

    /// Everything that touches the store must be in such a call, since it may wait for a lock.
    pub async fn call<T: 'static>(&mut self, call: impl FnOnce(&mut Port) -> T + 'static) -> T {
        let (mut port, result) = (self.port.take().unwrap(), Rc::new(Cell::new(None)));
        let (place, mut outcome) = (result.clone(), None);
        self.call = Some(self.shared.threads.spawn(self.shared.below(4), move || {
            let value = call(&mut port);
            port.found.loan = None;
            place.set(Some((port, value)));
        }));
        self.shared.pause().await;
        let is_over = || {
            outcome = result.take();
            outcome.is_some()
        };
        self.shared.until(is_over).await;
        let (port, value) = outcome.unwrap();
        (self.port, self.call) = (Some(port), None);
        value
    }

    /// Whether it is in a call, and may be past the step that takes a tuple.
    pub fn is_running(&self) -> bool {
        self.call.as_ref().is_some_and(|it| !it.is_dormant())
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            self.shared.threads.kill(&call);
        }
        // A process that is killed runs no destructors.
        with_probe(|_| LEFT_UNDONE, || self.port = None);
    }
}
