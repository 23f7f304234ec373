//! Starting a run: the form of `prun`'s options, and the command that it stands for.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use maud::{Markup, html};
use sng_plan::{Application, Plan};
use sng_watch::{RunState, Summary};

use super::editor;
use crate::console::Console;
use crate::launch::Launch;
use crate::options::{Flag, PROFILE, Takes};
use crate::request::{Fields, Reply};

/// The options that are always in view.
const COMMON: [&str; 4] = ["workers", "factor", "ft", PROFILE];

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
            Takes::Value(what) | Takes::Values(what) | Takes::Path(what) | Takes::Paths(what) => {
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
    let application = Application::parse(file, &editor::contents(console, form)?)?;
    place(console, file, &application, form)?;
    editor::store(console, form)?;

    let here = console.directory.find(folder(file))?;
    let profile = (!form.get(PROFILE).is_empty()).then(|| new_profile(&here, &application.name));
    let profile = profile.transpose()?;
    let mut command = Command::new(&console.sng);
    command.args(command_line(console, file, form, profile.as_deref().unwrap_or_default())?);
    command.current_dir(&here);
    let choices = form.only(console.options.flags.iter().map(|it| it.id.as_str()).chain([INPUT]));
    let input = form.get(INPUT).replace("\r\n", "\n");
    let profile = profile.map(|name| here.join(name));
    let launch = Launch::start(file.into(), choices, profile, command, input);
    let launch = launch.context("cannot start it")?;

    // A very short run ends before it can be asked for these.
    let summary = Summary {
        application: application.name,
        state: RunState::Starting,
        started: SystemTime::UNIX_EPOCH.elapsed()?.as_secs(),
        ..Summary::default()
    };
    Ok(Reply::Go(console.link("/run", &[("run", &console.runs.add(launch, summary))])))
}

/// Where `prun` would put the application with these choices, or what it would say of them.
pub fn place(
    console: &Console,
    file: &str,
    application: &Application,
    choices: &Fields,
) -> Result<Plan> {
    let words = command_line(console, file, choices, "any.profile")?;
    (console.place)(application, &console.options.check(&words)?)
}

/// The words after `sng`, for a shell in the file's folder.
fn command_line(
    console: &Console,
    file: &str,
    choices: &Fields,
    profile: &str,
) -> Result<Vec<String>> {
    let text = |path: PathBuf| path.to_str().map(String::from).context("a path is not UTF-8");
    let name = Path::new(file).file_name().context("name a CSL file")?;
    let locate = |path: &str| text(console.directory.find(folder(file).join(path))?);
    // With `./`, no name can pass for a flag.
    let mut words = vec!["prun".into(), text(Path::new(".").join(name))?];
    words.extend(console.options.words(choices, profile, locate)?);
    if let Some(hosts) = console.hosts.clone().filter(|_| choices.get("hosts").trim().is_empty()) {
        words.push(format!("--hosts={}", text(hosts)?));
    }
    Ok(words)
}

fn folder(file: &str) -> &Path {
    Path::new(file).parent().unwrap_or(Path::new(""))
}

/// Makes the first of `APP-1.profile`, `APP-2.profile` and so on that `folder` does not have, so
/// that no other run takes that name.
fn new_profile(folder: &Path, application: &str) -> Result<String> {
    let mut number = 0_u64;
    loop {
        number += 1;
        let name = format!("{application}-{number}.profile");
        match File::create_new(folder.join(&name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.with_context(|| format!("cannot create {name}")).map(|_| name),
        }
    }
}
