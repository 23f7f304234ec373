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
}

impl Errand {
    /// Whether this get asks for a further task. A number in the pattern may count rounds.
    pub(crate) fn is_repeated_by(&self, object: u32, pattern: &[u8]) -> bool {
        object == self.object && Key::new(0, pattern) == Key::new(0, &self.pattern)
    }
}

/// To come before each get.
pub(super) fn asks(errand: &mut Option<Errand>, get: &Question<'_>) {
    errand.take_if(|it| it.has_put && it.is_repeated_by(get.object, get.text));
}

/// Follows an effect, which begins at this position.
pub(super) fn note(errand: &mut Option<Errand>, entry: &Entry<'_>, start: u64) {
    let Question { call, object, text } = entry.question;
    if call == Call::Get && !is_exact(text) {
        asks(errand, &entry.question);
        errand.get_or_insert_with(|| Errand {
            object,
            pattern: text.into(),
            start,
            has_put: false,
        });
    } else if let (Call::Put | Call::Clear, Some(errand)) = (call, errand) {
        errand.has_put = true;
    }
}
