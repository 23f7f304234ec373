//! How a connection's next bytes are to be received.
//!
//! A multishot receive suits small frames. But it pulls all that has come through the pool before we
//! see any, so a large body would be copied, and a long stream would leave the cache before it is used.

use super::pool::BUFFER_BYTES;

/// After many bytes at once, this many receives are made singly in case more follow.
const SINGLE_RECEIVES: u8 = 64;

/// What one receive of a stream brings at most.
const STREAM_BYTES: usize = 128 * 1024;

#[derive(Debug, PartialEq)]
pub(super) enum Receive {
    Multishot,
    Single,
    /// Singly, and into this buffer.
    Stream(Box<[u8]>),
}

#[derive(Default)]
pub(super) struct Pace {
    /// Zero while the receives are multishot.
    singles_left: u8,
    is_multishot: bool,
    is_stream: bool,
    buffer: Option<Box<[u8]>>,
}

impl Pace {
    /// So many bytes have come, in this buffer or in one of the pool's.
    #[inline]
    pub(super) fn received(&mut self, len: usize, buffer: Option<Box<[u8]>>) {
        self.buffer = buffer;
        if len >= BUFFER_BYTES as usize {
            (self.singles_left, self.is_stream) = (SINGLE_RECEIVES, true);
        }
    }

    /// A large body is on its way, which is received in place.
    pub(super) fn expect_body(&mut self) {
        (self.singles_left, self.is_stream) = (SINGLE_RECEIVES, false);
    }

    /// Whether the receive in flight must be cancelled. It says so only once.
    #[inline]
    pub(super) fn must_cancel(&mut self) -> bool {
        self.singles_left > 0 && std::mem::take(&mut self.is_multishot)
    }

    #[inline]
    pub(super) fn next(&mut self) -> Receive {
        self.singles_left = self.singles_left.saturating_sub(1);
        self.is_multishot = self.singles_left == 0;
        match self.buffer.take() {
            _ if self.is_multishot => Receive::Multishot,
            _ if !self.is_stream => Receive::Single,
            buffer => Receive::Stream(buffer.unwrap_or_else(|| vec![0; STREAM_BYTES].into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_has_a_buffer_of_its_own_until_it_dries_up() {
        let mut pace = Pace::default();
        assert_eq!(pace.next(), Receive::Multishot);
        pace.received(100, None);
        assert!(!pace.must_cancel());
        pace.received(BUFFER_BYTES as usize, None);
        assert_eq!([pace.must_cancel(), pace.must_cancel()], [true, false]);
        for _ in 1..SINGLE_RECEIVES {
            let Receive::Stream(buffer) = pace.next() else { panic!() };
            pace.received(100, Some(buffer));
        }
        assert!(pace.next() == Receive::Multishot && pace.buffer.is_none());
    }

    #[test]
    fn the_head_after_a_large_body_is_received_with_little_of_the_next() {
        let mut pace = Pace::default();
        pace.received(BUFFER_BYTES as usize, None);
        pace.expect_body();
        assert_eq!(pace.next(), Receive::Single);
    }
}
