//! What the library writes into a module's output, so that the launcher can tell which lines a
//! replacement repeats when it skips work. The launcher removes the marks.

/// Holds the run's tag, and the inodes of the module's two output pipes, with blanks between.
pub const VARIABLE: &str = "SNG_INTERNAL_MARKS";

/// A mark is this byte, the run's tag, a letter, and a number in 16 hexadecimal digits.
pub const FIRST_BYTE: u8 = 0x1e;

const DIGITS: usize = 16;

/// A point in a module's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// `sng_restore` has handed it the state of the commit with this number, or none for 0.
    Restored(u64),
    /// It is about to ask for the commit with this number.
    Committing(u64),
    /// It begins a replay that skips finished tasks.
    Skipping,
    /// That replay has reached the last call of its journal.
    CaughtUp,
}

/// What some output begins with.
#[derive(Debug, PartialEq, Eq)]
pub enum Found {
    /// A mark, of this many bytes.
    Mark(Mark, usize),
    /// What more bytes may make a mark.
    Part,
    /// Anything else.
    Text,
}

impl Mark {
    /// Its bytes in the run with this tag.
    pub fn encode(self, tag: &str) -> Vec<u8> {
        let (letter, number) = match self {
            Self::Restored(number) => ('r', number),
            Self::Committing(number) => ('c', number),
            Self::Skipping => ('s', 0),
            Self::CaughtUp => ('u', 0),
        };
        format!("{}{tag}{letter}{number:0DIGITS$x}", char::from(FIRST_BYTE)).into_bytes()
    }

    /// Looks at the start of `bytes`.
    pub fn find(bytes: &[u8], tag: &str) -> Found {
        let mut opening = [FIRST_BYTE].into_iter().chain(tag.bytes()).zip(bytes);
        if opening.any(|(wanted, &found)| wanted != found) {
            return Found::Text;
        }
        let length = 2 + tag.len() + DIGITS;
        let Some([letter, digits @ ..]) = bytes.get(1 + tag.len()..length) else {
            return Found::Part;
        };
        let number = str::from_utf8(digits).ok().and_then(|it| u64::from_str_radix(it, 16).ok());
        let mark = match (letter, number) {
            (b'r', Some(number)) => Self::Restored(number),
            (b'c', Some(number)) => Self::Committing(number),
            (b's', Some(_)) => Self::Skipping,
            (b'u', Some(_)) => Self::CaughtUp,
            _ => return Found::Text,
        };
        Found::Mark(mark, length)
    }
}
