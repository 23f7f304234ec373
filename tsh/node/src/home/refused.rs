//! What an object has had to refuse, and has not been given again.
//!
//! Old programs ignore the result of a put, so being told of a failure does not make it good.

use hashbrown::HashMap;

use crate::limits::REFUSED_PUTS;

struct Entry {
    module: u32,
    order: u64,
    reason: String,
}

/// By tuple's name. A pipe's messages have none, and are never made good: another write cannot be
/// told from the next.
#[derive(Default)]
pub(super) struct Refused {
    entries: HashMap<Box<[u8]>, Entry>,
    count: u64,
}

impl Refused {
    /// False if there are too many to remember.
    pub(super) fn note(&mut self, name: &[u8], module: u32, reason: &str) -> bool {
        let fits = self.entries.len() < REFUSED_PUTS || self.entries.contains_key(name);
        if fits {
            self.count += 1;
            let entry = Entry { module, order: self.count, reason: reason.into() };
            self.entries.entry(name.into()).or_insert(entry);
        }
        fits
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// True if that has made good the last one.
    #[inline]
    pub(super) fn stored(&mut self, name: &[u8]) -> bool {
        !self.is_empty() && self.entries.remove(name).is_some() && self.is_empty()
    }

    /// Forgets the losses of the chosen modules, and gives each one's in words that follow its name.
    pub(super) fn take(
        &mut self,
        is_pipe: bool,
        chosen: impl Fn(u32) -> bool,
    ) -> Vec<(u32, String)> {
        let mut entries = Vec::from_iter(self.entries.extract_if(|_, it| chosen(it.module)));
        entries.sort_by_key(|(_, it)| (it.module, it.order));
        let describe = |all: &[(Box<[u8]>, Entry)]| {
            let (name, Entry { module, reason, .. }) = (all[0].0.escape_ascii(), &all[0].1);
            let what = match all.len() - 1 {
                _ if is_pipe => "a message".into(),
                0 => format!("the tuple \"{name}\""),
                others => format!("the tuple \"{name}\" and {others} more"),
            };
            (*module, format!("lost {what}: {reason}"))
        };
        entries.chunk_by(|a, b| a.1.module == b.1.module).map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_never_stored_is_told_and_only_once() {
        let mut refused = Refused::default();
        for (name, module) in [("t3", 1), ("t1", 1), ("t2", 1), ("t1", 1), ("r", 2)] {
            assert!(refused.note(name.as_bytes(), module, "no room"));
        }
        refused.stored(b"t3");
        let first = (1, "lost the tuple \"t1\" and 1 more: no room".into());
        assert_eq!(refused.take(false, |module| module == 1), [first]);
        assert_eq!(refused.take(false, |_| true), [(2, "lost the tuple \"r\": no room".into())]);
    }

    #[test]
    fn past_the_limit_only_a_repeat_is_taken() {
        let mut refused = Refused::default();
        let mut note = |number: usize| refused.note(&number.to_le_bytes(), 0, "");
        assert!((0..REFUSED_PUTS).all(&mut note) && note(0) && !note(REFUSED_PUTS));
    }
}
