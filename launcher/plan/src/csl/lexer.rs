//! Tokens. No word is reserved: the parser knows from its place whether it is a keyword.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::diagnostic::{Problem, quoted};

const PUNCTUATION: [&str; 8] = ["->", "::", ":", ";", ",", "=", "(", ")"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    Quoted(OsString),
    Punctuation(&'static str),
    End,
}

/// A word and its place in the file.
#[derive(Clone, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
}

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn next(&mut self) -> Result<(Token<'a>, Range<usize>), Problem> {
        self.skip_blanks_and_comments()?;
        let start = self.at;
        let rest = &self.text[start..];
        let token = match rest.chars().next() {
            None => Token::End,
            Some('"') => Token::Quoted(self.string()?),
            Some(first) => match PUNCTUATION.into_iter().find(|mark| rest.starts_with(mark)) {
                Some(mark) => {
                    self.at += mark.len();
                    Token::Punctuation(mark)
                }
                None if is_word_character(first) => Token::Word(self.word()),
                None => return Err(stray(start, first)),
            },
        };
        Ok((token, start..self.at))
    }

    fn skip_blanks_and_comments(&mut self) -> Result<(), Problem> {
        loop {
            // DOS editors end a file with Ctrl-Z, and joining files leaves byte-order marks inside.
            let blank = |c: char| c.is_whitespace() || matches!(c, '\x1a' | '\u{feff}');
            let rest = self.text[self.at..].trim_start_matches(blank);
            self.at = self.text.len() - rest.len();
            let Some(comment) = rest.strip_prefix("/*") else { return Ok(()) };
            let Some(length) = comment.find("*/") else {
                return Err(Problem::new(
                    self.at..self.at + 2,
                    "this comment has no `*/` to end it",
                ));
            };
            self.at += length + "/**/".len();
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let ends = |&(at, character): &(usize, char)| {
            !is_word_character(character)
                || rest[at..].starts_with("->")
                || rest[at..].starts_with("/*")
        };
        let length = rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
        self.at += length;
        &rest[..length]
    }

    fn string(&mut self) -> Result<OsString, Problem> {
        let start = self.at;
        let mut characters = self.text[start..].char_indices().skip(1);
        let mut value = Vec::new();
        while let Some((offset, character)) = characters.next() {
            let at = start + offset;
            let character = match character {
                '"' => {
                    self.at = at + 1;
                    return Ok(OsString::from_vec(value));
                }
                '\n' | '\r' => break,
                '\0' | char::REPLACEMENT_CHARACTER => return Err(stray(at, character)),
                '\\' => match characters.next() {
                    Some((_, literal @ ('"' | '\\'))) => literal,
                    Some((_, 'n')) => '\n',
                    Some((_, 't')) => '\t',
                    Some((_, 'x')) => {
                        let mut digit = || u8::try_from(characters.next()?.1.to_digit(16)?).ok();
                        let byte = digit().zip(digit()).map(|(high, low)| high * 16 + low);
                        value.push(byte.filter(|&byte| byte != 0).ok_or_else(|| {
                            Problem::new(at..at + 2, "expected a byte from \\x01 to \\xff")
                        })?);
                        continue;
                    }
                    _ => {
                        return Err(Problem::new(at..at + 1, "unknown escape in a string")
                            .help(r#"the escapes are \" \\ \n \t and \xHH"#));
                    }
                },
                _ => character,
            };
            value.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
        Err(Problem::new(start..start + 1, "this string has no `\"` to end it on its line"))
    }
}

/// Any bytes as a CSL string.
pub fn csl_string(text: impl AsRef<OsStr>) -> String {
    let mut string = String::from('"');
    let escape = |bytes: &[u8], string: &mut String| {
        bytes.iter().for_each(|byte| _ = write!(string, r"\x{byte:02x}"));
    };
    for chunk in text.as_ref().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' | '\n' | '\t' => string.extend(character.escape_default()),
                '\r' | char::REPLACEMENT_CHARACTER => {
                    escape(character.to_string().as_bytes(), &mut string);
                }
                _ => string.push(character),
            }
        }
        escape(chunk.invalid(), &mut string);
    }
    string + "\""
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || "+$%/._-".contains(character)
}

fn stray(at: usize, character: char) -> Problem {
    let span = at..at + character.len_utf8();
    if matches!(character, '\0' | char::REPLACEMENT_CHARACTER) {
        return Problem::new(span, "this is not UTF-8 text")
            .help(r"save the file as UTF-8; in a string, \xHH is any byte");
    }
    let message = format!("unexpected character {}", quoted(&character.to_string()));
    Problem::new(span, message).help(match character {
        '*' => "this is outside any comment: a comment ends at its first `*/`",
        '~' => {
            "`~` is not expanded; a relative `exec_loc` directory starts at home, and a plain `~` \
             goes in double quotes"
        }
        '#' => "a comment is written /* like this */",
        '>' | '<' | '–' | '—' | '→' => "an arrow is written `->`",
        _ => "a value that holds this character goes in straight double quotes: \"...\"",
    })
}
