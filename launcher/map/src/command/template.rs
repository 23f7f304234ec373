//! A command with placeholders.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::quoting::command_line;
use super::shells;

/// A command's words, in which placeholders stand for the item and its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// What stands for the whole item.
    pub(crate) placeholder: Vec<u8>,
    pub(crate) words: Vec<Vec<u8>>,
    parts: Vec<Vec<Part>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(Vec<u8>),
    Item(Piece),
    Number,
    Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Piece {
    Whole,
    NoExtension,
    Name,
    Folder,
    Stem,
}

const PLACEHOLDERS: [(&str, Part); 6] = [
    ("{.}", Part::Item(Piece::NoExtension)),
    ("{/}", Part::Item(Piece::Name)),
    ("{//}", Part::Item(Piece::Folder)),
    ("{/.}", Part::Item(Piece::Stem)),
    ("{#}", Part::Number),
    ("{%}", Part::Slot),
];

impl Template {
    /// With no placeholder in `words`, the item follows them.
    pub fn new(words: Vec<Vec<u8>>, placeholder: Vec<u8>) -> Self {
        let mut parts = Vec::from_iter(words.iter().map(|word| parse(word, &placeholder)));
        if parts.iter().all(|word| is_fixed(word)) {
            parts.push(vec![Part::Item(Piece::Whole)]);
        }
        Self { placeholder, words, parts }
    }

    /// The words for the item with this number, in the worker with this slot.
    pub fn expand(&self, item: &[u8], number: u64, slot: usize) -> Vec<Vec<u8>> {
        let expand = |parts: &Vec<Part>| {
            let mut word = Vec::new();
            for part in parts {
                match part {
                    Part::Text(text) => word.extend(text),
                    Part::Item(piece) => word.extend(piece.of(item)),
                    Part::Number => word.extend(number.to_string().bytes()),
                    Part::Slot => word.extend(slot.to_string().bytes()),
                }
            }
            word
        };
        self.parts.iter().map(expand).collect()
    }

    /// The program, unless that depends on the item.
    pub fn program(&self) -> Option<&Path> {
        let word = self.words.first().filter(|_| is_fixed(&self.parts[0]))?;
        Some(OsStr::from_bytes(word).as_ref())
    }

    /// The script of `sh -c`, or nothing.
    pub(crate) fn script(&self) -> &[u8] {
        shells::script(&self.words).map_or(&[], |at| &self.words[at])
    }

    /// Refuses a command that needs a shell, or would put items in a shell's script, and says what to
    /// write. If it `is_literal`, words that look like a shell's are what the user means.
    pub fn check(&self, is_literal: bool) -> Result<(), String> {
        let has_item = |word: &Vec<Part>| word.iter().any(|it| matches!(it, Part::Item(_)));
        if let Some(at) = shells::script(&self.words)
            && has_item(&self.parts[at])
            && self.parts[at].len() > 1
        {
            let (before, after) = (command_line(&self.words[..at]), &self.words[at + 1..]);
            return Err(format!(
                "the shell would take the items for a part of its script. Pass them as arguments:\n  \
                 sng map {before} {}",
                self.as_script(&self.words[at], after)
            ));
        }
        if !is_literal && self.parts.iter().flatten().any(names_a_source) {
            return Err("items come from one source, so write {} for {1}, and {.} for {1.}. \
                        If the text is meant as it stands, give -q"
                .into());
        }
        let first = self.parts.iter().position(has_item).unwrap_or(usize::MAX);
        let inner = self.words.split_last().and_then(|it| it.1.get(first..)).unwrap_or_default();
        let line = match &self.words[..] {
            _ if is_literal => return Ok(()),
            [program, ..] if shells::is_line(program) && !self.is_a_file(program) => {
                self.words.join(&b' ')
            }
            _ if inner.iter().any(|word| shells::is_operator(word)) => self.words.join(&b' '),
            _ => return Ok(()),
        };
        let has_none = !has_item(&parse(&line, &self.placeholder));
        let line = if has_none { [&line, &b" "[..], &self.placeholder].concat() } else { line };
        Err(format!(
            "no shell reads the command, so that no item is taken for code. For a shell, write:\n  \
             sng map sh -c {}\nIf the words are meant as they stand, give -q",
            self.as_script(&line, &[])
        ))
    }

    fn is_a_file(&self, word: &[u8]) -> bool {
        word.contains(&b'/') && self.program().is_some_and(Path::is_file)
    }

    /// `line` as a script and its arguments, after the `given` ones.
    fn as_script(&self, line: &[u8], given: &[Vec<u8>]) -> String {
        let mut arguments = if given.is_empty() { vec![b"_".to_vec()] } else { given.to_vec() };
        let (mut script, mut quote) = (Vec::new(), None);
        for part in parse(line, &self.placeholder) {
            let name = match PLACEHOLDERS.iter().find(|it| it.1 == part) {
                Some((name, _)) => name.as_bytes(),
                None => &self.placeholder,
            };
            if let Part::Text(text) = part {
                for &byte in text.iter().filter(|byte| b"'\"".contains(byte)) {
                    quote = if quote == Some(byte) { None } else { quote.or(Some(byte)) };
                }
                script.extend(text);
                continue;
            }
            let at = arguments.iter().position(|it| it == name).unwrap_or_else(|| {
                arguments.push(name.into());
                arguments.len() - 1
            });
            script.extend(
                match quote {
                    None => format!("\"${at}\""),
                    Some(b'"') => format!("${at}"),
                    Some(_) => format!("'\"${at}\"'"),
                }
                .bytes(),
            );
        }
        let written = |word: &Vec<u8>| match parse(word, &self.placeholder)[..] {
            [Part::Item(_) | Part::Number | Part::Slot] => String::from_utf8_lossy(word).into(),
            _ => command_line(&[word]),
        };
        let arguments = Vec::from_iter(arguments.iter().map(written));
        format!("{} {}", command_line(&[script]), arguments.join(" "))
    }
}

