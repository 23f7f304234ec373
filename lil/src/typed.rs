//! Numbers, arrays and `#[repr(C)]` structs as values, in the layout that C and Fortran give them.

use std::any::type_name;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::{Borrowed, Error, Put, Reserved, Result, Space, Tuple};

fn not_a<T: ?Sized>(size: usize) -> Error {
    Error::WrongType { size, wanted: type_name::<T>() }
}

impl Space {
    /// Puts a value's bytes. A struct needs the derives of the `zerocopy` crate.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// use zerocopy::{FromBytes, Immutable, IntoBytes};
    ///
    /// #[derive(FromBytes, IntoBytes, Immutable)]
    /// #[repr(C)]
    /// struct Rows {
    ///     first: i32,
    ///     count: i32,
    /// }
    ///
    /// tasks.put_value("t1", &Rows { first: 40, count: 10 })?;
    /// let task = tasks.get("t*")?;
    /// assert_eq!(task.value_as::<Rows>()?.count, 10);
    /// assert!(matches!(task.value_as::<u32>(), Err(lil::Error::WrongType { size: 8, .. })));
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn put_value<T: IntoBytes + Immutable + ?Sized>(
        &self,
        name: impl AsRef<[u8]>,
        value: &T,
    ) -> Result<Put> {
        self.put(name, value.as_bytes())
    }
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
