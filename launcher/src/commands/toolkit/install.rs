//! `sng install`: an `SNG_PATH` tree, as classic Makefiles and habits expect.

use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{fs, process};

use anyhow::{Context, Result, bail};

use super::{files, manuals};
use crate::commands::classic::classic_names;

/// Its paths start from the file itself, so that the tree can be moved.
const PKG_CONFIG: &str = concat!(
    "prefix=${pcfiledir}/../..\n\n",
    "Name: sng\n",
    "Description: The Synergy library, linked statically\n",
    "Version: ",
    env!("CARGO_PKG_VERSION"),
    "\n",
    "Cflags: -I${prefix}/include\n",
    "Libs: -L${prefix}/obj -lsng -lpthread -ldl\n",
);

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write bin/, obj/, lib/, include/, share/ and apps/
    dir: PathBuf,
}

pub fn run(Arguments { dir }: Arguments, sng: clap::Command) -> Result<ExitCode> {
    let dir = path::absolute(dir)?;
    // Names such as `conf` are common, and a release has only ever put links there.
    let mut links = classic_names().map(|name| dir.join("bin").join(name));
    if let Some(path) = links.find(|it| it.symlink_metadata().is_ok_and(|it| it.is_file())) {
        bail!(
            "{} would be replaced by a link to sng; move it, or install elsewhere",
            path.display()
        );
    }
    files::unpack_kit(&dir)?;
    for file in files::EXTRAS {
        let (path, contents) = (dir.join(file.name), file.contents()?);
        // An example that is already there may hold the user's own work.
        if !(file.name.starts_with("apps/") && path.exists()) {
            let mode = if contents.starts_with(b"#!/") { 0o777 } else { 0o666 };
            files::replace(&path, &contents, mode)?;
        }
    }
    files::replace(&dir.join("lib/pkgconfig/sng.pc"), PKG_CONFIG.as_bytes(), 0o666)?;
    for (name, contents) in manuals::all(sng)? {
        files::replace(&dir.join("share").join(name), &contents, 0o666)?;
    }
    let program = fs::read("/proc/self/exe").context("cannot read the sng program")?;
    files::replace(&dir.join("bin/sng"), &program, 0o777)?;
    for name in classic_names() {
        let path = dir.join("bin").join(name);
        link_to_sng(&path).with_context(|| format!("cannot write {}", path.display()))?;
    }

    let quoted = dir.display().to_string().replace('\'', r"'\''");
    let _ = writeln!(
        io::stdout(),
        "Installed. To use it, add to your shell's profile:\n  \
         export SNG_PATH='{quoted}'\n  \
         export PATH=\"$SNG_PATH/bin:$PATH\""
    );
    Ok(ExitCode::SUCCESS)
}

fn link_to_sng(path: &Path) -> io::Result<()> {
    let draft = path.with_extension(process::id().to_string());
    symlink("sng", &draft)?;
    fs::rename(&draft, path).inspect_err(|_| drop(fs::remove_file(&draft)))
}
