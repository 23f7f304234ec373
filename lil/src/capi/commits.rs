//! `sng_restore` and `sng_commit`, and the handles that a commit carries.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use nix::libc;

use super::codes::{COMMIT_ER, TOO_LARGE};
use super::handles::Handle;
use super::open_file::OpenFile;
use super::report::{complain, guard, to_int};
use super::{losses, pointers, stdin};
use crate::checkpoint::not_restored;
use crate::fork::PerProcess;
use crate::module::Object;
use crate::{Error, File, Module, Result};

/// How often spaces and pipes may be opened between the restore and a commit.
const CARRIED_HANDLES: usize = 1024;

/// What a process knows from its restore on.
struct Restored {
    /// The size of the buffer, which no commit may exceed.
    room: usize,
    input: Option<stdin::Place>,
    /// The files that were open then, by their handles.
    kept: Vec<&'static OpenFile>,
    /// The number of the last handle then, and of the last that has been looked at since.
    first: c_int,
    last: c_int,
    /// The names that the handles in between stand for. Files are closed, and only use up numbers,
    /// so those that follow each other count under the first one's name.
    opened: Vec<(&'static Handle, u32)>,
    /// The files among them that were open when last looked at.
    late: Vec<&'static OpenFile>,
}

fn restored() -> MutexGuard<'static, Option<Restored>> {
    static RESTORED: LazyLock<PerProcess<Mutex<Option<Restored>>>> =
        LazyLock::new(Default::default);
    RESTORED.get().lock().unwrap_or_else(PoisonError::into_inner)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_restore(state: *mut c_void, size: c_int) -> c_int {
    guard("sng_restore", COMMIT_ER, || {
        // SAFETY: `state` has room for `size` bytes.
        let buffer = unsafe { pointers::bytes_mut(state, pointers::length(size)?) }?;
        let (module, mut restored) = (Module::join()?, restored());
        let is_first = restored.is_none();
        let result = restore(module, &mut restored, buffer);
        // A program that went on would take this for a first life, or its buffer for the state.
        if let Some(error) = result.as_ref().err().filter(|_| is_first) {
            losses::note(format_args!("could not take up its last commit: {error}"));
        }
        match result? {
            length if length <= buffer.len() => Ok(to_int(length)),
            length => {
                let text = format!("its last commit has {length} bytes, and the buffer {size}");
                losses::note(format_args!("could not be restored: {text}"));
                complain("sng_restore", &Error::Invalid(text));
                Ok(TOO_LARGE)
            }
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_commit(state: *const c_void, size: c_int) -> c_int {
    guard("sng_commit", COMMIT_ER, || {
        // SAFETY: `state` holds `size` bytes.
        let state = unsafe { pointers::bytes(state, pointers::length(size)?) }?;
        let (module, mut restored) = (Module::join()?, restored());
        let restored = restored.as_mut().ok_or_else(not_restored)?;
        if state.len() > restored.room {
            return Err(Error::Invalid(format!(
                "{size} bytes would not fit in the {} that sng_restore was given",
                restored.room
            )));
        }
        if restored.input.as_ref().zip(stdin::Place::now()).is_some_and(|it| *it.0 != it.1) {
            return Err(Error::Invalid(
                "standard input has been read since sng_restore, and a replacement would get that \
                 part again; read it all before, or from a file object"
                    .into(),
            ));
        }
        let handles = restored.encode_handles()?;
        let open = restored.kept.iter().chain(&restored.late).copied();
        with_files(module, open, |files| {
            module.checkpoints().commit(module.journal(), state, &handles, files)
        })?;
        Ok(0)
    })
}

/// Returns the state's length. It is copied if it fits.
fn restore(
    module: &'static Module,
    restored: &mut Option<Restored>,
    buffer: &mut [u8],
) -> Result<usize> {
    let files = Handle::all().filter_map(|handle| handle.file.as_ref());
    let kept = Vec::from_iter(files.filter(|file| file.is_open()));
    let saved = with_files(module, kept.iter().copied(), |files| {
        module.checkpoints().restore(module.journal(), files)
    })?;
    let (room, first) = (buffer.len(), to_int(Handle::all().count()));
    let (input, (opened, late)) = (stdin::Place::now(), Default::default());
    *restored = Some(Restored { room, input, kept, first, last: first, opened, late });
    let Some(saved) = saved else { return Ok(0) };
    reopen_handles(module, first, &saved.handles)?;
    if let Some(buffer) = buffer.get_mut(..saved.state.len()) {
        buffer.copy_from_slice(&saved.state);
    }
    Ok(saved.state.len())
}

/// Shows `call` those of the files that are open, with the program's streams flushed.
fn with_files<T>(
    module: &Module,
    files: impl Iterator<Item = &'static OpenFile>,
    call: impl FnOnce(&mut [&mut File]) -> Result<T>,
) -> Result<T> {
    if module.journal().is_some() {
        // SAFETY: a null pointer stands for every stream that is open for output.
        unsafe { libc::fflush(ptr::null_mut()) };
    }
    let mut locked = files.map(OpenFile::lock).collect::<Result<Vec<_>>>()?;
    call(&mut Vec::from_iter(locked.iter_mut().filter_map(|slot| slot.as_deref_mut())))
}

impl Restored {
    /// The number before the first, and then each count and name after a NUL.
    fn encode_handles(&mut self) -> Result<Vec<u8>> {
        while let Some(handle) = self.last.checked_add(1).and_then(Handle::find) {
            self.last += 1;
            self.late.extend(&handle.file);
            match self.opened.last_mut() {
                Some((last, count)) if last.file.is_some() && handle.file.is_some() => *count += 1,
                _ => self.opened.push((handle, 1)),
            }
        }
        self.late.retain(|file| file.is_open());
        if self.opened.iter().filter(|(handle, _)| handle.file.is_none()).count() > CARRIED_HANDLES
        {
            return Err(Error::Invalid(format!(
                "spaces and pipes have been opened more than {CARRIED_HANDLES} times since \
                 sng_restore; open each once, before that"
            )));
        }
        let entry = |(handle, count): &(&Handle, u32)| format!("\0{count} {}", handle.binding.name);
        Ok(self.opened.iter().map(entry).fold(self.first.to_string(), |all, it| all + &it).into())
    }
}

/// Gives the same numbers to the same objects.
fn reopen_handles(module: &'static Module, first: c_int, saved: &[u8]) -> Result<()> {
    let mut entries = str::from_utf8(saved).map_err(|_| Error::bad_reply())?.split('\0');
    let saved_first = entries.next().unwrap_or_default();
    if saved_first != first.to_string() {
        return Err(Error::Invalid(format!(
            "cnf_open has given {first} handles so far, and {saved_first} in the process that committed"
        )));
    }
    for entry in entries {
        let (count, name) = entry.split_once(' ').ok_or_else(Error::bad_reply)?;
        let (binding, object) = module.find(name, || false)?;
        Handle::connect(object)?;
        for _ in 0..count.parse::<u32>().map_err(|_| Error::bad_reply())? {
            let file = matches!(object, Object::File(_)).then(OpenFile::closed);
            Handle { module, binding, object, file }.register()?;
        }
    }
    Ok(())
}
