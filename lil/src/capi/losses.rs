//! Data that a call drops without any daemon hearing of it.
//!
//! A C program can ignore the failure, and old ones do, so the module's page tells the run.

use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;

use super::codes::{FOPEN_ER, OPEN_ER};
use super::handles::Handle;
use crate::{Error, Module, Result, fork};

/// Why the first `cnf_open` that returned each of its two failure values did.
static FAILED_OPENS: [(c_int, OnceLock<String>); 2] =
    [(FOPEN_ER, OnceLock::new()), (OPEN_ER, OnceLock::new())];

fn failed_open(id: c_int) -> Option<&'static OnceLock<String>> {
    FAILED_OPENS.iter().find(|(code, _)| *code == id).map(|(_, cause)| cause)
}

pub(super) fn open_failed(code: c_int, error: &Error) {
    failed_open(code).map(|cause| fork::get_or_init(cause, || error.to_string()));
}

/// `text` follows the module's name.
pub(super) fn note(text: fmt::Arguments<'_>) {
    let (Ok(module), text) = (Module::join(), text.to_string()) else { return };
    if let Some(page) = module.page() {
        page.note_loss(&text);
    }
    // The page does not outlive the run, and a resumed one must not get past the loss.
    if let Some(journal) = module.journal().filter(|it| it.recovery.is_durable) {
        let _ = journal.spoil(&text);
    }
}

/// Takes back one note, since the program has made its loss good.
pub(super) fn retract() {
    Module::join().ok().and_then(Module::page).inspect(|page| page.retract_loss());
}

/// Runs a call that stores or sends data through the handle `id`.
#[inline]
pub(super) fn storing<T>(id: c_int, call: impl FnOnce() -> Result<T>) -> Result<T> {
    call().inspect_err(|error| _ = dropped(id, error))
}

/// Such a call has failed. True if that is noted as a loss.
#[cold]
pub(super) fn dropped(id: c_int, error: &Error) -> bool {
    if let Some(cause) = failed_open(id).and_then(OnceLock::get) {
        note(format_args!("lost what it wrote after cnf_open had failed: {cause}"));
        return true;
    }
    let Ok(handle) = Handle::get(id) else { return false };
    let is_lost = match error {
        Error::Inherited => handle.file.as_ref().is_some_and(|file| file.disown()),
        Error::NameTooLong | Error::WrongKind { .. } | Error::NoMemory(_) => true,
        Error::Join(_) | Error::Lost(_) | Error::MidCall => true,
        _ => false,
    };
    if is_lost {
        note(format_args!("lost what it wrote to {:?}: {error}", handle.binding.name));
    }
    is_lost
}

/// A forked child that opens a file itself has seen that it cannot write to its parent's handles.
pub(super) fn reopened(handle: &Handle) {
    // Only in a child, since the search grows with every open.
    if fork::generation() == 0 {
        return;
    }
    let target = |it: &Handle| (it.binding.daemon, it.binding.object);
    let same = Handle::all().filter(|it| target(it) == target(handle));
    same.filter_map(|it| it.file.as_ref()).filter(|file| file.forgive()).for_each(|_| retract());
}
