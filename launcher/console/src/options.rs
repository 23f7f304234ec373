//! The options of a run. They are read off `prun`'s own definition, and checked by it.

use std::any::TypeId;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Arg, ArgAction, ArgMatches};

use crate::request::Fields;

/// These stand in for a CSL file, which the console always has.
const WITHOUT_CSL: [&str; 3] = ["master", "worker", "print_csl"];

/// The console chooses this one's file.
pub const PROFILE: &str = "profile";

pub struct Options {
    prun: clap::Command,
    pub flags: Vec<Flag>,
}

pub struct Flag {
    /// The name of its field.
    pub id: String,
    /// Such as `--batch` or `-n`.
    pub spelling: String,
    pub help: String,
    pub takes: Takes,
}

#[derive(PartialEq)]
pub enum Takes {
    Nothing,
    /// With what the value stands for, such as `SIZE`.
    Value(String),
    /// The same, any number of times.
    Values(String),
    /// A file or a folder.
    Path(String),
    /// Any number of them.
    Paths(String),
    OneOf(Vec<String>),
}

impl Flag {
    fn new(arg: &Arg) -> Option<Self> {
        let id = arg.get_id().to_string();
        let long = arg.get_long().map(|long| format!("--{long}"));
        let spelling = long.or_else(|| Some(format!("-{}", arg.get_short()?)))?;
        let meaning = arg.get_value_names().unwrap_or_default().join(" ");
        let choices = arg.get_possible_values();
        let is_path = arg.get_value_parser().type_id() == TypeId::of::<PathBuf>();
        let takes = match arg.get_action() {
            _ if id == PROFILE => Takes::Nothing,
            ArgAction::SetTrue => Takes::Nothing,
            ArgAction::Append if is_path => Takes::Paths(meaning),
            ArgAction::Append => Takes::Values(meaning),
            _ if is_path => Takes::Path(meaning),
            _ if choices.is_empty() => Takes::Value(meaning),
            _ => Takes::OneOf(choices.iter().map(|it| it.get_name().into()).collect()),
        };
        let help = match id == PROFILE {
            true => "Record the run beside its CSL file, for a report at the end".into(),
            false => arg.get_help()?.to_string(),
        };
        Some(Self { id, spelling, help, takes })
    }
}

impl Options {
    pub fn new(prun: clap::Command) -> Self {
        let offered =
            |arg: &&Arg| !arg.is_hide_set() && !WITHOUT_CSL.contains(&arg.get_id().as_str());
        Self { flags: prun.get_arguments().filter(offered).filter_map(Flag::new).collect(), prun }
    }

    /// The words that a filled-in form stands for. `locate` vets each path. No value can pass for a
    /// flag, since each is joined to its own.
    pub fn words(
        &self,
        form: &Fields,
        profile: &str,
        locate: impl Fn(&str) -> Result<String>,
    ) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for Flag { id, spelling, takes, .. } in &self.flags {
            let joined = |value: &str| format!("{spelling}={value}");
            match (takes, form.get(id).trim()) {
                (_, "") => {}
                _ if id == PROFILE => words.push(joined(profile)),
                (Takes::Nothing, _) => words.push(spelling.clone()),
                (Takes::Values(_), values) => words.extend(values.split_whitespace().map(joined)),
                (Takes::Path(_), path) => words.push(joined(&locate(path)?)),
                (Takes::Paths(_), paths) => {
                    for path in paths.split_whitespace() {
                        words.push(joined(&locate(path)?));
                    }
                }
                (Takes::Value(_) | Takes::OneOf(_), value) => words.push(joined(value)),
            }
        }
        Ok(words)
    }

    /// Refuses a command line, from `prun` on, in the words that the command would use.
    pub fn check(&self, words: &[String]) -> Result<ArgMatches> {
        self.prun.clone().try_get_matches_from(words).map_err(|error| {
            let text = error.to_string();
            let complaint = text.split("\n\n").next().unwrap_or_default();
            anyhow!("{}", complaint.trim_start_matches("error: "))
        })
    }
}
