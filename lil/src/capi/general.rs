//! Joining, opening, closing and the module's settings.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use sng_wire::limits::TICKET_BYTES;

use super::codes::{CLOSE_ER, FOPEN_ER, INIT_ER, OPEN_ER};
use super::handles::Handle;
use super::open_file::OpenFile;
use super::pointers;
use super::report::{OPENS, complain, guard, to_int, trace};
use crate::file::MODE_BYTES;
use crate::module::Object;
use crate::{Error, File, Module, fork};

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
        let module = Module::join()?;
        let (binding, object) = module.find(&name)?;
        let mut file = None;
        match object {
            Object::Space(space) => space.connect()?,
            Object::PipeReader(reader) => reader.connect()?,
            Object::PipeWriter(writer) => writer.connect()?,
            Object::File(remote) => {
                // SAFETY: for a file, `mode` is a string. A null one is refused as an empty one.
                let mode = unsafe { pointers::text(mode, MODE_BYTES, "mode") }.unwrap_or_default();
                match File::open(remote, module.name(), mode) {
                    Ok(opened) => file = Some(OpenFile::new(opened)),
                    Err(error) => {
                        complain("cnf_open", &error);
                        return Ok(FOPEN_ER);
                    }
                }
            }
        }
        let id = Handle { module, binding, object, file }.register()?;
        trace(module, OPENS, format_args!("cnf_open({name:?}) = {id}"));
        Ok(id)
    })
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
        let args = Module::join()?.args();
        let copy = |at| {
            let text = format!("{}\0", args.get(at).map_or("", String::as_str));
            AtomicPtr::new(text.into_bytes().leak().as_mut_ptr().cast())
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
