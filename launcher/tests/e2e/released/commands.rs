//! The commands, with their arguments, flags and defaults, as their help shows them.

use super::assert_released;
use crate::support::{Sandbox, run};

#[test]
fn commands_keep_their_arguments_flags_and_defaults() {
    let (sandbox, mut offered) = (Sandbox::new(), Vec::new());
    describe(&sandbox, &[], &mut offered);
    assert_released("commands.txt", offered);
}

fn describe(sandbox: &Sandbox, words: &[&str], offered: &mut Vec<String>) {
    let command = [&["sng"], words].concat().join(" ");
    let help = run(sandbox.sng(words).arg("-h")).succeeds().stdout;
    // What these do not know is for the tool that they run.
    if !matches!(words, ["cc" | "make"]) {
        run(sandbox.sng(words).arg("--no-such-flag")).exits(2);
    }
    let mut position = 0;
    for (heading, item) in items(&help) {
        let (form, text) = item.split_once("  ").unwrap_or((&item, ""));
        let form = match form {
            "help" | "-h, --help" => continue,
            _ if heading == "Commands:" => {
                offered.push(format!("{command} {form}"));
                describe(sandbox, &[words, &[form]].concat(), offered);
                continue;
            }
            _ if form.starts_with('-') => format!("{command} {form}"),
            _ if form.starts_with(['<', '[']) => {
                position += 1;
                format!("{command} #{position} {form}")
            }
            _ => continue,
        };
        let noted = |label| Some(text.split_once(label)?.1.split_once(']')?.0);
        let values = noted("[possible values: ").into_iter().flat_map(|list| list.split(", "));
        offered.extend(values.map(|value| format!("{form} takes {value}")));
        offered.push(noted("[default: ").map_or(form.clone(), |it| format!("{form} = {it}")));
    }
}

/// Each indented item on one line, with the heading that it is under.
fn items(help: &str) -> Vec<(&str, String)> {
    let (mut heading, mut items) = ("", Vec::<(_, String)>::new());
    for line in help.lines().filter(|line| !line.is_empty()) {
        match (line.len() - line.trim_start().len(), items.last_mut()) {
            (0, _) => heading = line,
            (..=6, _) => items.push((heading, line.trim().into())),
            (_, Some((_, item))) => item.extend(["  ", line.trim()]),
            (_, None) => {}
        }
    }
    items
}
