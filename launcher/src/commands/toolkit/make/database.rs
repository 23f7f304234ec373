//! What GNU make knows once it has read a Makefile.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The first goal. Its recipe prints the values that we need, and stops `make` before any other goal.
const GOAL: &str = ".sng-query";
const VALUES: [&str; 4] = ["CURDIR", "CC", "PATH", "MAKEFLAGS"];

/// A file that the Makefile names, as a target or as a prerequisite.
pub struct Entry {
    pub name: PathBuf,
    /// An implicit rule's counts only in a rehearsal.
    pub has_recipe: bool,
    /// Without those that only set an order.
    pub prerequisites: Vec<PathBuf>,
    /// The other files that one run of its recipe writes.
    pub also_makes: Vec<PathBuf>,
    /// Whether its recipe may use `$?`, the prerequisites that are newer.
    pub uses_newer: bool,
}

pub struct Database {
    /// Where the names start from.
    pub directory: PathBuf,
    pub compiler: String,
    pub search_path: OsString,
    pub entries: Vec<Entry>,
    pub names_home_bin: bool,
    pub is_dry_run: bool,
}

impl Database {
    /// `None` if `make` does not get that far. The real run will then say why.
    pub fn query(mut make: Command, args: &[OsString]) -> Option<Self> {
        let prints = VALUES.map(|name| format!("$(info {GOAL} {name} $({name}))")).concat();
        let rules =
            [format!("--eval=.PHONY: {GOAL}"), format!("--eval={GOAL}: ; {prints}$(error )")];
        make.args(["--print-data-base", "--question", GOAL]).args(rules);
        Self::parse(&make.args(args).stdin(Stdio::null()).output().ok()?.stdout)
    }

    fn parse(printed: &[u8]) -> Option<Self> {
        let lines: Vec<_> = printed.split(|&byte| byte == b'\n').collect();
        let [directory, compiler, search_path, flags] = VALUES.map(|name| {
            let start = format!("{GOAL} {name} ");
            lines.iter().find_map(|line| line.strip_prefix(start.as_bytes())).map(OsStr::from_bytes)
        });
        let mut letters = flags?.as_bytes().iter().take_while(|it| it.is_ascii_alphabetic());
        let home_bin = env::home_dir().unwrap_or_default().join("bin").display().to_string();
        Some(Self {
            directory: directory?.into(),
            compiler: compiler?.to_string_lossy().into(),
            search_path: search_path?.into(),
            entries: entries(&lines),
            names_home_bin: lines.iter().any(|line| names_home_bin(line, &home_bin)),
            is_dry_run: letters.any(|&letter| letter == b'n'),
        })
    }
}

/// The files as a dry run of the user's goals leaves them: only that chooses the implicit rules.
pub fn rehearse(mut make: Command, args: &[OsString]) -> Option<Vec<Entry>> {
    make.args(["--print-data-base", "--dry-run", "--keep-going"]).env("LANGUAGE", "C");
    // Even a dry run would run the lines with `+` or `$(MAKE)`. A target may have its own shell.
    make.args(["--eval=%: override SHELL := /bin/true", "--eval=%: override .SHELLFLAGS := -nc"]);
    let printed = make.args(args).stdin(Stdio::null()).output().ok()?.stdout;
    let entries = entries(&printed.split(|&byte| byte == b'\n').collect::<Vec<_>>());
    (!entries.is_empty()).then_some(entries)
}

fn entries(lines: &[&[u8]]) -> Vec<Entry> {
    // Any recipe may use such a variable. `make` itself defines `?D` and `?F`.
    let is_in_variable = lines.iter().any(|line| {
        let is_setting = !b"\t#?".iter().any(|it| line.first() == Some(it)) && line.contains(&b'=');
        is_setting && uses_newer(line)
    });
    let entries = lines.split(|line| line.is_empty()).filter_map(entry);
    entries.map(|it| Entry { uses_newer: it.uses_newer || is_in_variable, ..it }).collect()
}

/// A file's paragraph has comments, then `NAME: PREREQUISITES`, and then any recipe.
fn entry(paragraph: &[&[u8]]) -> Option<Entry> {
    let rule = paragraph.iter().find(|line| !line.starts_with(b"#"))?;
    let name = &rule[..rule.iter().position(|&byte| byte == b':')?];
    let recipe_start = paragraph.iter().position(|line| line.starts_with(b"\t"));
    let (head, recipe) = paragraph.split_at(recipe_start.unwrap_or(paragraph.len()));
    // The target's own variables come first, and look like rules.
    let listed = head.iter().rev().find_map(|it| it.strip_prefix(name)?.strip_prefix(b":"));
    let listed = listed.map(|it| it.strip_prefix(b":").unwrap_or(it));
    Some(Entry {
        name: OsStr::from_bytes(name).into(),
        has_recipe: !recipe.is_empty(),
        prerequisites: names(listed),
        also_makes: names(head.iter().find_map(|it| it.strip_prefix(b"#  Also makes:"))),
        uses_newer: recipe.iter().any(|line| uses_newer(line)),
    })
}

fn names(list: Option<&[u8]>) -> Vec<PathBuf> {
    let words = list.unwrap_or_default().split(|&byte| byte == b' ').filter(|it| !it.is_empty());
    words.take_while(|it| it != b"|").map(|it| OsStr::from_bytes(it).into()).collect()
}

fn uses_newer(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line).replace("$$", "");
    ["$?", "$(?", "${?"].iter().any(|it| line.contains(it))
}

fn names_home_bin(line: &[u8], expanded: &str) -> bool {
    let line = String::from_utf8_lossy(line);
    let is_whole = |(at, found): (usize, &str)| {
        !line[at + found.len()..].starts_with(|c: char| c.is_alphanumeric() || "_-.".contains(c))
    };
    let spellings = ["$(HOME)/bin", "${HOME}/bin", "$HOME/bin", "~/bin", expanded];
    // The environment is listed too, and so are our own values.
    let is_inherited = |word: &str| word == GOAL || env::vars_os().any(|(name, _)| name == word);
    spellings.iter().flat_map(|it| line.match_indices(it)).any(is_whole)
        && !line.split(' ').next().is_some_and(is_inherited)
}
