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
    /// Whether it has one of its own, and not only by an implicit rule.
    pub has_recipe: bool,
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
            entries: lines.split(|line| line.is_empty()).filter_map(entry).collect(),
            names_home_bin: lines.iter().any(|line| names_home_bin(line, &home_bin)),
            is_dry_run: letters.any(|&letter| letter == b'n'),
        })
    }
}

/// A file's paragraph has comments, then `NAME: PREREQUISITES`, and then any recipe.
fn entry(paragraph: &[&[u8]]) -> Option<Entry> {
    let rule = paragraph.iter().find(|line| !line.starts_with(b"#"))?;
    let name = &rule[..rule.iter().position(|&byte| byte == b':')?];
    let has_recipe = paragraph.iter().any(|line| line.starts_with(b"\t"));
    Some(Entry { name: OsStr::from_bytes(name).into(), has_recipe })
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
