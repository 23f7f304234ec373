//! Arrays that are big-endian inside an object and in host order in the program.

use std::borrow::Cow;
use std::ffi::{c_int, c_long};

use crate::{Error, Result};

/// `SNG_XDR_CHAR`, which needs no conversion: a plain call is an XDR call of this type.
pub(super) const PLAIN: c_int = 0;

/// The width of one element of an array.
#[derive(Clone, Copy)]
pub(super) struct Element(usize);

impl Element {
    /// From an `SNG_XDR_*` constant.
    #[inline]
    pub(super) fn of(kind: c_int) -> Result<Self> {
        let width = match kind {
            0 | 6 => 1,
            1 | 7 => 2,
            2 | 4 | 8 => 4,
            3 | 9 => size_of::<c_long>(),
            5 => 8,
            _ => return Err(Error::Invalid(format!("{kind} is not one of the SNG_XDR_ types"))),
        };
        Ok(Self(if cfg!(target_endian = "big") { 1 } else { width }))
    }

    /// Converts either way. Bytes after the last whole element stay as they are.
    #[inline]
    pub(super) fn convert(self, bytes: &mut [u8]) {
        fn reverse<const WIDTH: usize>(bytes: &mut [u8]) {
            bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|element| element.reverse());
        }
        match self.0 {
            2 => reverse::<2>(bytes),
            4 => reverse::<4>(bytes),
            8 => reverse::<8>(bytes),
            _ => {}
        }
    }

    /// The bytes to send. The program's buffer is left alone.
    #[inline]
    pub(super) fn encode(self, bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
        if self.0 == 1 {
            return Ok(bytes.into());
        }
        let mut copy = Vec::new();
        copy.try_reserve_exact(bytes.len()).map_err(|_| Error::NoMemory(bytes.len()))?;
        copy.extend_from_slice(bytes);
        self.convert(&mut copy);
        Ok(copy.into())
    }
}

/// Exports one call under its plain name and under both XDR spellings, which add a type.
///
/// The body is `unsafe fn(arguments.., Element) -> Result<c_int>`. The plain call first tries any
/// [short way](super::at_once) that is given.
macro_rules! export_with_xdr {
    ($plain:ident, $xdr:ident, $x:ident: $failure:expr, $body:ident($($arg:ident: $type:ty),*)) => {
        export_with_xdr!($plain, $xdr, $x: $failure, $body($($arg: $type),*), None);
    };
    ($plain:ident, $xdr:ident, $x:ident: $failure:expr, $body:ident($($arg:ident: $type:ty),*), $short:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $plain($($arg: $type),*) -> c_int {
            #[inline(never)]
            unsafe fn long($($arg: $type),*) -> c_int {
                export_with_xdr!(@call $plain, $failure, $body($($arg),*), $crate::capi::xdr::PLAIN)
            }
            // SAFETY: both ask of their pointers what the header does.
            unsafe { $crate::capi::at_once::attempt($failure, || $short).unwrap_or_else(|| long($($arg),*)) }
        }
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $xdr($($arg: $type,)* kind: c_int) -> c_int {
            export_with_xdr!(@call $xdr, $failure, $body($($arg),*), kind)
        }
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $x($($arg: $type,)* kind: c_int) -> c_int {
            export_with_xdr!(@call $x, $failure, $body($($arg),*), kind)
        }
    };
    (@call $name:ident, $failure:expr, $body:ident($($arg:ident),*), $kind:expr) => {
        $crate::capi::report::guard(stringify!($name), $failure, || {
            let element = $crate::capi::xdr::Element::of($kind)?;
            // SAFETY: the body asks of its pointers what the header does.
            unsafe { $body($($arg,)* element) }
        })
    };
}
pub(super) use export_with_xdr;
