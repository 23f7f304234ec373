//! What the library does before `main`.

use std::ptr;

use nix::libc;

unsafe extern "C" {
    static stdin: *mut libc::FILE;
    static stdout: *mut libc::FILE;
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = buffer_as_on_a_terminal;

/// A module's output goes to a pipe, where stdio would hold it back and lose it in a crash.
/// With line-buffered input as well, a read first flushes a prompt that has no newline.
extern "C" fn buffer_as_on_a_terminal() {
    if std::env::var_os(sng_wire::ticket::VARIABLE).is_some() {
        // SAFETY: libc has set up its streams by now, and `main` has not used them.
        unsafe {
            libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
            libc::setvbuf(stdin, ptr::null_mut(), libc::_IOLBF, 0);
        }
    }
}
