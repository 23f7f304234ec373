//! The frames on the link from a relay to a home, which carries one channel for each ring.
//!
//! A channel's bytes are the module's own frames, so the relay need not parse them.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes, Unaligned};

/// The module number with which a relay introduces its link.
pub(super) const RELAY: u32 = u32::MAX;

/// What a frame says of its channel. Positions count bytes since the channel opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, KnownLayout, Immutable)]
#[repr(u32)]
pub(super) enum Signal {
    /// To the home: a new channel, for this module.
    Open = 1,
    /// So many bytes of requests or replies follow.
    Data = 2,
    /// The sender has dealt with the data up to this position, so a window more may come.
    Credit = 3,
    /// To the relay: so many bytes for the deals' lane follow.
    Deal = 4,
    /// To the home: the deals are claimed up to this position.
    Claimed = 5,
    /// To the relay: take back the unclaimed deals.
    Recall = 6,
    /// To the home: that is done, from this position.
    Recalled = 7,
    /// To the home: the channel has ended. To the relay: end it.
    Close = 8,
    /// To the home, of no channel: say when all that this module has sent is carried out.
    Drain = 9,
    /// To the relay: it is.
    Drained = 10,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct Head {
    signal: U32,
    channel: U32,
    value: U64,
}

pub(super) fn head(signal: Signal, channel: u32, value: u64) -> Head {
    Head { signal: (signal as u32).into(), channel: channel.into(), value: value.into() }
}

/// A frame or, where bytes follow it, as many of them as have come.
pub(super) struct Piece<'a> {
    pub(super) signal: Signal,
    pub(super) channel: u32,
    pub(super) value: u64,
    pub(super) bytes: &'a [u8],
}

pub(super) struct Garbled;

#[derive(Default)]
pub(super) struct Splitter {
    head: Vec<u8>,
    /// The frame whose bytes are coming, and how many still are.
    open: Option<(Signal, u32, u64)>,
}

impl Splitter {
    /// The next piece in `input`, or `None` when that is used up.
    #[inline]
    pub(super) fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Piece<'a>>, Garbled> {
        if self.open.is_none() {
            let (mine, rest) = input.split_at(input.len().min(size_of::<Head>() - self.head.len()));
            self.head.extend_from_slice(mine);
            *input = rest;
            let Ok(head) = Head::read_from_bytes(&self.head) else { return Ok(None) };
            self.head.clear();
            let signal =
                Signal::try_read_from_bytes(head.signal.get().as_bytes()).map_err(|_| Garbled)?;
            let (channel, value) = (head.channel.get(), head.value.get());
            if !matches!(signal, Signal::Data | Signal::Deal) || value == 0 {
                return Ok(Some(Piece { signal, channel, value, bytes: &[] }));
            }
            self.open = Some((signal, channel, value));
        }
        let Some((signal, channel, left)) = self.open.filter(|_| !input.is_empty()) else {
            return Ok(None);
        };
        let (bytes, rest) = input.split_at(input.len().min(left.try_into().unwrap_or(usize::MAX)));
        *input = rest;
        self.open = Some((signal, channel, left - bytes.len() as u64)).filter(|open| open.2 > 0);
        Ok(Some(Piece { signal, channel, value: bytes.len() as u64, bytes }))
    }
}
