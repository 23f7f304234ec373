//! Hosts files: reading them, and editing them so that every other line stays as it was.

mod borrowed;
mod field;
mod line;

use crate::Diagnostic;
use crate::diagnostic::Source;
pub use field::check_address;
pub use line::Entry;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// `~/.sng_hosts`, or a machine file of MPI or PBS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostsFile {
    lines: Vec<Line>,
    line_end: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    /// As in the file, so that a comment in any encoding survives an edit.
    bytes: Vec<u8>,
    entry: Option<Entry>,
}

impl Default for HostsFile {
    /// A new file, which states its format and lists no host.
    fn default() -> Self {
        let heading = [line::format_line(), "# ADDRESS NAME PROTOCOL OS LOGIN FILESYSTEM".into()];
        let lines = heading.map(|text| Line { bytes: text.into(), entry: None });
        Self { lines: lines.into(), line_end: "\n" }
    }
}

impl HostsFile {
    /// Reads the contents of a hosts file. `path` names it in an error.
    pub fn parse(path: &str, contents: &[u8]) -> Result<Self, Diagnostic> {
        let source = Source::new(path, contents)?;
        let original = match source.encoding == encoding_rs::UTF_8 {
            true => contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(contents),
            false => source.text.as_bytes(),
        };
        let mut lines = Vec::new();
        for (span, kept) in line_spans(source.text.as_bytes()).zip(line_spans(original)) {
            let entry = line::parse(&source.text[span.clone()], span.start)
                .map_err(|problem| source.error(problem))?;
            lines.push(Line { bytes: original[kept].into(), entry });
        }
        Ok(Self { lines, line_end: if source.text.contains("\r\n") { "\r\n" } else { "\n" } })
    }

    /// The host lines in order, deselected ones too.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.lines.iter().filter_map(|line| line.entry.as_ref())
    }

    /// Appends a line, unless a field could not be read back.
    pub fn push(&mut self, entry: Entry) -> Result<(), String> {
        self.lines.push(Line { bytes: line::write(&entry, b"")?, entry: Some(entry) });
        Ok(())
    }

    /// Replaces each entry with what `change` makes of it and its index. `None` deletes it.
    /// Comments stay, even one that ends a deleted line. An error leaves the file as it was.
    pub fn edit(
        &mut self,
        mut change: impl FnMut(usize, Entry) -> Option<Entry>,
    ) -> Result<(), String> {
        let mut lines = Vec::with_capacity(self.lines.len());
        let mut index = 0;
        for line in &self.lines {
            let Some(old) = &line.entry else {
                lines.push(line.clone());
                continue;
            };
            match change(index, old.clone()) {
                Some(new) if new == *old => lines.push(line.clone()),
                Some(new) => {
                    lines.push(Line { bytes: line::write(&new, &line.bytes)?, entry: Some(new) });
                }
                None => lines.extend(
                    line::orphaned_comment(&line.bytes).map(|bytes| Line { bytes, entry: None }),
                ),
            }
            index += 1;
        }
        self.lines = lines;
        Ok(())
    }

    /// The contents to save.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = self.lines.iter().flat_map(|line| [&line.bytes, self.line_end.as_bytes()]);
        parts.flatten().copied().collect()
    }
}

/// Each line less its end, which may be LF, CR LF or CR.
fn line_spans(bytes: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, bytes.get(next..).filter(|rest| !rest.is_empty())?);
        let length = rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len());
        next += length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        Some(start..start + length)
    })
}
