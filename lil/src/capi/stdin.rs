//! Whether a C program has read on in its standard input, which a commit cannot save.

use std::ffi::c_int;
use std::slice;

use nix::libc::FILE;
use sng_wire::journal::checksum;

unsafe extern "C" {
    static mut stdin: *mut FILE;
    fn ftrylockfile(stream: *mut FILE) -> c_int;
    fn funlockfile(stream: *mut FILE);
}

/// The start of glibc's `FILE`. Its `getc_unlocked` compiles that into programs, so it never changes.
#[repr(C)]
struct Head {
    _flags: c_int,
    next: *const u8,
    end: *const u8,
    start: *const u8,
}

/// Stands for a place in `stdin`. A pipe has no offset, so this is the buffer and the place in that.
#[derive(PartialEq)]
pub(super) struct Place {
    next: usize,
    buffer: u32,
}

impl Place {
    /// `None` while another thread is reading, or with another C library.
    pub(super) fn now() -> Option<Self> {
        // SAFETY: glibc keeps the stream valid, even once it is closed. Under its lock, the bytes from
        // `start` to `end` are its buffer's, if it has one.
        unsafe {
            (cfg!(target_env = "gnu") && ftrylockfile(stdin) == 0).then(|| {
                let Head { next, end, start, .. } = stdin.cast::<Head>().read();
                let buffer = match end.addr().saturating_sub(start.addr()) {
                    0 => 0,
                    len => checksum(slice::from_raw_parts(start, len)),
                };
                funlockfile(stdin);
                Self { next: next.addr(), buffer }
            })
        }
    }
}
