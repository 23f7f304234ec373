//! The number of a connection.

/// One connection. Numbers are small and are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Peer(pub(super) usize);

impl Peer {
    /// The reverse of [`Peer::number`].
    pub fn numbered(number: usize) -> Self {
        Self(number)
    }

    /// An index for tables of connections.
    pub fn number(self) -> usize {
        self.0
    }
}
