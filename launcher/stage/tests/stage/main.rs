//! Finding, packing and laying out files, on real directories.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod companions;
mod overlays;
mod staged;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A directory that a shell script has filled.
struct Tree(TempDir);

impl Tree {
    fn new(script: &str) -> Self {
        let tree = Self(TempDir::new().unwrap());
        shell(tree.0.path(), script);
        tree
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }
}

#[track_caller]
fn shell(directory: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ")
}
