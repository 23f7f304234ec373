//! Acting on the lines that a file has.

use std::collections::BTreeSet;

use anyhow::ensure;
use sng_plan::{Entry, HostsFile};

/// What to do with some lines.
#[derive(Clone)]
pub enum Action {
    /// Runs use them.
    Select,
    /// Runs leave them out.
    Deselect,
    /// They go, and their comments stay.
    Delete,
    /// They get this file-system tag, which may be `none`.
    Tag(String),
}

impl Action {
    /// Acts on the entries at `lines`, and says what was done.
    pub fn apply(&self, file: &mut HostsFile, lines: &BTreeSet<usize>) -> anyhow::Result<String> {
        let change = |index, mut entry: Entry| {
            match self {
                _ if !lines.contains(&index) => {}
                Self::Select => entry.selected = true,
                Self::Deselect => entry.selected = false,
                Self::Delete => return None,
                Self::Tag(tag) if tag.eq_ignore_ascii_case("none") => entry.host.filesystem = None,
                Self::Tag(tag) => entry.host.filesystem = Some(tag.clone()),
            }
            Some(entry)
        };
        file.edit(change).map_err(anyhow::Error::msg)?;
        let done = match self {
            Self::Select => "selected",
            Self::Deselect => "deselected",
            Self::Delete => "deleted",
            Self::Tag(_) => "tagged",
        };
        Ok(format!("{done} {} line{}", lines.len(), if lines.len() == 1 { "" } else { "s" }))
    }

    /// The same for the first line of `host`, or for `all`. Only selected lines can be deselected.
    pub fn apply_to_host(
        &self,
        file: &mut HostsFile,
        host: &str,
        all: bool,
    ) -> anyhow::Result<String> {
        let takes_any = !matches!(self, Self::Deselect);
        let matches = |entry: &Entry| entry.host.is_called(host) && (entry.selected || takes_any);
        let lines = file.entries().enumerate().filter(|(_, entry)| matches(entry));
        let most = if all { usize::MAX } else { 1 };
        let lines: BTreeSet<_> = lines.map(|(index, _)| index).take(most).collect();
        let which = if takes_any { "line" } else { "selected line" };
        ensure!(!lines.is_empty(), "no {which} has the host {host:?}");
        self.apply(file, &lines)
    }

    /// The same, for lines that were picked from the list of `shown`.
    pub fn apply_as_listed(
        &self,
        file: &mut HostsFile,
        shown: &HostsFile,
        lines: &BTreeSet<usize>,
    ) -> anyhow::Result<String> {
        let is_as_listed = file.entries().eq(shown.entries());
        ensure!(is_as_listed, "the file has changed since it was listed; nothing was changed");
        self.apply(file, lines)
    }
}

/// The indexes of the entries that `words` name: by number, by range, by host or as `all`.
pub fn choose(file: &HostsFile, words: &[String]) -> anyhow::Result<BTreeSet<usize>> {
    let count = file.entries().count();
    let mut lines = BTreeSet::new();
    for word in words {
        let (from, to) = word.split_once('-').unwrap_or((word, word));
        if let (Ok(from), Ok(to)) = (from.parse::<usize>(), to.parse::<usize>()) {
            let fits = 1 <= from && from <= to && to <= count;
            ensure!(fits, "{word} is no range of the list, which has {count} lines");
            lines.extend(from - 1..to);
        } else if word.eq_ignore_ascii_case("all") {
            lines.extend(0..count);
        } else {
            let named = file.entries().enumerate().filter(|(_, entry)| entry.host.is_called(word));
            let named: Vec<_> = named.map(|(index, _)| index).collect();
            ensure!(!named.is_empty(), "no line has the host {word:?}");
            lines.extend(named);
        }
    }
    Ok(lines)
}
