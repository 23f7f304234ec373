//! The name that contents go by: the first 128 bits of their BLAKE3 hash, in hexadecimal.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use blake3::Hasher;

const DIGITS: usize = 32;

/// The name of these contents.
pub fn digest(contents: impl Read) -> io::Result<String> {
    Ok(finish(Hasher::new().update_reader(contents)?))
}

pub(crate) fn finish(hasher: &Hasher) -> String {
    hasher.finalize().to_hex()[..DIGITS].into()
}

pub(crate) fn is_digest(name: &str) -> bool {
    name.len() == DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether both are regular files, with the same bytes.
pub(crate) fn are_equal(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    let digest = |path| File::open(path).and_then(digest).ok();
    size(one).is_some_and(|it| Some(it) == size(other))
        && digest(one).is_some_and(|it| Some(it) == digest(other))
}
