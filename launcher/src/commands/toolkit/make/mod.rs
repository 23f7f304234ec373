//! `sng make`: `make`, with `cc` and `gcc` standing for `sng cc`.
//!
//! A shim brings each recursive `make` here too. It changes no file to get its way: what must be
//! built again is forced by rules that `make` reads before the Makefile.

mod amendments;
mod backups;
mod database;
mod graph;
mod streams;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use self::amendments::Amendments;
use self::database::Database;
use super::{child, shims};

/// The most files that a note names.
const NAMED: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Passed to `make`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(Arguments { mut args }: Arguments) -> Result<ExitCode> {
    let program = shims::real("make").context("cannot find `make` (install GNU make)")?;
    // These must stay open until `make` has started.
    let _makefiles = streams::spool(&mut args)?;
    let mut prologue = None;
    let command = |kit: &Path| {
        let shims = shims::create(kit)?;
        let path = shims::search_path(&shims::inherited_path(), Some(&shims))?;
        let make = || {
            let mut make = Command::new(&program);
            // The name becomes $(MAKE), which then leads to the shim.
            make.arg0("make").env("PATH", &path);
            if env::var_os("SNG_PATH").is_none_or(|it| it.is_empty()) {
                make.env("SNG_PATH", kit);
            }
            make
        };
        let mut real = make();
        if let Some(database) = Database::query(make(), &args) {
            let rehearse =
                |flags: &[OsString]| database::rehearse(make(), &[flags, &args].concat());
            let amendments = Amendments::new(&database, &shims, rehearse)?;
            amendments.notes.iter().for_each(|note| say(note));
            keep_obsolete(&database, &amendments)?;
            provide_home_bin(&database)?;
            prologue = read_first(&mut real, &amendments.makefile)?;
            real.args(amendments.flags);
        }
        real.args(&args);
        Ok(real)
    };
    child::run_with_kit(command, |_| format!("cannot run {}", program.display()))
}

fn say(note: &str) {
    let _ = writeln!(io::stderr(), "sng make: {note}");
}

fn keep_obsolete(database: &Database, amendments: &Amendments) -> Result<()> {
    let Amendments { obsolete, at_risk, .. } = amendments;
    if obsolete.is_empty() {
        return Ok(());
    }
    let mut names: Vec<_> = obsolete.iter().take(NAMED).map(|it| it.to_string_lossy()).collect();
    names.extend((obsolete.len() > NAMED).then(|| "...".into()));
    let names = names.join(" ");
    say(&format!(
        "built for another machine or with the original library, and so out of date: {names}"
    ));
    if !database.is_dry_run {
        backups::keep(&database.directory, at_risk)?;
        let folder = database.directory.join(backups::FOLDER);
        say(&format!("their copies are in {}, with what is made from them", folder.display()));
    }
    Ok(())
}

/// The original ran programs from `~/bin`. Without that folder, `cp master ~/bin` makes a file.
fn provide_home_bin(database: &Database) -> Result<()> {
    let Some(bin) = env::home_dir().map(|home| home.join("bin")) else { return Ok(()) };
    if database.names_home_bin && !database.is_dry_run && bin.symlink_metadata().is_err() {
        fs::create_dir_all(&bin).with_context(|| format!("cannot make {}", bin.display()))?;
        say(&format!("made {}, which the Makefile expects", bin.display()));
    }
    Ok(())
}

/// Has this `make`, but none that it starts, read `rules` first. Unlike `-f` and `--eval`,
/// `MAKEFILES` leaves the default Makefile and the default goal as they are.
fn read_first(make: &mut Command, rules: &[u8]) -> Result<Option<File>> {
    if rules.is_empty() {
        return Ok(None);
    }
    let (mut file, name) = streams::memory_file()?;
    // It takes itself off both lists, and needs no remaking.
    for list in ["MAKEFILES", "MAKEFILE_LIST"] {
        writeln!(file, "{list} := $(filter-out {name},$({list}))")?;
    }
    writeln!(file, "{name}: ;")?;
    file.write_all(rules)?;
    let mut names = OsString::from(name + " ");
    names.push(env::var_os("MAKEFILES").unwrap_or_default());
    make.env("MAKEFILES", names);
    Ok(Some(file))
}
