//! Errors and warnings that point into a file.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::limits::{FILE_BYTES, WARNINGS};

/// Bytes of a line shown on each side of a place, and characters of a word quoted in a message.
const CONTEXT: usize = 60;

/// An error or a warning in a file. Its text starts `FILE:LINE:COLUMN`, and an error's shows the line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
    /// What is wrong, in one line and without the place.
    pub message: String,
    text: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Diagnostic {}

/// An error at a range of bytes, not yet tied to its file.
#[derive(Debug)]
pub(crate) struct Problem {
    span: Range<usize>,
    message: String,
    help: Option<String>,
}

impl Problem {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the keyword that `word` most resembles, if there is one.
    pub fn suggest(self, word: &str, keywords: &[&str]) -> Self {
        let word = word.chars().take(CONTEXT).collect::<String>().to_lowercase();
        let scored = keywords.iter().map(|key| (strsim::damerau_levenshtein(&word, key), key));
        match scored.filter(|(edits, key)| *edits <= key.len().div_ceil(3)).min() {
            Some((_, keyword)) => self.help(format!("did you mean `{keyword}`?")),
            None => self,
        }
    }
}

/// The user's text as a message shows it: in backquotes, short, and with no control character.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from("`");
    for character in text.chars().take(CONTEXT) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown + if text.chars().nth(CONTEXT).is_some() { "...`" } else { "`" }
}

/// The first few of `names`, quoted, and a count of the rest.
pub(crate) fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 4;
    let rest = names.len().saturating_sub(SHOWN);
    let list = names.take(SHOWN).map(quoted).collect::<Vec<_>>().join(", ");
    if rest == 0 { list } else { format!("{list} and {rest} more") }
}

/// Warnings, of which only the first few are worded.
#[derive(Default)]
pub(crate) struct Warnings {
    kept: Vec<(usize, String)>,
    /// Where the first of the rest is, and how many they are.
    dropped: Option<(usize, usize)>,
}

impl Warnings {
    pub fn add(&mut self, span: &Range<usize>, message: impl FnOnce() -> String) {
        if self.kept.len() < WARNINGS {
            self.kept.push((span.start, message()));
        } else {
            self.dropped.get_or_insert((span.start, 0)).1 += 1;
        }
    }
}

/// A file's name and text.
pub(crate) struct Source<'a> {
    path: &'a str,
    pub text: Cow<'a, str>,
    pub encoding: &'static encoding_rs::Encoding,
}

impl<'a> Source<'a> {
    /// Bytes that are not UTF-8 become U+FFFD, which only a comment may hold.
    pub fn new(path: &'a str, contents: &'a [u8]) -> Result<Self, Diagnostic> {
        let refuse = |reason: &str| {
            let text = format!("{path}:1:1: error: {reason}");
            Err(Diagnostic { line: 1, column: 1, message: reason.into(), text })
        };
        if contents.starts_with(b"\x7fELF") {
            return refuse(
                "this is a program; `sng prun` takes a CSL file, or --master and --worker",
            );
        }
        if contents.len() > FILE_BYTES {
            return refuse(&format!("the file is over the limit of {} MiB", FILE_BYTES >> 20));
        }
        let (text, encoding, _) = encoding_rs::UTF_8.decode(contents);
        Ok(Self { path, text, encoding })
    }

    /// The line and column of `offset`, and where that line starts.
    fn position(&self, offset: usize) -> (usize, usize, usize) {
        let before = &self.text[..offset];
        let start = before.rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        (breaks + 1, before[start..].chars().count() + 1, start)
    }

    pub fn error(&self, Problem { span, message, help }: Problem) -> Diagnostic {
        let (line, column, line_start) = self.position(span.start);
        let rest = &self.text[span.start..];
        let line_end = span.start + rest.find(['\n', '\r']).unwrap_or(rest.len());
        let from = self.text.floor_char_boundary(span.start.saturating_sub(CONTEXT));
        let to = self.text.floor_char_boundary(span.start + CONTEXT);
        let (from, to) = (from.max(line_start), to.min(line_end));
        let snippet = Snippet::source(&self.text[from..to])
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(span.start - from..span.end.min(to) - from));
        let mut group = Group::with_level(Level::ERROR).element(snippet);
        if let Some(help) = &help {
            group = group.element(Level::HELP.message(help));
        }
        let shown = Renderer::plain().render(&[group]);
        let text = format!("{}:{line}:{column}: error: {message}\n{shown}", self.path);
        Diagnostic { line, column, message, text }
    }

    pub fn warnings(&self, Warnings { mut kept, dropped }: Warnings) -> Vec<Diagnostic> {
        kept.sort_by_key(|(offset, _)| *offset);
        kept.extend(dropped.map(|(offset, count)| (offset, format!("and {count} more"))));
        let placed = kept.into_iter().map(|(offset, message)| {
            let (line, column, _) = self.position(offset);
            let text = format!("{}:{line}:{column}: warning: {message}", self.path);
            Diagnostic { line, column, message, text }
        });
        placed.collect()
    }
}
