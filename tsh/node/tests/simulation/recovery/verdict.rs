//! Whether a program has found its known answer.

use std::fmt::Debug;

/// What went wrong, if anything did.
pub type Verdict = Result<(), String>;

pub fn compare<T: Debug + PartialEq>(found: T, expected: T) -> Verdict {
    (found == expected).then_some(()).ok_or(format!("has {found:?} for {expected:?}"))
}
