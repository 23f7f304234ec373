//! The parts of the protocol that only a run on several hosts needs.

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use sng_wire::Secret;

const DIGEST_DIGITS: usize = 32;

/// What differs on a host that is not the launcher's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Remote {
    /// Whether modules start at home if the host lacks their directory.
    pub may_work_at_home: bool,
    /// The size that the cache of programs is kept to.
    pub cache_bytes: u64,
}

/// A program's file on the launcher's host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Original {
    /// Where it is there.
    pub path: OsString,
    /// Its length in bytes.
    pub size: u64,
    /// Its [`digest`].
    pub digest: String,
}

/// A daemon on another host, and where it may be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    /// Its number in the run.
    pub identity: u32,
    /// The run's secret.
    pub secret: Secret,
    /// The likeliest comes first.
    pub addresses: Vec<SocketAddr>,
}

/// The name that contents go by: the first 128 bits of their BLAKE3 hash, in hexadecimal.
pub fn digest(contents: impl Read) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(contents)?.finalize().to_hex()[..DIGEST_DIGITS].into())
}

pub(crate) fn is_digest(name: &str) -> bool {
    name.len() == DIGEST_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
