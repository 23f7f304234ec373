//! One Noise message each way, keyed by the run's secret: an offer, and its answer.
//!
//! The offer names the address that was dialled. A host has several, and some lead elsewhere from
//! where the caller is. Whoever answers at one of those cannot pass the call on to the right host.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use snow::resolvers::{DefaultResolver, FallbackResolver, RingResolver};
use snow::{Builder, HandshakeState};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::record::{Key, TAG_BYTES};
use crate::Secret;

/// The first bytes of an offer.
pub const MAGIC: [u8; 4] = *b"SNGL";

const NOISE: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";

/// What Noise adds to each message: a new random public key, and a tag.
const NOISE_BYTES: usize = 32 + TAG_BYTES;

/// The length of an offer.
pub const OFFER_BYTES: usize = MAGIC.len() + NOISE_BYTES + size_of::<Offer>();

/// The length of an answer.
pub const ANSWER_BYTES: usize = NOISE_BYTES + 1;

/// What an answer holds.
const USE_CHACHA: u8 = 0;
const USE_AES: u8 = 1;
const WRONG_ADDRESS: u8 = 2;

/// The number under which a probe calls. No daemon has it.
const NOBODY: u32 = u32::MAX;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Offer {
    from: U32,
    ip: [u8; 16],
    port: U16,
    has_aes: u8,
}

/// What both sides know beforehand.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// The run's secret.
    pub secret: &'a Secret,
    /// The number of the daemon that is called.
    pub callee: u32,
    /// Whether records are left unencrypted.
    pub is_plain: bool,
}

/// The keys of one side.
pub struct Keys {
    /// That of the records which it sends.
    pub sending: Key,
    /// That of those which it receives.
    pub receiving: Key,
}

/// A caller's number, and the keys of its link.
pub type Admitted = (u32, Keys);

/// Why a call has failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The connection failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The other side does not know the secret, or is another daemon.
    #[error("another service answers at that address")]
    Stranger,
    /// It has reached the daemon, but at another address.
    #[error("something at that address passes connections on, and it is not the host's")]
    Relayed,
}

/// Without instructions for it, AES is slower than ChaCha20.
fn has_aes() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return is_x86_feature_detected!("aes") && is_x86_feature_detected!("pclmulqdq");
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("aes");
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    false
}

/// Starts a handshake of this Noise pattern. ring has all that it needs but the key exchange.
pub fn noise<'a>(pattern: &str) -> Result<Builder<'a>, snow::Error> {
    let ciphers = FallbackResolver::new(Box::new(RingResolver), Box::new(DefaultResolver));
    Ok(Builder::with_resolver(pattern.parse()?, Box::new(ciphers)))
}

impl Terms<'_> {
    fn begin(self, is_caller: bool) -> Result<HandshakeState, snow::Error> {
        let key = self.secret.derive("link", &[self.callee.into()]);
        let builder = noise(NOISE)?.prologue(&MAGIC)?.psk(0, &key)?;
        if is_caller { builder.build_initiator() } else { builder.build_responder() }
    }
}

fn keys(mut noise: HandshakeState, uses_aes: bool, is_plain: bool) -> Keys {
    let (out, back) = noise.dangerously_get_raw_split();
    let [sending, receiving] = if noise.is_initiator() { [out, back] } else { [back, out] }
        .map(|bytes| Key::new(&bytes, uses_aes, is_plain));
    Keys { sending, receiving }
}

/// The caller's side, until it has its answer.
pub struct Call {
    noise: Box<HandshakeState>,
    is_plain: bool,
}

impl Call {
    /// That of the daemon `from` to this address, and its offer.
    pub fn new(
        terms: Terms<'_>,
        from: u32,
        to: SocketAddr,
    ) -> io::Result<(Self, [u8; OFFER_BYTES])> {
        let ip = match to.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let (from, port, has_aes) = (from.into(), to.port().into(), has_aes().into());
        let (offer, mut bytes) = (Offer { from, ip: ip.octets(), port, has_aes }, [0; OFFER_BYTES]);
        let (magic, message) = bytes.split_at_mut(MAGIC.len());
        magic.copy_from_slice(&MAGIC);
        let mut noise = Box::new(terms.begin(true).map_err(io::Error::other)?);
        noise.write_message(offer.as_bytes(), message).map_err(io::Error::other)?;
        Ok((Self { noise, is_plain: terms.is_plain }, bytes))
    }

