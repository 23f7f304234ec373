//! The value of `--master` and `--worker`, which is one file and no command line.

use std::env;
use std::ffi::OsString;
use std::path::Path;

/// Refuses what is plainly a command with its arguments, and says what to write after `flag` instead.
pub fn parse(flag: &str, value: OsString) -> Result<OsString, String> {
    let text = value.to_string_lossy();
    let words = Vec::from_iter(text.split_whitespace());
    let usual = [".".into(), env::home_dir().unwrap_or_default().join("bin")];
    let is_command = |name: &str| {
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join(name).is_file())
    };
    let with = |arguments: &[&str]| match arguments {
        [] => String::new(),
        _ => format!(", with `-- {}` at the end of the command", arguments.join(" ")),
    };
    let advice = match words[..] {
        _ if value.is_empty() => return Err("a program's name cannot be empty".into()),
        [] | [_] => return Ok(value),
        _ if usual.iter().any(|folder| folder.join(&value).exists()) => return Ok(value),
        [first, script, ref rest @ ..] if is_file(script) && is_interpreter(first) => {
            let line = if first.starts_with('/') { "" } else { "/usr/bin/env " };
            format!(
                "Make `#!{line}{first}` the first line of {script}, run `chmod +x {script}`, and \
                 write `{flag} {script}`{}",
                with(rest)
            )
        }
        [first, ref rest @ ..] if !is_interpreter(first) => {
            format!("Write `{flag} {first}`{}. Both programs get those arguments", with(rest))
        }
        [first, ..] if is_command(first) || words.iter().any(|word| is_file(word)) => format!(
            "Put the lines `#!/bin/sh` and `exec {text} \"$@\"` in a file, run `chmod +x FILE`, \
             and write `{flag} FILE`"
        ),
        // Only other hosts may have a program of this name.
        _ => return Ok(value),
    };
    Err(format!("it takes one program, and no command line. {advice}"))
}

/// As opposed to a program of the user's own, which lies here.
fn is_interpreter(word: &str) -> bool {
    word.starts_with("/usr/") || word.starts_with("/bin/") || !is_file(word)
}

fn is_file(name: &str) -> bool {
    Path::new(name).is_file()
}
