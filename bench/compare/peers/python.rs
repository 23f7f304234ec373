//! The `python3` on `PATH`, and the packages that it has.

use std::fs;

use anyhow::{Result, ensure};

use crate::lab::Lab;
use crate::missing::Missing;
use crate::paths::source;

/// Copies a script of `python/` to the scratch directory, if `python3` has what it imports.
pub fn script(lab: &Lab, name: &'static str, packages: &[&str]) -> Result<&'static str> {
    for package in packages {
        // To import some of them would take longer than the round.
        let code = format!("import importlib.util as it; assert it.find_spec('{package}')");
        ensure!(output(lab, &code).is_some(), Missing(format!("`python3` has no `{package}`")));
    }
    fs::copy(source("python").join(name), lab.path(name))?;
    Ok(name)
}

/// The name and version of each pool of workers that is installed.
pub fn versions(lab: &Lab) -> impl Iterator<Item = String> {
    let pools = [
        ("Dask", "distributed"),
        ("Ray", "ray"),
        ("joblib", "joblib"),
        ("HyperQueue", "hyperqueue"),
    ];
    pools.into_iter().filter_map(|(name, package)| {
        let code = format!("import importlib.metadata as it; print(it.version('{package}'))");
        Some(format!("{name} {}", output(lab, &code)?.trim()))
    })
}

fn output(lab: &Lab, code: &str) -> Option<String> {
    let output = lab.command("python3").args(["-c", code]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}
