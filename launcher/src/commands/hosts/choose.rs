//! `delhost`, `chosts`, `dhosts`, `uhost` and `sfs`: the commands that act on existing lines.

use sng_hosts::edit::{Action, choose};
use sng_hosts::file::Target;
use sng_plan::HostsFile;

use super::dialogue::converse;
use super::flags::FileFlag;
use super::listing::{write_json, write_list};
use crate::commands::output::print;

/// Edits the file, and prints what `change` says it did.
fn edit(
    target: &Target,
    change: impl FnMut(&mut HostsFile) -> anyhow::Result<String>,
) -> anyhow::Result<()> {
    let outcome = target.edit_existing(change)?;
    print(|out| writeln!(out, "{outcome}"))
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
    target: FileFlag,
}

impl Delhost {
    pub fn run(self) -> anyhow::Result<()> {
        let action = if self.delete { Action::Delete } else { Action::Deselect };
        edit(&self.target.file(), |file| action.apply_to_host(file, &self.host, self.all))
    }
}

#[derive(clap::Args)]
pub struct Lines {
    /// Numbers or ranges (2-5) from `chosts --list`, hosts, or `all` [default: ask]
    #[arg(value_name = "LINES", value_delimiter = ',')]
    lines: Vec<String>,
    #[command(flatten)]
    target: FileFlag,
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
    target: FileFlag,
}

impl Chosts {
    pub fn run(self) -> anyhow::Result<()> {
        if self.verbose {
            super::fleet::print_states(self.target.file().path()?)?;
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
