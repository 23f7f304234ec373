//! Manual pages and shell completions, made from the command line's own definition.

use std::io;

use clap::{ArgGroup, Command};
use clap_complete::Shell;
use clap_mangen::Man;

/// Each file, with its name under `share/`.
pub fn all(sng: Command) -> io::Result<Vec<(String, Vec<u8>)>> {
    // Clap takes only names that live for ever.
    let sng: &'static Command = Box::leak(Box::new(sng.disable_help_subcommand(true)));
    let completions = [
        (Shell::Bash, "bash-completion/completions/sng"),
        (Shell::Zsh, "zsh/site-functions/_sng"),
        (Shell::Fish, "fish/vendor_completions.d/sng.fish"),
    ];
    let mut public = shown(sng).version(env!("CARGO_PKG_VERSION"));
    let mut files = Vec::from(completions.map(|(shell, name)| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut public, "sng", &mut script);
        (name.to_owned(), script)
    }));
    let mut sng = sng.clone();
    sng.build();
    for command in sng.get_subcommands().filter(|it| !it.is_hide_set()).chain([&sng]) {
        let (page, mut text) = (Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        files.push((format!("man/man1/{}", page.get_filename()), text));
    }
    Ok(files)
}

/// The command without its hidden flags and subcommands, which the completions would offer too.
fn shown(command: &'static Command) -> Command {
    let arguments = command.get_arguments().filter(|it| it.is_positional() || !it.is_hide_set());
    let arguments: Vec<_> = arguments.collect();
    let groups = command.get_groups().map(|group| {
        let members = group.get_args().filter(|id| arguments.iter().any(|it| it.get_id() == *id));
        ArgGroup::new(group.get_id()).multiple(true).args(members)
    });
    Command::new(command.get_name())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(arguments.iter().copied())
        .groups(groups)
        .subcommands(command.get_subcommands().filter(|it| !it.is_hide_set()).map(shown))
}
