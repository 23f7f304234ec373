//! Numbers, arrays and `#[repr(C)]` structs as values, in the layout that C and Fortran give them.

use std::any::type_name;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::borrowed::Borrowed;
use crate::error::{Error, Result};
use crate::incoming::Tuple;
use crate::reserved::Reserved;

fn not_a<T: ?Sized>(size: usize) -> Error {
    Error::WrongType { size, wanted: type_name::<T>() }
}

impl Tuple {
    /// A copy of its bytes as a `T`, which must be of just their size.
    pub fn value_as<T: FromBytes>(&self) -> Result<T> {
        T::read_from_bytes(&self.value).map_err(|_| not_a::<T>(self.value.len()))
    }
}

impl Borrowed {
    /// Its bytes as a `T`, such as `[f64]`, without a copy.
    pub fn view<T: FromBytes + KnownLayout + Immutable + ?Sized>(&self) -> Result<&T> {
        T::ref_from_bytes(self).map_err(|_| not_a::<T>(self.len()))
    }
}

impl Reserved {
    /// Its bytes as a `T`, such as `[f64]`, to fill in place.
    pub fn view_mut<T: FromBytes + IntoBytes + KnownLayout + ?Sized>(&mut self) -> Result<&mut T> {
        let size = self.len();
        T::mut_from_bytes(self).map_err(|_| not_a::<T>(size))
    }
}
