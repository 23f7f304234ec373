//! A record: its payload's length, the payload, and a tag that covers both.
//!
//! Its nonce is its number on the link, so one that is repeated, dropped or moved does not open.
//!
//! On a plain link the tag covers only a keyed checksum of the payload. Signing all of it would take
//! longer than encrypting it.

use ring::aead::{AES_256_GCM, Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, Tag, UnboundKey};
use twox_hash::XxHash3_128;

/// The bytes before the payload.
pub const LENGTH_BYTES: usize = size_of::<u32>();

/// The bytes after it.
pub const TAG_BYTES: usize = 16;

/// Records under one key: at most 64 GiB, which is well within what AES-GCM is proved for.
const REKEY_RECORDS: u64 = 1 << 20;

/// That of one direction of a link.
pub struct Key {
    key: LessSafeKey,
    /// That of the checksums, on a plain link.
    seed: Option<u64>,
    records: u64,
}

fn nonce(number: u64) -> Nonce {
    let mut bytes = [0; 12];
    bytes[4..].copy_from_slice(&number.to_be_bytes());
    Nonce::assume_unique_for_key(bytes)
}

fn expand(uses_aes: bool, bytes: &[u8; 32]) -> LessSafeKey {
    let cipher = if uses_aes { &AES_256_GCM } else { &CHACHA20_POLY1305 };
    LessSafeKey::new(UnboundKey::new(cipher, bytes).expect("both take 32 bytes"))
}

/// As Noise makes a new key: zeros, encrypted under a nonce that no record has.
fn derive<const N: usize>(key: &LessSafeKey, number: u64) -> [u8; N] {
    let mut bytes = [0; N];
    let _ = key.seal_in_place_separate_tag(nonce(number), Aad::empty(), &mut bytes);
    bytes
}

impl Key {
    pub(super) fn new(bytes: &[u8; 32], uses_aes: bool, is_plain: bool) -> Self {
        let key = expand(uses_aes, bytes);
        Self {
            seed: is_plain.then(|| u64::from_le_bytes(derive(&key, u64::MAX - 1))),
            key,
            records: 0,
        }
    }

    /// Seals a payload in place, between room for its length and for its tag.
    pub fn seal(&mut self, record: &mut [u8]) {
        let (signed, tag) = record.split_at_mut(record.len() - TAG_BYTES);
        let length = u32::try_from(signed.len() - LENGTH_BYTES).expect("a record is short");
        signed[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
        let (nonce, (open, hidden)) = (self.next_nonce(), self.parts(signed));
        let sealed = self.key.seal_in_place_separate_tag(nonce, Aad::from(open), hidden);
        tag.copy_from_slice(sealed.expect("a record is short").as_ref());
    }

    /// Opens a whole record in place, and returns its payload if it is the next one, unaltered.
    pub fn open<'a>(&mut self, record: &'a mut [u8]) -> Option<&'a [u8]> {
        let (signed, tag) =
            record.split_last_chunk_mut().filter(|it| it.0.len() >= LENGTH_BYTES)?;
        let (nonce, (open, hidden)) = (self.next_nonce(), self.parts(signed));
        let tag = Tag::from(*tag);
        self.key.open_in_place_separate_tag(nonce, Aad::from(open), tag, hidden, 0..).ok()?;
        Some(&signed[LENGTH_BYTES..])
    }

    /// What is only signed, and what is encrypted.
    fn parts<'a>(&self, record: &'a mut [u8]) -> ([u8; 16], &'a mut [u8]) {
        match self.seed {
            Some(seed) => (XxHash3_128::oneshot_with_seed(seed, record).to_le_bytes(), &mut []),
            None => {
                let (length, payload) = record.split_at_mut(LENGTH_BYTES);
                (std::array::from_fn(|at| length[at % LENGTH_BYTES]), payload)
            }
        }
    }

    fn next_nonce(&mut self) -> Nonce {
        self.records += 1;
        if self.records.is_multiple_of(REKEY_RECORDS) {
            self.key = expand(*self.key.algorithm() == AES_256_GCM, &derive(&self.key, u64::MAX));
        }
        nonce(self.records - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = b"a tuple's name";

    fn sealed(key: &mut Key) -> Vec<u8> {
        let mut record = [&[0; LENGTH_BYTES], TEXT, &[0; TAG_BYTES]].concat();
        key.seal(&mut record);
        record
    }

    #[test]
    fn only_the_next_record_opens_and_only_unaltered() {
        for (uses_aes, is_plain) in [(true, false), (false, false), (true, true), (false, true)] {
            let key = || Key::new(&[1; 32], uses_aes, is_plain);
            let (mut sender, mut receiver) = (key(), key());
            let [first, second] = [sealed(&mut sender), sealed(&mut sender)];
            assert_eq!(first[LENGTH_BYTES..].starts_with(TEXT), is_plain);
            for at in 0..first.len() {
                let mut altered = first.clone();
                altered[at] ^= 1;
                assert_eq!(key().open(&mut altered), None);
            }
            assert_eq!(key().open(&mut second.clone()), None);
            assert_eq!(receiver.open(&mut first.clone()), Some(TEXT));
            assert_eq!(receiver.open(&mut first.clone()), None);
        }
    }

    #[test]
    fn both_sides_change_their_key_together() {
        let key = |records| Key { records, ..Key::new(&[1; 32], true, false) };
        let (mut sender, mut receiver) = (key(REKEY_RECORDS - 2), key(REKEY_RECORDS - 2));
        for _ in 0..2 {
            assert_eq!(receiver.open(&mut sealed(&mut sender)), Some(TEXT));
        }
        assert_eq!(key(REKEY_RECORDS).open(&mut sealed(&mut sender)), None);
    }
}
