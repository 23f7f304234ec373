//! The three messages that open every connection: [`Greeting`], [`Hello`] and [`Welcome`].
//!
//! Their layout never changes, so that two releases can always tell each other their versions.

use std::fmt;
use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::Secret;
use crate::secret::random_bytes;

/// The first bytes of a greeting and of a hello.
pub const MAGIC: [u8; 4] = *b"SNG\0";

/// The protocol versions that this build speaks.
pub const VERSIONS: Versions = Versions { oldest: 1, newest: 1 };

/// A range of protocol versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    /// The first version in the range.
    pub oldest: u16,
    /// The last version in the range.
    pub newest: u16,
}

impl Versions {
    /// The newest version in both ranges.
    pub fn agree(self, other: Self) -> Option<u16> {
        let newest = self.newest.min(other.newest);
        (newest >= self.oldest.max(other.oldest)).then_some(newest)
    }

    fn to_wire(self) -> [U16; 2] {
        [self.oldest.into(), self.newest.into()]
    }

    fn from_wire([oldest, newest]: [U16; 2]) -> Self {
        Self { oldest: oldest.get(), newest: newest.get() }
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.oldest == self.newest {
            write!(f, "version {}", self.newest)
        } else {
            write!(f, "versions {} to {}", self.oldest, self.newest)
        }
    }
}

/// The server's challenge, sent as soon as it accepts.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Greeting {
    magic: [u8; 4],
    identity: U32,
    nonce: [u8; 16],
}

/// The client's answer, with its proof.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Hello {
    claim: Claim,
    proof: [u8; 32],
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Claim {
    magic: [u8; 4],
    versions: [U16; 2],
    module: U32,
    nonce: [u8; 16],
}

/// The server's versions and its own proof. Only a proven client gets one.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Welcome {
    versions: [U16; 2],
    proof: [u8; 32],
}

/// A client that has proved the secret.
#[derive(Clone, Copy, Debug)]
pub struct Admission {
    /// The module that the client belongs to.
    pub module: u32,
    /// What the client speaks. Without a version in common, close after the welcome.
    pub versions: Versions,
    /// The reply to send.
    pub welcome: Welcome,
}

impl Greeting {
    /// A challenge from the server numbered `identity`. `nonce` must never repeat.
    pub fn new(identity: u32, nonce: [u8; 16]) -> Self {
        Self { magic: MAGIC, identity: identity.into(), nonce }
    }

    /// A challenge with a nonce from the kernel.
    pub fn random(identity: u32) -> io::Result<Self> {
        Ok(Self::new(identity, random_bytes()?))
    }

    /// Checks a client's answer to this challenge.
    pub fn admit(&self, hello: &Hello, secret: &Secret) -> Option<Admission> {
        let Hello { claim, proof } = hello;
        let versions = VERSIONS.to_wire();
        secret.signed(&[b"hello", self.as_bytes(), claim.as_bytes()], proof).then(|| Admission {
            module: claim.module.get(),
            versions: Versions::from_wire(claim.versions),
            welcome: Welcome {
                versions,
                proof: secret.sign(&[b"welcome", proof, versions.as_bytes()]),
            },
        })
    }
}

impl Hello {
    /// The answer of a client of `module` that speaks `versions`.
    pub fn new(
        greeting: &Greeting,
        secret: &Secret,
        module: u32,
        versions: Versions,
        nonce: [u8; 16],
    ) -> Self {
        let claim =
            Claim { magic: MAGIC, versions: versions.to_wire(), module: module.into(), nonce };
        Self { claim, proof: secret.sign(&[b"hello", greeting.as_bytes(), claim.as_bytes()]) }
    }

    /// This build's answer to a greeting that should come from the server numbered `identity`.
    pub fn answer(
        greeting: &Greeting,
        secret: &Secret,
        identity: u32,
        module: u32,
    ) -> Result<Self, Error> {
        if greeting.magic != MAGIC || greeting.identity.get() != identity {
            return Err(Error::Stranger);
        }
        Ok(Self::new(greeting, secret, module, VERSIONS, random_bytes()?))
    }

    /// Checks the server's welcome, and returns the agreed version.
    pub fn conclude(&self, welcome: &Welcome, secret: &Secret) -> Result<u16, Error> {
        let theirs = self.check(welcome, secret).ok_or(Error::Stranger)?;
        VERSIONS.agree(theirs).ok_or(Error::Incompatible(theirs))
    }

    /// The server's versions, if its welcome proves the secret.
    fn check(&self, welcome: &Welcome, secret: &Secret) -> Option<Versions> {
        secret
            .signed(&[b"welcome", &self.proof, welcome.versions.as_bytes()], &welcome.proof)
            .then(|| Versions::from_wire(welcome.versions))
    }
}

/// Why a client's handshake failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The connection failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Something other than the expected server listens there.
    #[error("another service answers at that address")]
    Stranger,
    /// The server closed the connection instead of welcoming us.
    #[error("the connection was refused: the secret is wrong, or was proved too late")]
    Refused,
    /// The two sides have no version in common.
    #[error("this program speaks protocol {VERSIONS}, and the other side {0}")]
    Incompatible(Versions),
}

/// Runs the client's side on a blocking stream, and returns the agreed version.
pub fn join(
    stream: &mut (impl Read + Write),
    secret: &Secret,
    identity: u32,
    module: u32,
) -> Result<u16, Error> {
    let hello = Hello::answer(&Greeting::read_from_io(&mut *stream)?, secret, identity, module)?;
    let welcome = stream
        .write_all(hello.as_bytes())
        .and_then(|()| Welcome::read_from_io(&mut *stream))
        .map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof
            | io::ErrorKind::BrokenPipe
            | io::ErrorKind::ConnectionReset => Error::Refused,
            _ => Error::Io(error),
        })?;
    hello.conclude(&welcome, secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCE: [u8; 16] = [2; 16];

    #[test]
    fn both_sides_prove_the_secret() {
        let secret = Secret::from([7; 32]);
        let greeting = Greeting::new(3, [1; 16]);
        let hello = Hello::new(&greeting, &secret, 9, VERSIONS, NONCE);
        let admission = greeting.admit(&hello, &secret).unwrap();
        assert_eq!((admission.module, admission.versions), (9, VERSIONS));
        assert_eq!(hello.check(&admission.welcome, &secret), Some(VERSIONS));
        assert_eq!(hello.check(&admission.welcome, &Secret::from([8; 32])), None);
    }

    #[test]
    fn a_proof_fits_one_secret_one_greeting_and_one_claim() {
        let secret = Secret::from([7; 32]);
        let greeting = Greeting::new(3, [1; 16]);
        let mut hello = Hello::new(&greeting, &secret, 9, VERSIONS, NONCE);
        assert!(greeting.admit(&hello, &Secret::from([8; 32])).is_none());
        assert!(Greeting::new(3, [5; 16]).admit(&hello, &secret).is_none());
        assert!(Greeting::new(4, [1; 16]).admit(&hello, &secret).is_none());
        hello.claim.module = 10.into();
        assert!(greeting.admit(&hello, &secret).is_none());
    }

    #[test]
    fn overlapping_ranges_agree_on_the_newest() {
        let range = |oldest, newest| Versions { oldest, newest };
        assert_eq!(range(1, 3).agree(range(2, 5)), Some(3));
        assert_eq!(range(1, 1).agree(range(2, 5)), None);
    }
}