    /// Checks the answer.
    pub fn conclude(mut self, answer: &[u8]) -> Result<Keys, Error> {
        let mut verdict = [0];
        self.noise.read_message(answer, &mut verdict).map_err(|_| Error::Stranger)?;
        match verdict {
            [WRONG_ADDRESS] => Err(Error::Relayed),
            [cipher] => Ok(keys(*self.noise, cipher == USE_AES, self.is_plain)),
        }
    }
}

/// Answers an offer, unless it is a stranger's. If it was made to an address that `is_ours`, the
/// caller's number and the keys follow. It may be a repeat, so only a record proves the caller.
pub fn answer(
    terms: Terms<'_>,
    offered: &[u8],
    is_ours: impl FnOnce(SocketAddr) -> bool,
) -> Option<([u8; ANSWER_BYTES], Option<Admitted>)> {
    let (mut noise, mut offer) = (terms.begin(false).ok()?, Offer::new_zeroed());
    noise.read_message(offered.strip_prefix(&MAGIC)?, offer.as_mut_bytes()).ok()?;
    let dialled = SocketAddr::new(Ipv6Addr::from(offer.ip).to_canonical(), offer.port.get());
    let verdict = match is_ours(dialled) {
        false => WRONG_ADDRESS,
        true if offer.has_aes != 0 && has_aes() => USE_AES,
        true => USE_CHACHA,
    };
    let mut bytes = [0; ANSWER_BYTES];
    noise.write_message(&[verdict], &mut bytes).ok()?;
    let admitted = || (offer.from.get(), keys(noise, verdict == USE_AES, terms.is_plain));
    Some((bytes, (verdict != WRONG_ADDRESS).then(admitted)))
}

/// Finds out whether a blocking stream to this address leads to the daemon `callee`.
pub fn probe(
    mut stream: impl Read + Write,
    (secret, callee): (&Secret, u32),
    address: SocketAddr,
) -> Result<(), Error> {
    let (call, offer) = Call::new(Terms { secret, callee, is_plain: false }, NOBODY, address)?;
    let mut answer = [0; ANSWER_BYTES];
    match stream.write_all(&offer).and_then(|()| stream.read_exact(&mut answer)) {
        Err(error)
            if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) =>
        {
            Err(Error::Stranger)
        }
        heard => heard.map_err(Error::Io).and_then(|()| call.conclude(&answer).map(drop)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(host: u8) -> SocketAddr {
        ([192, 0, 2, host], 4000).into()
    }

    fn terms(secret: &Secret, callee: u32) -> Terms<'_> {
        Terms { secret, callee, is_plain: false }
    }

    #[test]
    fn an_offer_fits_one_secret_one_daemon_and_one_address() {
        let (secret, other) = (Secret::from([7; 32]), Secret::from([8; 32]));
        let (call, offer) = Call::new(terms(&secret, 1), 2, address(1)).unwrap();
        assert!(answer(terms(&other, 1), &offer, |_| true).is_none());
        assert!(answer(terms(&secret, 2), &offer, |_| true).is_none());
        let (refusal, keys) = answer(terms(&secret, 1), &offer, |it| it == address(2)).unwrap();
        assert!(keys.is_none() && matches!(call.conclude(&refusal), Err(Error::Relayed)));
    }

    #[test]
    fn a_repeated_offer_gets_other_keys() {
        let secret = Secret::from([7; 32]);
        let (call, offer) = Call::new(terms(&secret, 1), 2, address(1)).unwrap();
        let [first, again] =
            [(); 2].map(|()| answer(terms(&secret, 1), &offer, |it| it == address(1)).unwrap());
        let mut record = [0; 24];
        call.conclude(&first.0).unwrap().sending.seal(&mut record);
        let opens = [first, again].map(|(_, admitted)| {
            let (from, mut keys) = admitted.unwrap();
            (from, keys.receiving.open(&mut record.clone()).is_some())
        });
        assert_eq!(opens, [(2, true), (2, false)]);
    }
}
