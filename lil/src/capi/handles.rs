//! The numbers that `cnf_open` hands out.

use std::ffi::c_int;

use sng_wire::ticket::{Access, Binding};

use super::open_file::OpenFile;
use crate::module::{Object, wrong_kind};
use crate::{Error, Module, Result};

/// It only grows and takes no lock, so a lookup is cheap and a fork cannot leave it locked.
static HANDLES: boxcar::Vec<Handle> = boxcar::Vec::new();

pub(super) struct Handle {
    pub(super) module: &'static Module,
    pub(super) binding: &'static Binding,
    pub(super) object: &'static Object,
    /// Present if the object is a file, each open of which has a state of its own.
    pub(super) file: Option<OpenFile>,
}

impl Handle {
    /// Each open of a file makes a connection of its own instead.
    pub(super) fn connect(object: &Object) -> Result<()> {
        match object {
            Object::Space(space) => space.connect(),
            Object::PipeReader(reader) => reader.connect(),
            Object::PipeWriter(writer) => writer.connect(),
            Object::File(_) => Ok(()),
        }
    }

    /// Gives the handle its number, counting from 1.
    pub(super) fn register(self) -> Result<c_int> {
        c_int::try_from(HANDLES.push(self) + 1)
            .map_err(|_| Error::Invalid("every handle number has been used".into()))
    }

    #[inline(always)]
    pub(super) fn find(id: c_int) -> Option<&'static Self> {
        HANDLES.get(usize::try_from(id).ok()?.checked_sub(1)?)
    }

    pub(super) fn get(id: c_int) -> Result<&'static Self> {
        Self::find(id).ok_or_else(|| Error::Invalid(format!("{id} is not a handle from cnf_open")))
    }

    pub(super) fn all() -> impl Iterator<Item = &'static Self> {
        HANDLES.iter().map(|(_, handle)| handle)
    }

    #[cold]
    pub(super) fn is_not(&self, wanted: Access) -> Error {
        wrong_kind(self.binding, wanted)
    }
}
