//! The key of one agent. It is derived from the user's, and gives away neither that nor another's.

use std::io::{self, Read};
use std::net::{IpAddr, ToSocketAddrs};
use std::num::NonZeroU16;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Key, key_file};
use crate::limits::HOST_ADDRESSES;

const FORMAT: u32 = 1;

/// What a standing agent obeys.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostKey {
    format: u32,
    #[serde(rename = "host_key", with = "hex")]
    pub(super) secret: [u8; 32],
    port: NonZeroU16,
    /// That of the user's key.
    pub(super) label: String,
    pub(super) name: Name,
}

/// The public word from which the user's key derives a host's: `SALT@ADDRESS,ADDRESS`.
///
/// The random salt makes each key a new one. The addresses keep its holder from posing as another
/// host, and `*` stands for all.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Name(pub String);

impl Name {
    pub fn addresses(&self) -> &str {
        self.0.split_once('@').map_or("", |(_, addresses)| addresses)
    }

    pub fn covers(&self, address: IpAddr) -> bool {
        self.addresses().split(',').any(|it| it == "*" || it.parse() == Ok(address.to_canonical()))
    }
}

impl HostKey {
    /// A new key for the host that this machine reaches by these names or addresses.
    pub fn for_host(key: &Key, names: &[impl AsRef<str>]) -> io::Result<Self> {
        let mut addresses = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let found = (name, 0).to_socket_addrs();
            let found = found.map_err(|it| io::Error::other(format!("{name}: {it}")))?;
            addresses.extend(found.map(|it| it.ip().to_canonical().to_string()));
        }
        addresses.truncate(HOST_ADDRESSES);
        Self::new(key, &addresses.join(","))
    }

    /// A new key that holds at any address, for a host that has the user's key anyway.
    pub fn for_anywhere(key: &Key) -> io::Result<Self> {
        Self::new(key, "*")
    }

    fn new(key: &Key, addresses: &str) -> io::Result<Self> {
        let mut salt = [0; 16];
        getrandom::fill(&mut salt).map_err(io::Error::other)?;
        Ok(Self::named(key, Name(format!("{}@{addresses}", hex::encode(salt)))))
    }

    pub(super) fn named(key: &Key, name: Name) -> Self {
        let material = [&key.secret, name.0.as_bytes()].concat();
        let secret = blake3::derive_key("sng standing agent host key 1", &material);
        Self { format: FORMAT, secret, port: key.port, label: key.label(), name }
    }

    /// Reads a file that is closed to others.
    pub fn load(path: &Path) -> io::Result<Self> {
        key_file::open(path).and_then(Self::read).map_err(|it| key_file::blame(path, &it))
    }

    /// Reads what [`HostKey::to_bytes`] wrote, up to the end of the stream.
    pub fn read(stream: impl Read) -> io::Result<Self> {
        key_file::parse(stream, FORMAT, "it is no host's key; `sng cid --key-for HOST` prints one")
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        sng_wire::control::line(self)
    }

    /// The port of its user's agents.
    pub fn port(&self) -> u16 {
        self.port.get()
    }
}
