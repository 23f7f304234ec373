//! Tuples that are used where they lie.

use std::ops::Deref;

use sng_wire::block::{Extent, View};
use sng_wire::frame::{Op, Outcome, flag};
use zerocopy::IntoBytes;

use crate::connection::{Connection, Request};
use crate::memory::{Buffer, Permit, Quota};
use crate::record::Operation;
use crate::{Error, Fetch, Result, Space};

/// Each is a mapping, of which Linux allows a process 65,530.
static MAPPED: Quota = Quota::new(4096);

/// A tuple's bytes, aligned to 16, which stay as they are until this is dropped.
///
/// Whatever happens to the tuple in its space meanwhile, and on whichever thread.
pub struct Borrowed {
    name: Vec<u8>,
    value: Value,
}

enum Value {
    Mapped { view: View, _permit: Permit },
    Copied(Buffer),
}

impl Borrowed {
    /// The tuple's name.
    pub fn name(&self) -> &[u8] {
        &self.name
    }
}

impl Deref for Borrowed {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.value {
            Value::Mapped { view, .. } => view.as_ref(),
            Value::Copied(buffer) => buffer.bytes(),
        }
    }
}

impl Space {
    /// Gets or reads a tuple in place: a large one is mapped from this host's daemon, not copied.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// tasks.put_value("B", &[0.5_f64, 1.5])?;
    /// let matrix = tasks.borrow("B", lil::Fetch::READ)?.expect("it waits for one");
    /// assert_eq!(matrix.view::<[f64]>()?, [0.5, 1.5]);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn borrow(&self, pattern: impl AsRef<[u8]>, how: Fetch) -> Result<Option<Borrowed>> {
        let (daemon, object) = (&self.0.daemon, self.0.object);
        let mut request = how.request(object, pattern.as_ref());
        let mut call = self.0.label.fetch(request.op, request.name);
        let mut home = daemon.lease()?;
        let relay = daemon.relay().filter(|_| request.op == Op::Read);
        if relay.is_some() {
            request.flags |= flag::REFER;
        } else if home.has_ring() {
            request.flags |= flag::MAP;
        }
        let outcome = how.ask(&mut home, request)?;
        let name = home.name().to_vec();
        let value = match outcome {
            Outcome::Miss => {
                call.did(Operation::Miss, 0);
                return Ok(None);
            }
            Outcome::Tuple => copy(&mut home)?,
            Outcome::Reference => self
                .follow_reference(home, relay, |mut lease, request| obtain(&mut lease, request))?,
            _ => return Err(Error::bad_reply()),
        };
        let tuple = Borrowed { name, value };
        call.fetched(tuple.name(), tuple.len());
        Ok(Some(tuple))
    }
}

/// Asks for the value that a reference names: its block if we can map one, or else its bytes.
fn obtain(connection: &mut Connection, request: Request<'_>) -> Result<Value> {
    let permit = MAPPED.take().filter(|_| connection.has_ring());
    let flags = if permit.is_some() { flag::MAP } else { 0 };
    let mut outcome = connection.call(&Request { flags, ..request })?;
    let mut mapped = None;
    if let (Outcome::Block, Some(_permit)) = (outcome, permit) {
        let (extent, descriptor) = connection.read_block()?;
        match descriptor.and_then(|it| View::open(it.get().ok()?, extent.bytes()).ok()) {
            Some(view) => mapped = Some(Value::Mapped { view, _permit }),
            None => outcome = connection.call(&request)?,
        }
    }
    let value = match (mapped, outcome) {
        (Some(value), _) => value,
        (None, Outcome::Tuple) => copy(connection)?,
        (None, _) => return Err(Error::bad_reply()),
    };
    // If this fails, so does the next call. The tuple is ours either way.
    let _ = release(connection, 0);
    Ok(value)
}

/// Tells the daemon that it need not keep a reservation, or the value that it has just lent.
pub(crate) fn release(connection: &mut Connection, reservation: u64) -> Result<()> {
    let extent = Extent::new(reservation, 0);
    let (flags, body) = (flag::QUIET, extent.as_bytes());
    connection.queue(&Request { flags, body, ..Request::new(Op::Release, 0) })?;
    connection.flush()
}

fn copy(connection: &mut Connection) -> Result<Value> {
    // A daemon takes back a tuple that its getter hangs up on.
    let mut buffer = Buffer::zeroed(connection.unread()).inspect_err(|_| connection.hang_up())?;
    connection.read_body(buffer.bytes_mut())?;
    Ok(Value::Copied(buffer))
}
