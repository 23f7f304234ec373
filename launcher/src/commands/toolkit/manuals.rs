//! Manual pages and shell completions, made from the command line's own definition.

use std::io;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

/// Each file, with its name under `share/`.
pub fn all() -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut sng = crate::Arguments::command().disable_help_subcommand(true);
    let completions = [
        (Shell::Bash, "bash-completion/completions/sng"),
        (Shell::Zsh, "zsh/site-functions/_sng"),
        (Shell::Fish, "fish/vendor_completions.d/sng.fish"),
    ];
    // The generators would offer hidden commands too.
    let shown = sng.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
    let mut public = Command::new("sng").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut files = Vec::from(completions.map(|(shell, name)| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut public, "sng", &mut script);
        (name.to_owned(), script)
    }));
    sng.build();
    for command in sng.get_subcommands().filter(|it| !it.is_hide_set()).chain([&sng]) {
        let (page, mut text) = (Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        files.push((format!("man/man1/{}", page.get_filename()), text));
    }
    Ok(files)
}
