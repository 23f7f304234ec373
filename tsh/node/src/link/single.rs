//! One link, from its handshake to its loss.

use std::time::Instant;

use sng_wire::control::{Neighbour, Report};
use sng_wire::link::Lane;
use sng_wire::seal::{ANSWER_BYTES, Call, Keys};

use super::channels::Channels;
use super::frames::{Common, Frames};
use super::pulse::Pulse;
use super::receiver::{Garbled, Receiver};
use super::sender::Sender;
use super::tenant::Tenant;
use crate::connection::{Decoder, Peer, Peers, gather};
use crate::limits::{HANG_UP_TIME, REPORT_TIME};

const LANES: [Lane; 3] = [Lane::ToHome, Lane::FromHome, Lane::Urgent];

const GARBLED: &str = "an altered or repeated record";

pub(super) enum Stage {
    /// We are yet to be told to call, or to be called. Frames wait meanwhile.
    Awaited,
    Calling(Peer, Call, Vec<u8>),
    Open(Peer, Box<Receiver>),
    /// With why, until that is reported, and since when.
    Lost(Option<String>, Option<Instant>),
    /// Its channels have ended too.
    Gone,
}

pub(super) struct Link {
    pub(super) number: usize,
    pub(super) neighbour: Neighbour,
    pub(super) stage: Stage,
    pub(super) channels: Channels,
    pub(super) pulse: Pulse,
    lanes: [Decoder; LANES.len()],
}

/// What a link works with.
pub(super) struct Context<'a, T> {
    pub(super) common: &'a mut Common,
    pub(super) sender: &'a mut Sender,
    pub(super) tenant: &'a mut T,
    pub(super) peers: &'a mut Peers,
}

impl Link {
    pub(super) fn new(number: usize, neighbour: Neighbour) -> Self {
        let (channels, pulse, lanes) = Default::default();
        Self { number, neighbour, stage: Stage::Awaited, channels, pulse, lanes }
    }

    pub(super) fn socket(&self) -> Option<Peer> {
        match self.stage {
            Stage::Calling(peer, ..) | Stage::Open(peer, _) => Some(peer),
            _ => None,
        }
    }

    pub(super) fn lose(&mut self, reason: String, peers: &mut Peers) {
        self.socket().into_iter().for_each(|socket| peers.abort(socket));
        if !matches!(self.stage, Stage::Lost(..) | Stage::Gone) {
            (self.stage, self.lanes) = (Stage::Lost(Some(reason), None), Default::default());
        }
    }

    pub(super) fn open(&mut self, socket: Peer, receiver: Receiver) {
        self.stage = Stage::Open(socket, receiver.into());
        self.pulse.request();
    }

    #[inline]
    pub(super) fn received(&mut self, mut input: &[u8], with: &mut Context<'_, impl Tenant>) {
        self.pulse.silent_beats = 0;
        if let Stage::Calling(_, _, answer) = &mut self.stage
            && gather(answer, ANSWER_BYTES, &mut input)
            && let Stage::Calling(socket, call, answer) =
                std::mem::replace(&mut self.stage, Stage::Awaited)
        {
            match call.conclude(&answer) {
                Ok(Keys { sending, receiving }) => {
                    with.sender.set_key(sending, true);
                    self.open(socket, Receiver::new(receiving));
                }
                Err(error) => {
                    with.peers.abort(socket);
                    self.lose(format!("a failed handshake ({error})"), with.peers);
                }
            }
        }
        if self.open_records(input, with).is_err() {
            self.lose(GARBLED.into(), with.peers);
        }
    }

    #[inline]
    fn open_records(
        &mut self,
        mut input: &[u8],
        with: &mut Context<'_, impl Tenant>,
    ) -> Result<(), Garbled> {
        let Self { number, stage: Stage::Open(_, receiver), channels, pulse, lanes, .. } = self
        else {
            return Ok(());
        };
        while let Some((lane, bytes)) = receiver.next(&mut input)? {
            with.common.has_opened_record = true;
            with.decode((*number, lane), channels, pulse, |frames| {
                lanes[lane as usize].feed(bytes, frames)
            })?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn is_stalled(&self) -> bool {
        self.lanes.iter().any(Decoder::is_stalled)
    }

    /// Tries again the frames that have had to wait.
    #[cold]
    pub(super) fn resume(&mut self, with: &mut Context<'_, impl Tenant>) {
        let Self { number, channels, pulse, lanes, .. } = self;
        let mut stalled = LANES.into_iter().zip(lanes).filter(|it| it.1.is_stalled());
        let resumed = stalled.try_for_each(|(lane, decoder)| {
            with.decode((*number, lane), channels, pulse, |frames| decoder.resume(frames))
        });
        if resumed.is_err() {
            self.lose(GARBLED.into(), with.peers);
        }
    }

    /// Takes a lost link as far towards its end as the time allows. Returns when the next step is due.
    #[cold]
    pub(super) fn wind_up(
        &mut self,
        now: Instant,
        reports: &mut Vec<Report>,
        Context { common, sender, tenant, peers }: &mut Context<'_, impl Tenant>,
    ) -> Option<Instant> {
        let Stage::Lost(reason, since) = &mut self.stage else { return None };
        let since = *since.get_or_insert(now);
        **sender = Sender::default();
        // A home that lives speaks first, so its clients need speak only if it does not.
        let reported = since + if self.neighbour.is_client { REPORT_TIME } else { HANG_UP_TIME };
        if now < reported {
            return Some(reported);
        }
        if let Some(reason) = reason.take() {
            reports.push(Report::Unlinked(self.neighbour.identity, reason));
            tenant.lost(self.number);
            self.channels.end(Lane::FromHome, *tenant, &mut common.roles, peers);
        }
        if now < since + HANG_UP_TIME {
            return Some(since + HANG_UP_TIME);
        }
        self.channels.end(Lane::ToHome, *tenant, &mut common.roles, peers);
        self.stage = Stage::Gone;
        None
    }
}

impl<T: Tenant> Context<'_, T> {
    #[inline]
    fn decode(
        &mut self,
        (link, lane): (usize, Lane),
        channels: &mut Channels,
        pulse: &mut Pulse,
        decode: impl FnOnce(&mut Frames<'_, T>),
    ) -> Result<(), Garbled> {
        let Self { common, sender, tenant, peers } = self;
        let mut frames = Frames {
            link,
            lane,
            common,
            channels,
            pulse,
            sender,
            tenant: *tenant,
            peers,
            is_garbled: false,
        };
        decode(&mut frames);
        if frames.is_garbled { Err(Garbled) } else { Ok(()) }
    }
}
