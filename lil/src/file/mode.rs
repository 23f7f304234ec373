//! What the library must know of a mode. It is `fah` that judges it.

/// More than any mode that means something.
pub(crate) const MODE_BYTES: usize = 16;

/// The part that counts.
pub(super) fn trim(mode: &[u8]) -> &[u8] {
    &mode[..mode.iter().take(MODE_BYTES).take_while(|&&letter| letter != 0).count()]
}

pub(crate) fn is_for_writing(mode: &[u8]) -> bool {
    matches!(mode, [b'w' | b'a', ..]) || mode.contains(&b'+')
}

pub(super) fn appends(mode: &[u8]) -> bool {
    mode.starts_with(b"a")
}

pub(super) fn is_exclusive(mode: &[u8]) -> bool {
    !mode.starts_with(b"r") && mode.contains(&b'x')
}

pub(super) fn empties(mode: &[u8]) -> bool {
    mode.starts_with(b"w") && !is_exclusive(mode)
}
