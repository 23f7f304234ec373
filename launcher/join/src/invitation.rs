//! What a join file says.

use std::io::{self, Read};
use std::net::SocketAddr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sng_agent::standing::key_file;

use crate::limits::ADDRESSES;

const FORMAT: u32 = 1;

/// Whoever has it can add workers to one run, and so read and change its tuples.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invitation {
    format: u32,
    /// The names of the application and of the launcher's host, for a user who looks into the file.
    application: String,
    host: String,
    pub(crate) addresses: Vec<SocketAddr>,
    /// It tells this run from any other, and proves nothing.
    #[serde(with = "hex")]
    pub(crate) run: [u8; 8],
    #[serde(with = "hex")]
    pub(crate) key: [u8; 32],
}

impl Invitation {
    /// With a new key.
    pub fn new(
        application: String,
        host: String,
        mut addresses: Vec<SocketAddr>,
    ) -> io::Result<Self> {
        let (mut run, mut key) = ([0; 8], [0; 32]);
        getrandom::fill(&mut run).and_then(|()| getrandom::fill(&mut key))?;
        addresses.truncate(ADDRESSES);
        Ok(Self { format: FORMAT, application, host, addresses, run, key })
    }

    /// Reads a join file. An error names it.
    pub fn load(path: &Path) -> io::Result<Self> {
        let explain = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => {
                io::Error::other("there is no such file, so its run has ended or is yet to start")
            }
            _ => error,
        };
        // What is no join file at all is better told so than to be hidden.
        let read = std::fs::File::open(path).and_then(Self::read);
        let private = read.and_then(|it| key_file::open(path).map(|_| it));
        private.map_err(|error| key_file::blame(path, &explain(error)))
    }

    /// The same from its bytes.
    pub fn read(bytes: impl Read) -> io::Result<Self> {
        let damaged = "it is no join file, or is damaged; `sng prun --join-file` writes one";
        let this: Self = key_file::parse(bytes, FORMAT, damaged)?;
        let is_sound = this.format == FORMAT && (1..=ADDRESSES).contains(&this.addresses.len());
        is_sound.then_some(this).ok_or_else(|| io::Error::other(damaged))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../tests/released/samples/join-file-1.json");

    #[test]
    fn format_1_opens_whole() {
        let read = Invitation::read(SAMPLE.as_bytes()).unwrap();
        assert_eq!(serde_json::to_string(&read).unwrap(), SAMPLE.trim_end());
    }

    #[test]
    fn a_later_format_is_told_from_damage_and_the_key_is_never_quoted() {
        let error = |text: String| Invitation::read(text.as_bytes()).err().unwrap().to_string();
        assert!(error(SAMPLE.replace(":1,", ":2,")).contains("has format 2"));
        for end in 0..SAMPLE.trim_end().len() {
            assert!(error(SAMPLE[..end].into()).starts_with("it is no join file"));
        }
    }
}
