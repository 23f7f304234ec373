//! Connections whose next request cannot be carried out yet. Their later requests wait behind it.

use crate::link::Peer;

#[derive(Default)]
pub(super) struct Stalls {
    for_recall: Vec<Peer>,
    has_recall_ended: bool,
    /// Each with the object that it puts in.
    for_room: Vec<(Peer, usize)>,
    /// The memory in use when the last of those was turned away.
    full_at: usize,
    is_room_worth_trying: bool,
}

impl Stalls {
    pub(super) fn wait_for_recall(&mut self, peer: Peer) {
        self.for_recall.push(peer);
    }

    pub(super) fn wait_for_room(&mut self, peer: Peer, object: usize, memory: usize) {
        self.for_room.push((peer, object));
        self.full_at = self.full_at.max(memory);
    }

    pub(super) fn recall_ended(&mut self) {
        self.has_recall_ended = true;
    }

    /// Something other than a fall in memory may let a put through, such as a new waiter.
    #[inline]
    pub(super) fn retry_room(&mut self) {
        self.is_room_worth_trying = true;
    }

    /// Nothing is dealt meanwhile, or the same tuple could be recalled for ever.
    #[inline]
    pub(super) fn awaits_recall(&self) -> bool {
        !self.for_recall.is_empty()
    }

    pub(super) fn for_room(&self) -> &[(Peer, usize)] {
        &self.for_room
    }

    /// Removes and returns those that should try again, longest waiting first.
    #[inline]
    pub(super) fn due(&mut self, memory: usize) -> Vec<Peer> {
        let mut due = Vec::new();
        if std::mem::take(&mut self.has_recall_ended) {
            due.append(&mut self.for_recall);
        }
        if std::mem::take(&mut self.is_room_worth_trying) || memory < self.full_at {
            due.extend(self.for_room.drain(..).map(|(peer, _)| peer));
            self.full_at = 0;
        }
        due
    }

    pub(super) fn forget(&mut self, peer: Peer) {
        self.for_recall.retain(|&other| other != peer);
        self.for_room.retain(|&(other, _)| other != peer);
    }
}