fn is_fixed(word: &[Part]) -> bool {
    word.iter().all(|it| matches!(it, Part::Text(_)))
}

/// Whether it has GNU parallel's `{1}`, `{1.}` or the like. `${1}` is the shell's.
fn names_a_source(part: &Part) -> bool {
    let Part::Text(text) = part else { return false };
    let ends = ["}", ".}", "/}", "//}", "/.}"];
    memchr::memmem::find_iter(text, "{1").any(|at| {
        !text[..at].ends_with(b"$")
            && ends.iter().any(|it| text[at + 2..].starts_with(it.as_bytes()))
    })
}

fn parse(mut word: &[u8], placeholder: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some((&byte, after)) = word.split_first() {
        let others = PLACEHOLDERS.into_iter().map(|(name, part)| (name.as_bytes(), part));
        let mut known = [(placeholder, Part::Item(Piece::Whole))].into_iter().chain(others);
        // `${#}` is the shell's.
        let is_variable = matches!(parts.last(), Some(Part::Text(text)) if text.ends_with(b"$"))
            && word.starts_with(b"{#}");
        match known.find(|it| !it.0.is_empty() && word.starts_with(it.0) && !is_variable) {
            Some((name, part)) => {
                parts.push(part);
                word = &word[name.len()..];
            }
            None => {
                match parts.last_mut() {
                    Some(Part::Text(text)) => text.push(byte),
                    _ => parts.push(Part::Text(vec![byte])),
                }
                word = after;
            }
        }
    }
    parts
}

impl Piece {
    /// As GNU parallel has it.
    fn of(self, item: &[u8]) -> &[u8] {
        let name_start =
            |path: &[u8]| path.iter().rposition(|&it| it == b'/').map_or(0, |at| at + 1);
        let trimmed = |path: &[u8]| path.iter().rposition(|&it| it != b'/').map_or(0, |at| at + 1);
        let start = name_start(item);
        let end =
            item[start..].iter().rposition(|&it| it == b'.').map_or(item.len(), |at| start + at);
        match self {
            Self::Whole => item,
            Self::NoExtension => &item[..end],
            Self::Name => &item[start..],
            Self::Stem => &item[start..end],
            Self::Folder => match &item[..trimmed(&item[..name_start(&item[..trimmed(item)])])] {
                [] if item.starts_with(b"/") => b"/",
                [] => b".",
                folder => folder,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(words: &[&str]) -> Template {
        Template::new(words.iter().map(|&it| it.into()).collect(), b"{}".into())
    }

    #[test]
    fn placeholders_are_replaced_once_and_the_item_follows_if_there_is_none() {
        let expand =
            |words, item: &str| command_line(&template(words).expand(item.as_bytes(), 7, 2));
        assert_eq!(expand(&["echo", ""], "a b"), "echo '' 'a b'");
        assert_eq!(expand(&["echo", "{#}.{%}"], "a"), "echo 7.2");
        assert_eq!(expand(&["cp", "{}", "{//}/x/{/.}"], "a/{#}.c"), "cp 'a/{#}.c' 'a/x/{#}'");
        assert_eq!(expand(&["sh", "-c", "echo ${#}", "_"], "a"), "sh -c 'echo ${#}' _ a");
    }

    #[test]
    fn what_is_written_for_a_shell_is_refused_with_the_way_to_write_it() {
        for (words, advice) in [
            (&["gzip {} > x"][..], r#"sh -c 'gzip "$1" > x' _ {}"#),
            (&["bash", "--rcfile", "f", "-c", "wc {}"], r#"-c 'wc "$1"' _ {}"#),
            (&["mksh", "-c", "wc {}"], r#"-c 'wc "$1"' _ {}"#),
            (&["cp", "{}", "x/{1/.}"], "write {} for {1}"),
            (&["gzip -9"], r#"sh -c 'gzip -9 "$1"' _ {}"#),
            (&["cat", "{}", ">", "{.}.z"], r#"sh -c 'cat "$1" > "$2".z' _ {} {.}"#),
            (&["nice", "bash", "-eo", "pipefail", "-c", "wc \"{}\""], r#"-c 'wc "$1"' _ {}"#),
            (&["sh", "-c", "cp $1 {/}", "_", "{}"], r#"sh -c 'cp $1 "$2"' _ {} {/}"#),
        ] {
            let refusal = template(words).check(false).unwrap_err();
            assert!(refusal.contains(advice), "{refusal}");
        }
        for words in [
            &["grep", ">", "{}"][..],
            &["sh", "-c", "gzip <\"$1\" >{#}", "_", "{}"],
            &["sh", "-c", "{}"],
            &["sh", "-c", "grep -E 'a{12}' ${1}", "_"],
            &["sh", "script", "-c", "a{}"],
            &["find", "{}", "-exec", "true", ";"],
        ] {
            assert_eq!(template(words).check(false), Ok(()));
        }
        assert_eq!(template(&["expr", "{}", ">", "{1}"]).check(true), Ok(()));
    }
}
