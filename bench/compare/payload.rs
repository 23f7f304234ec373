//! Names and payloads that can be checked, the same as those of `c/bench.h`.

pub const SMALL: usize = 64;
pub const MIB: usize = 1 << 20;
const BLOCK: usize = 4096;

/// A letter and eleven digits.
pub fn name(letter: u8, mut number: usize) -> [u8; 12] {
    let mut name = [letter; 12];
    for digit in name[1..].iter_mut().rev() {
        *digit = b"0123456789"[number % 10];
        number /= 10;
    }
    name
}

/// Makes the first 64 bytes of every 4 KiB depend on `number` and on their place.
pub fn stamp(payload: &mut [u8], number: usize) {
    for block in (0..payload.len()).step_by(BLOCK) {
        for at in (block..block + SMALL).step_by(8) {
            let word = (at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(number as u64);
            payload[at..at + 8].copy_from_slice(&word.to_ne_bytes());
        }
    }
}

pub fn small(number: usize) -> [u8; SMALL] {
    let mut payload = [0; SMALL];
    stamp(&mut payload, number);
    payload
}
