//! Where the comparison's own files are, and the user's.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::child::Child;

/// The folder that holds this executable and `c/`, if it has come in the tarball.
fn unpacked() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.to_owned()).filter(|folder| folder.join("c").is_dir())
}

/// A file of the package `bench`, which the tarball lays out as the checkout does.
pub fn source(name: &str) -> PathBuf {
    unpacked().unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into()).join(name)
}

/// Where to draw, unless the user says.
pub fn plot_file() -> PathBuf {
    let folder = if unpacked().is_some() { "." } else { env!("CARGO_TARGET_TMPDIR") };
    Path::new(folder).join("efficiency.svg")
}

/// A path as the user meant it. Cargo starts benches in their package's directory.
pub fn as_typed(path: &Path) -> PathBuf {
    let typed = env::var_os("PWD").map(PathBuf::from).unwrap_or_default().join(path);
    path::absolute(&typed).unwrap_or(typed)
}

/// The tarball's `sng`, or a release build of this checkout.
pub fn build_sng() -> Result<PathBuf> {
    if let Some(folder) = unpacked() {
        return Ok(folder.join("../../../bin/sng"));
    }
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(source("")).args(["build", "--release", "--package=sng"]);
    let messages = Child::start(cargo.arg("--message-format=json-render-diagnostics"))?.output()?;
    let executable = |line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    messages.lines().rev().find_map(executable).context("Cargo built no `sng`")
}
