//! The scripts of a debug run.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sng_wire::ticket::{self, Ticket};

/// Tells our scripts from the user's own.
pub const MARK: &str = "# Written by a debug run of sng (format 1), which removes it at its end.";

/// The shell script that ends the run.
pub fn end(sng: &Path, run_id: &str) -> Vec<u8> {
    let (head, tail) = (format!("#!/bin/sh\n{MARK}\nexec "), format!(" pcheck {run_id} --kill\n"));
    [head.into(), for_shell(sng.as_os_str().as_bytes()), tail.into()].concat()
}

/// The gdb commands that make `run` start one module.
pub fn gdb(program: &Path, directory: &Path, ticket: &Ticket) -> Vec<u8> {
    let args: Vec<_> = ticket.exact_args().into_iter().map(for_shell).collect();
    let commands = [
        ("file ", for_gdb(program.as_os_str().as_bytes())),
        ("set cwd ", directory.as_os_str().as_bytes().to_vec()),
        ("unset environment ", ticket::VARIABLE.into()),
        ("set environment CNF_MODULE=", ticket.name.clone().into()),
        // gdb hands these to a shell.
        ("set args ", args.join(&b' ')),
    ];
    let mut script = format!("{MARK}\n").into_bytes();
    for (command, value) in commands {
        // gdb has no way to quote a line's end, after which the rest would be a command.
        if value.iter().any(|byte| b"\r\n".contains(byte)) || value.ends_with(b"\\") {
            script.extend(
                format!("echo Do `{}` by hand: its value spans lines.\\n", command.trim()).bytes(),
            );
        } else {
            script.extend(command.bytes().chain(value));
        }
        script.push(b'\n');
    }
    script
}

/// No argument or path that a program could be started with holds a NUL.
fn for_shell(word: &[u8]) -> Vec<u8> {
    shlex::bytes::try_quote(word).unwrap_or_default().into()
}

/// A backslash is special within gdb's quotes of either kind.
fn for_gdb(word: &[u8]) -> Vec<u8> {
    let escaped = word
        .iter()
        .flat_map(|&byte| b"\\\"".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}
