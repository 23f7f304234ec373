//! Many requests to a space, whose replies are read later.

mod overlapped;
mod reply;
mod serial;

use overlapped::Overlapped;
pub use reply::Reply;
use serial::Serial;
use sng_wire::limits::WAITING_REQUESTS;
use sng_wire::request::TooLong;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::space::Space;

/// Requests to one space that are sent together and answered later.
///
/// They take effect in order. Replies come in that order too, except that a fetch which has to
/// wait is overtaken. Read every reply. If the pipeline is dropped first, it waits until its puts
/// have taken effect, and discards what its fetches have brought.
pub struct Pipeline {
    requests: Requests,
    next_tag: u32,
}

enum Requests {
    Overlapped(Overlapped),
    Serial(Serial),
}

impl Space {
    /// Starts a series of requests that do not wait for each other's replies.
    pub fn pipeline(&self) -> Result<Pipeline> {
        Pipeline::new(&self.0)
    }
}

impl Pipeline {
    fn new(space: &Location) -> Result<Self> {
        let requests = match space.daemon.journal() {
            None => Requests::Overlapped(Overlapped::new(space)?),
            Some(_) => Requests::Serial(Serial::new(space)),
        };
        Ok(Self { requests, next_tag: 0 })
    }

    /// Queues a put, and returns the number that its reply will carry.
    pub fn put(&mut self, name: impl AsRef<[u8]>, value: &[u8]) -> Result<u32> {
        self.request(|requests, tag| match requests {
            Requests::Overlapped(it) => it.put(tag, name.as_ref(), value),
            Requests::Serial(it) => it.put(tag, name.as_ref(), value),
        })
    }

    /// Queues a get or a read, and returns the number that its reply will carry.
    ///
    /// It refuses [`Fetch::within`] and [`Fetch::fitting`].
    pub fn fetch(&mut self, pattern: impl AsRef<[u8]>, how: Fetch) -> Result<u32> {
        if !how.is_simple() {
            return Err(Error::Invalid("a pipeline takes neither `within` nor `fitting`".into()));
        }
        TooLong::check(pattern.as_ref(), &[])?;
        self.request(|requests, tag| match requests {
            Requests::Overlapped(it) => it.fetch(tag, pattern.as_ref(), how),
            Requests::Serial(it) => it.fetch(tag, pattern.as_ref(), how),
        })
    }

    /// Sends what is queued and waits for one reply. `None` when every request is answered.
    pub fn reply(&mut self) -> Result<Option<(u32, Reply<'_>)>> {
        match &mut self.requests {
            Requests::Overlapped(it) => it.reply(),
            Requests::Serial(it) => it.reply(),
        }
    }

    #[inline]
    fn request(&mut self, make: impl FnOnce(&mut Requests, u32) -> Result<()>) -> Result<u32> {
        let unanswered = match &self.requests {
            Requests::Overlapped(it) => it.unanswered(),
            Requests::Serial(it) => it.unanswered(),
        };
        if unanswered >= WAITING_REQUESTS {
            return Err(Error::Invalid(format!(
                "{WAITING_REQUESTS} requests are unanswered, which is the limit; read some replies"
            )));
        }
        let tag = self.next_tag;
        make(&mut self.requests, tag)?;
        self.next_tag = tag.wrapping_add(1);
        Ok(tag)
    }
}
