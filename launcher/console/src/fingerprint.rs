//! Versions of files.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Tells one version of a file from another, for as long as this process lives.
pub fn fingerprint(contents: &[u8]) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(contents))
}
