//! Keeps the ssh that leads through a jump host from becoming a `ControlMaster`.
//!
//! It would end with this run, and take other runs and the user's own sessions along. ssh hands it
//! none of our options, but starts it by `$SHELL -c`. So `sng` stands in for that shell.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::commands::{NO_MASTER, SHELL};

/// Names the real shell, and tells `sng` that it stands in for that.
const REAL_SHELL: &str = "SNG_REAL_SHELL";

/// Has an ssh take `sng` for its shell.
pub fn intercept(ssh: &mut Command, sng: &Path) {
    let real = env::var_os("SHELL").filter(|it| !it.is_empty()).unwrap_or(SHELL.into());
    ssh.env(REAL_SHELL, real).env("SHELL", sng);
}

/// What to run in this process's place, if an ssh has started it as its shell with these `words`.
pub fn proxy_shell(words: &[OsString]) -> Option<Command> {
    let ([_, flag, line], real) = (<&[_; 3]>::try_from(words).ok()?, env::var_os(REAL_SHELL)?);
    let mut shell = Command::new(&real);
    match without_master(line.as_bytes()) {
        // It keeps this shell, for a further jump.
        Some(line) => shell.arg(flag).arg(OsStr::from_bytes(&line)),
        None => shell.arg(flag).arg(line).env("SHELL", real).env_remove(REAL_SHELL),
    };
    (flag == "-c").then_some(shell)
}

/// Adds our option to `exec ssh ...`, which is how a `ProxyJump` and most `ProxyCommand`s arrive.
fn without_master(line: &[u8]) -> Option<Vec<u8>> {
    let command = line.strip_prefix(b"exec ")?.trim_ascii_start();
    let (program, rest) = command.split_at(command.iter().position(u8::is_ascii_whitespace)?);
    let is_ssh = Path::new(OsStr::from_bytes(program)).ends_with("ssh");
    is_ssh.then(|| [b"exec ", program, b" ", NO_MASTER.as_bytes(), rest].concat())
}
