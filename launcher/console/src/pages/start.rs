//! Starting a run: the form of `prun`'s options, and the command that it stands for.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use maud::{Markup, html};
use sng_plan::Application;
use sng_run::watch::{RunState, Summary};

use super::application;
use crate::Console;
use crate::launch::Launch;
use crate::options::{Flag, PROFILE, Takes};
use crate::request::{Fields, Reply};

/// The options that are always in view.
const COMMON: [&str; 5] = ["workers", "factor", "batch", "ft", PROFILE];

/// The field of the run's standard input.
const INPUT: &str = "input";

pub fn options(console: &Console, choices: &Fields) -> Markup {
    let flags = &console.options.flags;
    let common = COMMON.iter().filter_map(|&id| flags.iter().find(|flag| flag.id == id));
    let others = Vec::from_iter(flags.iter().filter(|flag| !COMMON.contains(&flag.id.as_str())));
    let is_chosen = |id: &str| !choices.get(id).is_empty();
    html! {
        h2 { "Options" }
        @for flag in common { (field(flag, choices.get(&flag.id))) }
        details open[others.iter().any(|flag| is_chosen(&flag.id)) || is_chosen(INPUT)] {
            summary { "More options" }
            @for flag in others { (field(flag, choices.get(&flag.id))) }
            label.option {
                span { "Input" } textarea name=(INPUT) rows="2" { "\n" (choices.get(INPUT)) }
                span.note { "What the master reads from standard input" }
            }
        }
    }
}

fn field(Flag { id, spelling, help, takes }: &Flag, value: &str) -> Markup {
    html! { label.option {
        span { code { (spelling) } }
        @match takes {
            Takes::Nothing => input type="checkbox" name=(id) checked[!value.is_empty()];,
            Takes::Value(what) | Takes::Values(what) | Takes::Path(what) => {
                input name=(id) value=(value) placeholder=(what) spellcheck="false";
            }
            Takes::OneOf(words) => select name=(id) {
                option {}
                @for word in words { option selected[word == value] { (word) } }
            },
        }
        span.note { (help) }
    } }
}

/// Saves the editor's text and runs it, unless it or an option is wrong.
pub fn start(console: &Console, form: &Fields) -> Result<Reply> {
    let file = form.get("file");
    let application = Application::parse(file, &application::contents(console, form)?)?;
    let words = command_line(console, file, form)?;
    console.hosts.place(&application, &console.options.check(&words)?)?;
    application::store(console, form)?;

    let mut command = Command::new(&console.sng);
    command.args(words).current_dir(console.directory.find(folder(file))?);
    let choices = form.only(console.options.flags.iter().map(|it| it.id.as_str()).chain([INPUT]));
    let input = form.get(INPUT).replace("\r\n", "\n");
    let launch = Launch::start(file.into(), choices, command, input).context("cannot start it")?;
    let mut summary = Summary::default();
    (summary.application, summary.state) = (application.name, RunState::Starting);
    summary.started = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    Ok(Reply::Go(console.link("/run", &[("run", &console.runs.add(launch, summary))])))
}

/// The words after `sng`, for a shell in the file's folder.
pub fn command_line(console: &Console, file: &str, choices: &Fields) -> Result<Vec<String>> {
    let text = |path: PathBuf| path.to_str().map(String::from).context("a path is not UTF-8");
    let here = console.directory.find(folder(file))?;
    let name = Path::new(file).file_name().map(Path::new).context("name a CSL file")?;
    let locate = |path: Option<&str>| match path {
        Some(path) => text(console.directory.find(folder(file).join(path))?),
        None => text(unused_profile(&here, name)?),
    };
    // With `./`, no name can pass for a flag.
    let mut words = vec!["prun".into(), text(Path::new(".").join(name))?];
    words.extend(console.options.words(choices, locate)?);
    if let Some(hosts) = console.hosts.named().filter(|_| choices.get("hosts").trim().is_empty()) {
        words.push(format!("--hosts={}", text(hosts)?));
    }
    Ok(words)
}

fn folder(file: &str) -> &Path {
    Path::new(file).parent().unwrap_or(Path::new(""))
}

/// The first of `APP-1.profile`, `APP-2.profile` and so on that `folder` does not have.
fn unused_profile(folder: &Path, csl: &Path) -> Result<PathBuf> {
    let stem = csl.file_stem().unwrap_or_default().display();
    let mut names = (1..=u32::MAX).map(|number| PathBuf::from(format!("{stem}-{number}.profile")));
    names.find(|name| folder.join(name).symlink_metadata().is_err()).context("too many profiles")
}
