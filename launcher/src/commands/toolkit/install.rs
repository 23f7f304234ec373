//! `sng install`: an `SNG_PATH` tree, as classic Makefiles and habits expect.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::{files, manuals};
use crate::commands::classic::classic_names;

/// How build systems find the library.
const DESCRIPTIONS: [(&str, &str); 3] = [
    ("lib/pkgconfig/sng.pc", include_str!("../../../discovery/sng.pc")),
    ("lib/cmake/sng/sngConfig.cmake", include_str!("../../../discovery/sngConfig.cmake")),
    (
        "lib/cmake/sng/sngConfigVersion.cmake",
        include_str!("../../../discovery/sngConfigVersion.cmake"),
    ),
];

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
    for (name, text) in DESCRIPTIONS {
        let text = text.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        files::replace(&dir.join(name), text.as_bytes(), 0o666)?;
    }
    for (name, contents) in manuals::all(sng)? {
        files::replace(&dir.join("share").join(name), &contents, 0o666)?;
    }
    let program = fs::read("/proc/self/exe").context("cannot read the sng program")?;
    files::replace(&dir.join("bin/sng"), &program, 0o777)?;
    for name in classic_names() {
        files::link(&dir.join("bin").join(name), Path::new("sng"))?;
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
