//! The tasks that one thread of a joiner has in hand.
//!
//! An errand begins with a take by a wildcard. It ends when the thread has put something and asks again.
//! It follows from the thread's journal alone, so a resumed run finds it again.

use sng_store::pattern::is_exact;
use sng_wire::journal::{Call, Entry, Question};
use sng_wire::tasks::Key;

pub(crate) struct Errand {
    pub(crate) object: u32,
    pub(crate) pattern: Vec<u8>,
    /// Where its first take begins in the journal.
    pub(super) start: u64,
    /// Until then, putting back what it has taken undoes it.
    pub(crate) has_put: bool,
    last: Step,
}

/// How its latest calls have gone.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Working,
    /// It has read, counted or taken something besides its task.
    Looked,
    PutAfterLook,
}

impl Errand {
    /// Whether, if the thread ends now, it may have seen a sign to stop and then put a last message.
    pub(crate) fn may_be_farewell(&self) -> bool {
        self.last == Step::PutAfterLook
    }

    /// Whether this get asks for a further task. A number in the pattern may count rounds.
    pub(crate) fn is_repeated_by(&self, object: u32, pattern: &[u8]) -> bool {
        object == self.object && Key::new(0, pattern) == Key::new(0, &self.pattern)
    }
}

/// To come before each get.
pub(super) fn asks(errand: &mut Option<Errand>, get: &Question<'_>) {
    errand.take_if(|it| it.has_put && it.is_repeated_by(get.object, get.text));
}

/// Follows an entry, which begins at this position.
pub(super) fn note(errand: &mut Option<Errand>, entry: &Entry<'_>, start: u64) {
    let Question { call, object, text } = entry.question;
    let is_wild_take = entry.is_take() && !is_exact(text);
    if is_wild_take {
        asks(errand, &entry.question);
    }
    let Some(open) = errand else {
        let (has_put, last) = (false, Step::Working);
        *errand =
            is_wild_take.then(|| Errand { object, pattern: text.into(), start, has_put, last });
        return;
    };
    let is_put = matches!(call, Call::Put | Call::Clear) && entry.is_effect();
    open.has_put |= is_put;
    open.last = match open.last {
        Step::Working if is_put => Step::Working,
        _ if is_put => Step::PutAfterLook,
        last if is_wild_take && open.is_repeated_by(object, text) => last,
        _ => Step::Looked,
    };
}
