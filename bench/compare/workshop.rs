//! The scratch directory in which programs are built and run, and the `sng` under test.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use tempfile::TempDir;

use crate::child::Child;
use crate::csl::TCP;
use crate::modules;
use crate::paths::source;

pub struct Workshop {
    directory: TempDir,
    pub sng: PathBuf,
    pub quick: bool,
}

impl Workshop {
    pub fn new(sng: PathBuf, quick: bool) -> Result<Self> {
        Child::start(Command::new(&sng).arg("--help"))?.output()?;
        let directory = tempfile::Builder::new().prefix("sng-bench-").tempdir()?;
        symlink(env::current_exe()?, directory.path().join(modules::PROGRAM))?;
        Ok(Self { directory, sng, quick })
    }

    /// The `full` size of some work, or the `tiny` one in a quick run.
    pub fn size(&self, full: usize, tiny: usize) -> usize {
        if self.quick { tiny } else { full }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A command that runs in the scratch directory.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.directory);
        command
    }

    /// A command for a program that was built here, with arguments split at blanks.
    pub fn program(&self, name: &str, args: &str) -> Command {
        let mut command = self.command(self.path(name));
        command.args(args.split_whitespace());
        command
    }

    /// Builds a program from files of `c/` with `sng cc`, and returns its name.
    pub fn cc(&self, sources: &[&str]) -> Result<String> {
        self.cc_with(sources, &[])
    }

    /// The same with flags.
    pub fn cc_with(&self, sources: &[&str], flags: &[&str]) -> Result<String> {
        let mut compiler = self.command(&self.sng);
        compiler.arg("cc");
        self.build(compiler, sources, flags)
    }

    /// The same with any compiler. A program is built only once.
    pub fn build(&self, mut compiler: Command, sources: &[&str], flags: &[&str]) -> Result<String> {
        let name = [sources, flags].concat().join("+").replace(['-', '='], "");
        if !self.path(&name).exists() {
            let sources = sources.iter().map(|name| source(&format!("c/{name}.c")));
            Child::start(compiler.args(["-O2", "-o", &name]).args(sources).args(flags))?
                .output()?;
        }
        Ok(name)
    }

    /// Writes an application's CSL file, whose text is `chains` after the first line.
    pub fn csl(&self, chains: &str) -> Result<&'static str> {
        fs::write(self.path("bench.csl"), format!("configuration: bench;\n{chains}\n"))?;
        Ok("bench.csl")
    }

    /// The command that runs an application on this machine, over TCP.
    pub fn prun(&self, chains: &str) -> Result<Command> {
        self.prun_with(chains, TCP)
    }

    /// The same with any flags.
    pub fn prun_with(&self, chains: &str, flags: &[&str]) -> Result<Command> {
        let mut command = self.command(&self.sng);
        command.args(["prun", self.csl(chains)?, "--local"]).args(flags);
        Ok(command)
    }
}
