//! The names by which a link to `sng` stands for a subcommand.

use std::ffi::OsStr;

/// What old Makefiles call the compiler.
pub const COMPILERS: [&str; 2] = ["cc", "gcc"];

/// The subcommands that were programs of their own in the original.
pub fn classic_names() -> impl Iterator<Item = &'static str> {
    "prun pcheck mp conf tsh cid cds sds kds addhost delhost shosts chosts dhosts uhost sfs"
        .split(' ')
}

/// The words that take the place of a link of this name.
pub fn words_for_link(called: &OsStr) -> Option<Vec<&'static str>> {
    // After `--`, even `--help` is for the tool that the link stands in for.
    match called.to_str()? {
        "make" => Some(vec!["sng", "make", "--"]),
        name if COMPILERS.contains(&name) => Some(vec!["sng", "cc", "--"]),
        name => classic_names().find(|it| *it == name).map(|it| vec!["sng", it]),
    }
}
