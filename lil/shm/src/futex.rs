//! Sleeping on a shared word, and having the kernel mark one when a thread dies.
#![allow(unsafe_code, reason = "system calls that the C library does not wrap")]

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::time::TimeSpec;

use crate::word::probed;
use crate::{Region, Word};

/// The half of a word that the kernel looks at.
fn low_half(word: &Word) -> *mut u32 {
    word.0.as_ptr().cast::<u32>().wrapping_add(cfg!(target_endian = "big").into())
}

/// Sleeps for up to `time` if the word's low half is `value`. False if a signal has woken it.
///
/// The kernel ignores `mark`, but shows it in `/proc`.
pub fn sleep(word: &Word, value: u32, time: Duration, mark: usize) -> bool {
    let time = TimeSpec::from_duration(time);
    let real = || {
        let (time, none) = (ptr::from_ref::<libc::timespec>(time.as_ref()), ptr::null::<u32>());
        // SAFETY: the kernel only reads the word and the time.
        let result = unsafe {
            libc::syscall(
                libc::SYS_futex,
                low_half(word),
                libc::FUTEX_WAIT,
                value,
                time,
                none,
                mark,
            )
        };
        u64::from(Errno::result(result) != Err(Errno::EINTR))
    };
    probed!(Sleep(word, value), real()) != 0
}

/// Wakes the thread that sleeps on the word, if one does.
pub fn wake(word: &Word) {
    probed!(Wake(word), {
        // SAFETY: the kernel uses only the word's address.
        unsafe { libc::syscall(libc::SYS_futex, low_half(word), libc::FUTEX_WAKE, 1) };
        0
    });
}

/// A robust list of one entry, as `set_robust_list(2)` describes it. It is in our own memory.
#[repr(C)]
struct RobustList {
    first: usize,
    futex_offset: usize,
    pending: usize,
    entry: usize,
}

/// Keeps a thread's id in a shared word for as long as that thread lives, however it ends.
///
/// It replaces the C library's list, so the thread must use no robust mutex.
pub struct Lifeline {
    region: Arc<Region>,
    offset: u64,
    _list: Box<RobustList>,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Lifeline {
    /// `None` if the region has no word at `offset`. Where the kernel refuses, only a drop is seen.
    pub fn hold(region: Arc<Region>, offset: u64) -> Option<Self> {
        let word = region.at::<Word>(offset)?;
        word.set(nix::unistd::gettid().as_raw().unsigned_abs().into());
        let mut list = Box::new(RobustList { first: 0, futex_offset: 0, pending: 0, entry: 0 });
        list.first = (&raw const list.entry).expose_provenance();
        list.entry = (&raw const *list).expose_provenance();
        list.futex_offset = low_half(word).addr().wrapping_sub(list.first);
        set_robust_list(&raw const *list);
        Some(Self { region, offset, _list: list, _stays_on_its_thread: PhantomData })
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        set_robust_list(ptr::null());
        self.region.at::<Word>(self.offset).inspect(|word| word.set(libc::FUTEX_OWNER_DIED.into()));
    }
}

fn set_robust_list(list: *const RobustList) {
    // SAFETY: the list and its word stay in place until this is called again, with none.
    unsafe { libc::syscall(libc::SYS_set_robust_list, list, 3 * size_of::<usize>()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_marks_the_word_of_a_thread_that_has_not_let_go() {
        let region = Arc::new(Region::anonymous(4096).unwrap());
        let theirs = region.clone();
        let thread = std::thread::spawn(move || {
            std::mem::forget(Lifeline::hold(theirs.clone(), 8));
            theirs.at::<Word>(8).unwrap().get()
        });
        let (alive, dead) = (thread.join().unwrap(), u64::from(libc::FUTEX_OWNER_DIED));
        assert!(alive != 0 && alive & dead == 0);
        assert_eq!(region.at::<Word>(8).unwrap().get(), dead);
    }
}
