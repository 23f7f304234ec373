//! Joining, opening, closing and the module's settings.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use sng_wire::limits::TICKET_BYTES;

use super::codes::{CLOSE_ER, FOPEN_ER, INIT_ER, OPEN_ER};
use super::handles::Handle;
use super::open_file::OpenFile;
use super::report::{OPENS, complain, guard, to_int, trace};
use super::{losses, pointers};
use crate::file::{IS_FAILING, MODE_BYTES, is_for_writing};
use crate::module::Object;
use crate::{Error, Module, fork};

const NORMAL_EXIT: c_int = 179;
const ARGS_MAX: usize = 10;

#[unsafe(no_mangle)]
extern "C" fn cnf_init() -> c_int {
    guard("cnf_init", INIT_ER, || Module::join().map(|_| 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cnf_open(name: *const c_char, mode: *const c_char) -> c_int {
    guard("cnf_open", OPEN_ER, || {
        // SAFETY: `name` is a string.
        let name = String::from_utf8_lossy(unsafe { pointers::text(name, TICKET_BYTES, "name") }?);
        // SAFETY: this is called only for a file, when `mode` is a string. A null one is refused as
        // an empty one.
        let mode = || unsafe { pointers::text(mode, MODE_BYTES, "mode") }.unwrap_or_default();
        let (mut failure, module) = (OPEN_ER, Module::join()?);
        let opened = module.find(&name, || is_for_writing(mode())).and_then(|(binding, object)| {
            let mut file = None;
            Handle::connect(object)?;
            if let Object::File(location) = object {
                failure = FOPEN_ER;
                file = Some(OpenFile::new(module.open_file(location, mode())?));
                module.journal().inspect(|_| heed_exit_status());
            }
            Ok(Handle { module, binding, object, file })
        });
        match opened {
            Ok(handle) => {
                if handle.file.is_some() {
                    losses::reopened(&handle);
                }
                let id = handle.register()?;
                trace(module, OPENS, format_args!("cnf_open({name:?}) = {id}"));
                Ok(id)
            }
            Err(error) => {
                complain("cnf_open", &error);
                losses::open_failed(failure, &error);
                Ok(failure)
            }
        }
    })
}

/// A worker that exits with a failure must leave its buffered output to its replacement.
fn heed_exit_status() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn note(status: c_int, _: *mut c_void) {
        IS_FAILING.store(!matches!(status & 0xff, 0 | NORMAL_EXIT), Ordering::Relaxed);
    }
    static IS_HEEDED: AtomicBool = AtomicBool::new(false);
    if !IS_HEEDED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler ignores its argument, does not unwind, and lives as long as the library.
        unsafe { on_exit(note, ptr::null_mut()) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn cnf_close(id: c_int) -> c_int {
    guard("cnf_close", CLOSE_ER, || {
        let handle = Handle::get(id)?;
        if let Object::PipeWriter(writer) = handle.object {
            writer.close()?;
        } else if let Some(file) = &handle.file {
            file.close()?;
        }
        trace(handle.module, OPENS, format_args!("cnf_close({:?})", handle.binding.name));
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cnf_term() -> ! {
    // SAFETY: the program asked for exactly this. Rust's own `exit` would refuse a second caller.
    unsafe { nix::libc::exit(NORMAL_EXIT) }
}

#[unsafe(no_mangle)]
extern "C" fn cnf_getP() -> c_int {
    guard("cnf_getP", INIT_ER, || Module::join().map(Module::processors).map(to_int))
}

#[unsafe(no_mangle)]
extern "C" fn sng_rank() -> c_int {
    guard("sng_rank", INIT_ER, || Module::join().map(Module::rank).map(to_int))
}

#[unsafe(no_mangle)]
extern "C" fn cnf_getf() -> c_int {
    guard("cnf_getf", INIT_ER, || Module::join().map(Module::factor).map(to_int))
}

#[unsafe(no_mangle)]
extern "C" fn cnf_gett() -> c_int {
    guard("cnf_gett", INIT_ER, || Module::join().map(Module::threshold).map(to_int))
}

#[unsafe(no_mangle)]
extern "C" fn cnf_getarg(index: c_int) -> *mut c_char {
    /// The addresses of leaked copies, which the program may write to, as `strtok` does.
    static ARGS: OnceLock<[AtomicPtr<c_char>; ARGS_MAX]> = OnceLock::new();
    guard("cnf_getarg", ptr::null_mut(), || {
        let args = Module::join()?.arg_bytes();
        let copy = |at: usize| {
            let text = [args.get(at).copied().unwrap_or_default(), b"\0"].concat();
            AtomicPtr::new(text.leak().as_mut_ptr().cast())
        };
        let copies = fork::get_or_init(&ARGS, || std::array::from_fn(copy));
        (usize::try_from(index).ok().and_then(|at| copies.get(at)))
            .map(|text| text.load(Ordering::Relaxed))
            .ok_or_else(|| Error::Invalid(format!("{index} is not from 0 to {}", ARGS_MAX - 1)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn wall_clock() -> f64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    now.as_secs() as f64 * 1e6 + f64::from(now.subsec_micros())
}
