//! The messages that a pipe's reader has been sent ahead of its program.
//!
//! Another process of that module may go on where the first has stopped, so they are kept until
//! one says that it is past them. A position counts each message as its bytes and one more.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};

#[derive(Default)]
pub(super) struct Lent {
    pub(super) messages: VecDeque<Bytes>,
    start: u64,
}

impl Lent {
    /// The position of the first that is kept.
    pub(super) fn start(&self) -> u64 {
        self.start
    }

    /// Drops all that lies before `position`. False if that is further than anything was lent.
    pub(super) fn pass(&mut self, position: u64) -> bool {
        while let Some(distance @ 1..) = position.checked_sub(self.start) {
            let Some(first) = self.messages.front_mut() else { return false };
            match usize::try_from(distance).ok().filter(|&it| it <= first.len()) {
                Some(count) => {
                    first.advance(count);
                    self.start = position;
                }
                None => {
                    self.start += first.len() as u64 + 1;
                    self.messages.pop_front();
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_may_fall_inside_a_message_or_on_an_empty_one() {
        let messages = ["abc", "", "de"].map(Bytes::from).into();
        let mut lent = Lent { messages, start: 0 };
        for (position, left) in [(2, "c||de"), (1, "c||de"), (4, "|de"), (5, "de"), (8, "")] {
            assert!(lent.pass(position));
            assert_eq!(Vec::from(lent.messages.clone()).join(&b'|'), left.as_bytes());
        }
        assert!(lent.messages.is_empty() && !lent.pass(9));
    }
}
