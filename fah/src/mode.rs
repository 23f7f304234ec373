//! The modes of `fopen`.

use std::fs::OpenOptions;
use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode {
    letter: u8,
    update: bool,
    exclusive: bool,
    /// The file was opened like this before, so it is neither created nor emptied.
    again: bool,
}

impl Mode {
    /// Like glibc, this ignores later letters that mean nothing: old programs write "rt" and "rw".
    pub(crate) fn parse(text: &[u8]) -> io::Result<Self> {
        let [letter @ (b'r' | b'w' | b'a'), rest @ ..] = text else {
            let text = text.escape_ascii();
            return Err(io::Error::other(format!("the mode \"{text}\" must start with r, w or a")));
        };
        let exclusive = *letter != b'r' && rest.contains(&b'x');
        Ok(Self { letter: *letter, update: rest.contains(&b'+'), exclusive, again: false })
    }

    pub(crate) fn again(self) -> Self {
        Self { exclusive: false, again: true, ..self }
    }

    pub(crate) fn is_again(self) -> bool {
        self.again
    }

    pub(crate) fn creates(self) -> bool {
        self.letter != b'r' && !self.again
    }

    pub(crate) fn reads(self) -> bool {
        self.letter == b'r' || self.update
    }

    pub(crate) fn writes(self) -> bool {
        self.letter != b'r' || self.update
    }

    pub(crate) fn appends(self) -> bool {
        self.letter == b'a'
    }

    pub(crate) fn empties(self) -> bool {
        self.letter == b'w' && !self.exclusive && !self.again
    }

    pub(crate) fn is_exclusive(self) -> bool {
        self.exclusive
    }

    pub(crate) fn options(self) -> OpenOptions {
        let mut options = OpenOptions::new();
        options.read(self.reads()).write(self.writes()).append(self.appends());
        options.create(self.creates()).truncate(self.empties());
        options.create_new(self.exclusive);
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_letter_plus_and_x_count() {
        let parse = |text: &str| Mode::parse(text.as_bytes()).ok();
        for (text, same) in [("rb", "r"), ("rw", "r"), ("rx", "r"), ("wb+e", "w+"), ("at", "a")] {
            assert_eq!(parse(text).unwrap(), parse(same).unwrap(), "{text}");
        }
        assert_ne!(parse("wx"), parse("w"));
        assert_eq!([parse(""), parse("R"), parse("+r")], [None; 3]);
    }
}
