//! What bounds the files that are sent, and the search for them.

/// Files that a program may load from beside it. Past it, none of them is sent.
pub const COMPANION_FILES: usize = 4096;

/// The same for their bytes, without the program's own.
pub const COMPANION_BYTES: u64 = 256 << 20;

/// Names that the search for them looks up or lists. Past it, there count as too many files.
pub(crate) const LOOKS: usize = 500_000;

/// Bytes of a script that are searched for what it loads.
pub(crate) const SCRIPT_BYTES: u64 = 1 << 20;

/// Paths that `--stage` names, none of which lies in another. More are refused.
pub(crate) const STAGED_PATHS: usize = 256;

/// Files, folders and links in all that `--stage` names. More are refused.
pub const STAGED_FILES: usize = 65_536;

/// Bytes in their paths and their links' targets. With [`STAGED_FILES`], one order holds them all.
pub(crate) const STAGED_NAME_BYTES: usize = 6 << 20;

/// Files of a program that are held open, so that replacing them changes nothing that is sent.
pub(crate) const HELD_FILES: usize = 16;

/// Entries of a directory that an overlay must stand for. With more, it cannot be made.
pub(crate) const MIRRORED_ENTRIES: usize = 65_536;

/// The same for a directory further up, whose entries are then left out.
pub(crate) const ANCESTOR_ENTRIES: usize = 256;

/// Bytes in one read of a file.
pub(crate) const READ_BYTES: usize = 64 << 10;
