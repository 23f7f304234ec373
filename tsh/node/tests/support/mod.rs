//! What every test of a node needs: its setup, frames, and the seeds to try.

use std::net::SocketAddr;

use sng_wire::control::{Kind, Object, Setup};
use sng_wire::frame::{Header, Op, Outcome};
use sng_wire::request::Request;
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

pub const SECRET: [u8; 32] = [7; 32];

pub const AMPLE_MEMORY: usize = 1 << 30;

/// That of a daemon with no links.
pub fn setup(identity: u32, objects: &[(&str, Kind)]) -> Setup {
    let object = |(name, kind): &(&str, Kind)| Object { name: (*name).into(), kind: kind.clone() };
    Setup { objects: objects.iter().map(object).collect(), ..Setup::new(SECRET.into(), identity) }
}

/// A made-up one, whose port is the daemon's number.
pub fn address(identity: u32) -> SocketAddr {
    ([192, 0, 2, 1], identity.try_into().unwrap()).into()
}

pub fn bytes_of(request: Request<'_>) -> Vec<u8> {
    [request.header().unwrap().as_bytes(), request.name, request.body].concat()
}

pub fn frame(op: Op, flags: u8, object: u32, name: &[u8], body: &[u8]) -> Vec<u8> {
    bytes_of(Request { flags, name, body, ..Request::new(op, object) })
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub outcome: Outcome,
    pub flags: u8,
    pub name: Vec<u8>,
    pub body: Vec<u8>,
}

/// Moves past the first frame, if that is whole, and gives its header, name and body.
pub fn split_frame<'a>(bytes: &mut &'a [u8]) -> Option<(Header, &'a [u8], &'a [u8])> {
    let (header, rest) = Header::read_from_prefix(bytes).ok()?;
    let (name, rest) = rest.split_at_checked(header.name_len.into())?;
    let (body, rest) = rest.split_at_checked(header.body_bytes())?;
    *bytes = rest;
    Some((header, name, body))
}

/// The same for a reply.
pub fn next_reply(bytes: &mut &[u8]) -> Option<Reply> {
    let (header, name, body) = split_frame(bytes)?;
    let outcome = Outcome::try_read_from_bytes(&[header.code]).unwrap();
    Some(Reply { outcome, flags: header.flags, name: name.into(), body: body.into() })
}

/// `SEEDS=FIRST..END` runs other seeds than the `usual` first ones.
pub fn for_seeds(usual: u64, mut test: impl FnMut(u64)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("to repeat this failure: SEEDS={}..{}", self.0, self.0 + 1);
            }
        }
    }
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| format!("0..{usual}"));
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).map(Seed).for_each(|seed| test(seed.0));
}
