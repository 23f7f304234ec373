//! A descriptor that is kept free for telling a client that there are no others.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

#[derive(Default)]
pub(crate) struct Spare(RefCell<Option<OwnedFd>>);

impl Spare {
    /// Takes it back if it was given up. That fails while every descriptor is in use.
    pub(crate) fn keep(&self) -> io::Result<()> {
        let mut spare = self.0.borrow_mut();
        if spare.is_none() {
            *spare = Some(io::stderr().as_fd().try_clone_to_owned()?);
        }
        Ok(())
    }

    pub(crate) fn give_up(&self) {
        self.0.take();
    }
}
