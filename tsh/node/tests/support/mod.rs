//! What every test of a node needs: its setup, frames, and the seeds to try.

use std::time::Instant;

use sng_wire::control::{Kind, Object, Setup};
use sng_wire::frame::{Header, Op, Outcome};
use sng_wire::request::Request;
use tsh_node::Node;
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

pub const SECRET: [u8; 32] = [7; 32];

pub const AMPLE_MEMORY: usize = 1 << 30;

pub fn node(identity: u32, objects: &[(&str, Kind)], memory_limit: usize, now: Instant) -> Node {
    let object = |(name, kind): &(&str, Kind)| Object { name: (*name).into(), kind: kind.clone() };
    let setup = Setup {
        copies: Vec::new(),
        secret: SECRET.into(),
        identity,
        tcp: None,
        io: None,
        memory_limit: None,
        processors: 1,
        objects: objects.iter().map(object).collect(),
    };
    Node::new(&setup, memory_limit, now).unwrap()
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

/// Moves past the first reply, if that is whole.
pub fn next_reply(bytes: &mut &[u8]) -> Option<Reply> {
    let (header, rest) = Header::read_from_prefix(bytes).ok()?;
    let (name, rest) = rest.split_at_checked(header.name_len.into())?;
    let (body, rest) = rest.split_at_checked(header.body_bytes())?;
    *bytes = rest;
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
