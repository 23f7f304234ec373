//! What the library does before `main`, and after it.

use std::ptr;
use std::sync::atomic::Ordering;

use nix::libc;

use super::handles::Handle;
use super::open_file::EXITING;
use super::report::guard;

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

/// So low a number runs after the program's own exit handlers and destructors. Whatever is written
/// later still, goes straight to its file.
#[used]
#[unsafe(link_section = ".fini_array.00099")]
static AFTER_MAIN: extern "C" fn() = flush_all;

extern "C" fn flush_all() {
    EXITING.store(true, Ordering::Relaxed);
    for file in Handle::all().filter_map(|handle| handle.file.as_ref()) {
        guard("at exit", (), || file.flush_at_exit());
    }
}
