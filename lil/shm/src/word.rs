//! The atomic word that all shared structures are made of.
#![allow(unsafe_code, reason = "the promise that a type suits shared memory")]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, Ordering, fence};

/// A type that can lie in memory which another process writes.
///
/// # Safety
/// It is `repr(C)` and made of [`Word`]s alone. [`shared!`](crate::shared) sees to that.
pub unsafe trait Shared: Sync {}

// SAFETY: it is the word.
unsafe impl Shared for Word {}

// SAFETY: an array has nothing but its elements.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

/// Declares a struct that is [`Shared`].
#[macro_export]
macro_rules! shared {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
    }) => {
        $(#[$meta])*
        #[repr(C)]
        $visibility struct $name {
            $($(#[$field_meta])* $field_visibility $field: $type),*
        }

        #[allow(unsafe_code, reason = "the compiler checks each field")]
        // SAFETY: it is `repr(C)`, and each field is `Shared`.
        unsafe impl $crate::Shared for $name where $($type: $crate::Shared),* {}
    };
}

/// In a debug build, gives a test's [probe](crate::probe) the chance to carry out an access.
macro_rules! probed {
    ($access:expr, $real:expr) => {{
        #[cfg(debug_assertions)]
        let answer = {
            use $crate::probe::Access::*;
            $crate::probe::intercept($access)
        };
        #[cfg(not(debug_assertions))]
        let answer: Option<u64> = None;
        match answer {
            Some(answer) => answer,
            None => $real,
        }
    }};
}

pub(crate) use probed;

/// 64 bits of shared memory.
#[repr(transparent)]
pub struct Word(pub(crate) AtomicU64);

impl Word {
    /// A load with no ordering, as under a lock.
    #[inline]
    pub fn get(&self) -> u64 {
        self.load(Relaxed)
    }

    /// A store with no ordering, as under a lock.
    #[inline]
    pub fn set(&self, value: u64) {
        self.store(value, Relaxed);
    }

    /// A load after which all is seen that came before the [`Self::publish`] of its value.
    #[inline]
    pub fn acquire(&self) -> u64 {
        self.load(Acquire)
    }

    /// A store that follows all earlier ones, also for whoever repairs after this process's death.
    #[inline]
    pub fn publish(&self, value: u64) {
        self.store(value, Release);
    }

    /// Adds to a word that nobody else is writing.
    #[inline]
    pub fn add(&self, more: u64) {
        self.set(self.get().wrapping_add(more));
    }

    /// The reverse of [`Self::add`].
    #[inline]
    pub fn subtract(&self, less: u64) {
        self.add(less.wrapping_neg());
    }

    /// A sequentially consistent compare-and-swap. True if it swapped.
    #[inline]
    pub fn swap_if(&self, old: u64, new: u64) -> bool {
        let real = || self.0.compare_exchange(old, new, SeqCst, SeqCst).unwrap_or_else(|it| it);
        probed!(SwapIf(self, old, new), real()) == old
    }

    /// Changes a word that others may be changing too, and returns what it held.
    #[inline]
    pub fn update(&self, change: impl Fn(u64) -> u64) -> u64 {
        loop {
            let old = self.get();
            if self.swap_if(old, change(old)) {
                return old;
            }
        }
    }

    /// A load that no earlier [`Self::swap_if`] is put off past. It pairs with [`Self::fence`].
    #[inline]
    pub fn get_after_swap(&self) -> u64 {
        self.load(SeqCst)
    }

    /// A memory fence.
    #[inline]
    pub fn fence(order: Ordering) {
        probed!(Fence(order), {
            fence(order);
            0
        });
    }

    #[inline]
    fn load(&self, order: Ordering) -> u64 {
        probed!(Load(self, order), self.0.load(order))
    }

    #[inline]
    fn store(&self, value: u64, order: Ordering) {
        probed!(Store(self, value, order), {
            self.0.store(value, order);
            0
        });
    }
}

/// Lets a test stand between a thread and shared memory: to stop it at any step, to choose who runs
/// next, or to supply a model checker's atomics. Release builds have none of this.
#[cfg(debug_assertions)]
pub mod probe {
    use std::cell::RefCell;
    use std::rc::Rc;
    use std::sync::atomic::Ordering;

    use super::Word;

    /// What a thread is about to do.
    #[derive(Clone, Copy)]
    pub enum Access<'a> {
        /// Load a word.
        Load(&'a Word, Ordering),
        /// Store a value.
        Store(&'a Word, u64, Ordering),
        /// Swap the first value for the second. The answer is what the word held.
        SwapIf(&'a Word, u64, u64),
        /// Make a fence.
        Fence(Ordering),
        /// Copy bytes out.
        Read,
        /// Copy bytes in, or zero them.
        Write,
        /// Sleep while the low half of a word has this value.
        Sleep(&'a Word, u32),
        /// Wake whoever sleeps on a word.
        Wake(&'a Word),
        /// Let a moment pass while polling. The answer is 1 to go on, and 0 if the time is up.
        Pause,
    }

    /// It gives an access's result, or `None` to have the real one made.
    pub type Probe = Rc<dyn Fn(Access<'_>) -> Option<u64>>;

    thread_local! {
        static PROBE: RefCell<Option<Probe>> = const { RefCell::new(None) };
    }

    /// Sets this thread's probe, and returns the one before.
    pub fn install(probe: Option<Probe>) -> Option<Probe> {
        PROBE.replace(probe)
    }

    pub(crate) fn intercept(access: Access<'_>) -> Option<u64> {
        PROBE.try_with(|probe| probe.borrow().clone()).ok()??(access)
    }
}
