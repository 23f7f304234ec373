//! Rewrites a POSIX basic regular expression in the syntax of the `regex` crates.
//!
//! Where POSIX is silent it follows glibc in the C locale, GNU escapes included.

use sng_wire::limits::NAME_BYTES;

use crate::classic::name::EDGE;

/// glibc's `RE_DUP_MAX`.
const LARGEST_COUNT: usize = 32_767;

const CLASSES: &str = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit";

pub(super) struct Translation {
    pub(super) syntax: String,
    /// Bytes that every match has in a row, with [`EDGE`] for an anchor.
    pub(super) runs: Vec<Vec<u8>>,
    /// It is one such run and nothing else.
    pub(super) is_plain: bool,
}

struct Piece {
    syntax: String,
    /// The byte that it matches, if it matches nothing else.
    byte: Option<u8>,
}

impl Piece {
    fn literal(byte: u8) -> Self {
        Self { syntax: escape(byte), byte: Some(byte) }
    }

    fn other(syntax: impl Into<String>) -> Self {
        Self { syntax: syntax.into(), byte: None }
    }
}

fn escape(byte: u8) -> String {
    format!("\\x{byte:02x}")
}

/// `None` if it is malformed or has a back-reference.
pub(super) fn translate(pattern: &[u8]) -> Option<Translation> {
    let mut parser = Parser { rest: pattern };
    let pieces = parser.alternatives().filter(|_| parser.rest.is_empty())?;
    let runs = pieces.split(|piece| piece.byte.is_none());
    Some(Translation {
        syntax: join(&pieces),
        runs: runs.map(|run| run.iter().filter_map(|piece| piece.byte).collect()).collect(),
        is_plain: pieces.iter().all(|piece| piece.byte.is_some()),
    })
}

fn join(pieces: &[Piece]) -> String {
    pieces.iter().map(|piece| &*piece.syntax).collect()
}

/// The recursion is as deep as the groups, which a pattern's length bounds.
struct Parser<'a> {
    rest: &'a [u8],
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// What comes before `end`, which is consumed too.
    fn until(&mut self, end: &str) -> Option<&'a [u8]> {
        let length = self.rest.windows(end.len()).position(|it| it == end.as_bytes())?;
        self.rest.split_off(..length).filter(|_| self.eat(end))
    }

    fn ends_branch(&self) -> bool {
        matches!(self.rest, [] | [b'\\', b'|' | b')', ..])
    }

    fn alternatives(&mut self) -> Option<Vec<Piece>> {
        let mut pieces = self.branch()?;
        while self.eat(r"\|") {
            pieces = vec![Piece::other(format!("{}|{}", join(&pieces), join(&self.branch()?)))];
        }
        Some(pieces)
    }

    fn branch(&mut self) -> Option<Vec<Piece>> {
        let mut pieces = Vec::new();
        while !self.ends_branch() {
            // Nothing repeats an anchor, so a `*` after one is an atom: a plain star.
            pieces.push(match self.anchor(pieces.is_empty()) {
                Some(anchor) => anchor,
                None => self.atom().and_then(|atom| self.repeats(atom))?,
            });
        }
        Some(pieces)
    }

    fn anchor(&mut self, is_first: bool) -> Option<Piece> {
        let edge = |syntax: &str| Some(Piece { syntax: syntax.into(), byte: Some(EDGE) });
        if is_first && self.eat("^") {
            return edge("^");
        }
        if self.rest.strip_prefix(b"$").is_some_and(|rest| Self { rest }.ends_branch()) {
            self.next();
            return edge("$");
        }
        let escapes = [
            (r"\`", "^"),
            (r"\'", "$"),
            (r"\<", r"\<"),
            (r"\>", r"\>"),
            (r"\b", r"\b"),
            (r"\B", r"\B"),
        ];
        escapes.into_iter().find(|(token, _)| self.eat(token)).map(|(_, it)| Piece::other(it))
    }

    fn atom(&mut self) -> Option<Piece> {
        Some(match self.next()? {
            b'.' => Piece::other("."),
            b'[' => Piece::other(self.bracket()?),
            b'\\' => match self.next()? {
                b'(' => {
                    let inside = self.alternatives().filter(|_| self.eat(r"\)"))?;
                    Piece::other(format!("(?:{})", join(&inside)))
                }
                b'1'..=b'9' | b'{' => return None,
                class @ (b'w' | b'W' | b's' | b'S') => Piece::other(format!("\\{}", class as char)),
                byte => Piece::literal(byte),
            },
            byte => Piece::literal(byte),
        })
    }

    fn repeats(&mut self, mut piece: Piece) -> Option<Piece> {
        loop {
            let repeat = if self.eat("*") {
                "*".into()
            } else if self.eat(r"\+") {
                "+".into()
            } else if self.eat(r"\?") {
                "?".into()
            } else if self.eat(r"\{") {
                self.interval()?
            } else {
                return Some(piece);
            };
            if matches!(self.rest, [b'*', ..] | [b'\\', b'{', ..]) {
                return None;
            }
            piece = Piece::other(format!("(?:{}){repeat}", piece.syntax));
        }
    }

    fn interval(&mut self) -> Option<String> {
        let least = self.count();
        let (least, most) =
            if self.eat(",") { (least.unwrap_or(0), self.count()) } else { (least?, least) };
        if !self.eat(r"\}") || !(least..=LARGEST_COUNT).contains(&most.unwrap_or(least)) {
            return None;
        }
        // No name can tell larger counts apart, and they would only swell the automaton.
        Some(match most.filter(|&most| most <= NAME_BYTES) {
            Some(most) => format!("{{{least},{most}}}"),
            None => format!("{{{},}}", least.min(NAME_BYTES + 1)),
        })
    }

    fn count(&mut self) -> Option<usize> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = str::from_utf8(self.rest.split_off(..length)?).ok()?;
        (length > 0).then(|| digits.parse().unwrap_or(usize::MAX))
    }

    fn bracket(&mut self) -> Option<String> {
        let mut syntax = String::from(if self.eat("^") { "[^" } else { "[" });
        syntax += &self.member()?;
        while !self.eat("]") {
            if self.starts_range() {
                return None;
            }
            syntax += &self.member()?;
        }
        Some(syntax + "]")
    }

    fn starts_range(&self) -> bool {
        self.rest.starts_with(b"-") && !self.rest.starts_with(b"-]")
    }

    fn member(&mut self) -> Option<String> {
        if self.eat("[:") {
            let name = self.until(":]")?;
            let class = CLASSES.split(' ').find(|class| class.as_bytes() == name)?;
            return Some(format!("[:{class}:]"));
        }
        if self.eat("[=") {
            return self.one_byte_until("=]").map(escape);
        }
        let low = self.range_end()?;
        let high = if self.starts_range() && self.eat("-") { self.range_end()? } else { low };
        (low <= high).then(|| format!("{}-{}", escape(low), escape(high)))
    }

    fn range_end(&mut self) -> Option<u8> {
        match self.rest {
            [b'[', b':' | b'=', ..] => None,
            [b'[', b'.', rest @ ..] => {
                self.rest = rest;
                self.one_byte_until(".]")
            }
            _ => self.next(),
        }
    }

    fn one_byte_until(&mut self, end: &str) -> Option<u8> {
        let [byte] = self.until(end)? else { return None };
        Some(*byte)
    }
}
