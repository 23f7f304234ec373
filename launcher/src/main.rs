//! `sng`, the one Synergy command: arguments and printing. The work is in the other crates.

mod commands;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use commands::words_for_link;

/// Runs plain sequential programs together, through tuple spaces, pipes and files.
#[derive(Parser)]
#[command(name = "sng", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

/// The command line, in which a link named `prun` stands for `sng prun`, and `-ft` for `--ft`.
fn command_line() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let called = words.first().and_then(|program| Path::new(program).file_name());
    if let Some(meant) = called.and_then(words_for_link) {
        words.splice(..1, meant.into_iter().map(OsString::from));
    }
    if words.get(1).is_some_and(|command| command == "prun" || command == "tune") {
        words.iter_mut().filter(|word| *word == "-ft").for_each(|word| *word = "--ft".into());
    }
    words
}

/// As `Parser::parse`, but a subcommand that refuses its flags shows its own usage, not that of `sng`.
fn parse() -> Arguments {
    let words = command_line();
    if let Some(mut shell) = sng_run::reach::proxy_shell(&words) {
        let error = shell.exec();
        let _ = writeln!(io::stderr(), "cannot run {}: {error}", shell.get_program().display());
        std::process::exit(1);
    }
    if let Some(command) = commands::Command::of_launch(&words) {
        return Arguments { command };
    }
    let mut sng = Arguments::command();
    let matches = sng.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit());
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| {
        match matches.subcommand_name().and_then(|name| sng.find_subcommand_mut(name)) {
            Some(subcommand) => error.format(subcommand).exit(),
            None => error.exit(),
        }
    })
}

fn main() -> ExitCode {
    parse().command.run(Arguments::command).unwrap_or_else(|error| {
        // A fault in a file starts with its place, which is where editors look for it.
        let prefix = if error.is::<sng_plan::Diagnostic>() { "" } else { "sng: " };
        let _ = writeln!(io::stderr(), "{prefix}{error:#}");
        ExitCode::FAILURE
    })
}
