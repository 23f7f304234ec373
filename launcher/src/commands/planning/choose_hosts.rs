//! `delhost`, `chosts`, `dhosts`, `uhost` and `sfs`: the commands that act on existing lines.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, ensure};
use serde_json::json;
use sng_hosts::file::Target;
use sng_plan::{Entry, HostsFile, Slots};

use super::hosts_file::HostsFlag;
use super::{print, write_table};

#[derive(Clone)]
pub enum Action {
    Select,
    Deselect,
    Delete,
    Tag(String),
}

impl Action {
    /// Acts on the entries at `lines`, and says what was done.
    fn apply(&self, file: &mut HostsFile, lines: &BTreeSet<usize>) -> anyhow::Result<String> {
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

/// Edits a file that must exist, and prints what `change` says it did.
fn edit(
    target: &Target,
    change: impl FnMut(&mut HostsFile) -> anyhow::Result<String>,
) -> anyhow::Result<()> {
    let outcome = target.edit(|| target.read(), change)?;
    print(|out| writeln!(out, "{outcome}"))
}

/// The indexes of the entries that `words` name: by number, by range, by host or as `all`.
fn choose(file: &HostsFile, words: &[String]) -> anyhow::Result<BTreeSet<usize>> {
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

#[derive(clap::Args)]
pub struct Delhost {
    /// The host's name, short name or address
    host: String,
    /// Delete the line, and do not just deselect it
    #[arg(short = 'f')]
    delete: bool,
    /// Every line of the host, and not just the first
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    target: HostsFlag,
}

impl Delhost {
    pub fn run(self) -> anyhow::Result<()> {
        edit(&self.target.file(), |file| {
            let matches =
                |entry: &Entry| entry.host.is_called(&self.host) && (entry.selected || self.delete);
            let lines = file.entries().enumerate().filter(|(_, entry)| matches(entry));
            let most = if self.all { usize::MAX } else { 1 };
            let lines: BTreeSet<_> = lines.map(|(index, _)| index).take(most).collect();
            let which = if self.delete { "line" } else { "selected line" };
            ensure!(!lines.is_empty(), "no {which} has the host {:?}", self.host);
            if self.delete { Action::Delete } else { Action::Deselect }.apply(file, &lines)
        })
    }
}

#[derive(clap::Args)]
pub struct Lines {
    /// Numbers or ranges (2-5) from `chosts --list`, hosts, or `all` [default: ask]
    #[arg(value_name = "LINES", value_delimiter = ',')]
    lines: Vec<String>,
    #[command(flatten)]
    target: HostsFlag,
}

impl Lines {
    pub fn apply(self, action: Action) -> anyhow::Result<()> {
        if !self.lines.is_empty() {
            return edit(&self.target.file(), |file| {
                action.apply(file, &choose(file, &self.lines)?)
            });
        }
        let (key, verb) = match action {
            Action::Delete => ("d", "delete"),
            _ => ("s", "select"),
        };
        converse(&self.target.file(), &[(key, verb, Some(action))])
    }
}

#[derive(clap::Args)]
pub struct Sfs {
    /// A word shared by hosts that see the same files, or `none` [default: ask]
    tag: Option<String>,
    #[command(flatten)]
    lines: Lines,
}

impl Sfs {
    pub fn run(self) -> anyhow::Result<()> {
        match self.tag {
            Some(tag) if !self.lines.lines.is_empty() => self.lines.apply(Action::Tag(tag)),
            tag => {
                converse(&self.lines.target.file(), &[("s", "set the tag", tag.map(Action::Tag))])
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Chosts {
    /// Select these: numbers or ranges (2-5) from --list, hosts, or `all`. Follows --deselect
    #[arg(long, value_name = "LINES", value_delimiter = ',', num_args = 1..)]
    select: Vec<String>,
    /// Deselect these
    #[arg(long, value_name = "LINES", value_delimiter = ',', num_args = 1..)]
    deselect: Vec<String>,
    /// Print the numbered list, and ask nothing
    #[arg(long, conflicts_with_all = ["select", "deselect"])]
    list: bool,
    /// Print the list as JSON, and ask nothing
    #[arg(long, conflicts_with_all = ["select", "deselect"])]
    json: bool,
    /// First ask every host for its state, as `cds -a` does
    #[arg(short = 'v', conflicts_with = "json")]
    verbose: bool,
    #[command(flatten)]
    target: HostsFlag,
}

impl Chosts {
    pub fn run(self) -> anyhow::Result<()> {
        if self.verbose {
            crate::commands::running::print_states(self.target.file().path()?)?;
        }
        if self.json || self.list {
            let file = self.target.file().read()?;
            return print(
                |out| if self.json { write_json(out, &file) } else { write_list(out, &file) },
            );
        }
        if self.select.is_empty() && self.deselect.is_empty() {
            let select = ("s", "select", Some(Action::Select));
            return converse(
                &self.target.file(),
                &[select, ("d", "deselect", Some(Action::Deselect))],
            );
        }
        edit(&self.target.file(), |file| {
            let steps = [(Action::Deselect, &self.deselect), (Action::Select, &self.select)];
            let steps = steps.iter().filter(|(_, words)| !words.is_empty());
            let done = steps.map(|(action, words)| action.apply(file, &choose(file, words)?));
            Ok(done.collect::<anyhow::Result<Vec<_>>>()?.join(", "))
        })
    }
}

fn write_list(out: &mut dyn Write, file: &HostsFile) -> io::Result<()> {
    let rows = file.entries().zip(1..).map(|(Entry { host, slots, selected }, number)| {
        [
            format!("{number}"),
            if *selected { "selected" } else { "deselected" }.into(),
            host.address.clone(),
            host.name.clone(),
            host.login.clone().unwrap_or("-".into()),
            host.filesystem.clone().unwrap_or("none".into()),
            slots.to_string(),
        ]
    });
    write_table(out, ["LINE", "STATE", "ADDRESS", "NAME", "LOGIN", "FILESYSTEM", "SLOTS"], rows)
}

fn write_json(out: &mut dyn Write, file: &HostsFile) -> io::Result<()> {
    let lines = file.entries().map(|Entry { host, slots, selected }| {
        let slots = match slots {
            Slots::Count(count) => json!(count),
            Slots::Cores => json!("cores"),
        };
        json!({
            "address": host.address, "name": host.name, "login": host.login,
            "filesystem": host.filesystem, "slots": slots, "selected": selected,
        })
    });
    writeln!(out, "{:#}", json!({ "format": 1, "lines": lines.collect::<Vec<_>>() }))
}

/// The key that picks an action, its name, and the action. Without one, a tag is asked for.
type Offer<'a> = (&'a str, &'a str, Option<Action>);

/// Lists the lines and asks what to do with which, until the answer is `c` or the input ends.
/// The file is not locked while the user thinks.
fn converse(target: &Target, offers: &[Offer]) -> anyhow::Result<()> {
    let menu: String = offers.iter().map(|(key, name, _)| format!("{key} ({name}), ")).collect();
    let mut answers = Answers::default();
    loop {
        let shown = target.read()?;
        print(|out| write_list(out, &shown))?;
        let Some(key) = answers.ask(&format!("{menu}c (continue)? "))? else { return Ok(()) };
        let picks =
            |(short, name, _): &&Offer| [*short, *name].contains(&key.to_lowercase().as_str());
        let step = match offers.iter().find(picks) {
            Some((_, _, action)) => act(target, &shown, action.clone(), &mut answers),
            None if key.to_lowercase().starts_with(['c', 'q']) => return Ok(()),
            None => Err(anyhow::anyhow!("expected {menu}or c, found {key:?}")),
        };
        match step {
            // A person can try again, but a script's later answers would be out of step.
            Err(error) if io::IsTerminal::is_terminal(&io::stdin()) => {
                answers.typed_ahead.clear();
                let _ = writeln!(io::stderr(), "sng: {error:#}");
            }
            step => step?,
        }
    }
}

fn act(
    target: &Target,
    shown: &HostsFile,
    action: Option<Action>,
    answers: &mut Answers,
) -> anyhow::Result<()> {
    let mut ask = |question| answers.ask(question)?.context("the input ended; nothing was changed");
    let (from, to) = (ask("From line? ")?, ask("To line? ")?);
    let is_number = |word: &String| word.parse::<usize>().is_ok();
    ensure!(is_number(&from) && is_number(&to), "expected two numbers, found {from:?} and {to:?}");
    let lines = choose(shown, &[format!("{from}-{to}")])?;
    let action = action.map_or_else(|| ask("Tag? ").map(Action::Tag), Ok)?;
    edit(target, |file| action.apply_as_listed(file, shown, &lines))
}

/// Standard input as words, so that answers may come one to a line or several.
#[derive(Default)]
struct Answers {
    /// Last first.
    typed_ahead: Vec<String>,
}

impl Answers {
    fn ask(&mut self, question: &str) -> anyhow::Result<Option<String>> {
        while self.typed_ahead.is_empty() {
            let _ = write!(io::stderr(), "{question}");
            let mut line = String::new();
            if io::stdin().read_line(&mut line).context("cannot read the answer")? == 0 {
                let _ = writeln!(io::stderr());
                return Ok(None);
            }
            self.typed_ahead = line.split_whitespace().rev().map(String::from).collect();
        }
        Ok(self.typed_ahead.pop())
    }
}
