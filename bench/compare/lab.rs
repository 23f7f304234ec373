//! The scratch directory in which programs are built and run, and the `sng` under test.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::child::{Child, Figures};
use crate::cluster::Cluster;
use crate::contest::Missing;
use crate::farm::TCP;
use crate::{Options, modules};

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

pub struct Lab {
    /// Dropped first, since test hosts keep their state in the directory.
    cluster: RefCell<Option<Rc<Cluster>>>,
    directory: TempDir,
    pub sng: PathBuf,
    /// The user's hosts file, if test hosts are not wanted.
    pub hosts: Option<PathBuf>,
    pub redis: PathBuf,
    pub valkey: PathBuf,
    /// The directory that holds its `bin`.
    pub second_mpi: Option<PathBuf>,
    /// That of an older `sng`, which needs programs and hosts of its own.
    older: Option<Box<Lab>>,
    pub quick: bool,
}

impl Lab {
    pub fn new(options: &Options) -> Result<Self> {
        let sng = options.sng.as_deref().map_or_else(build_sng, |sng| Ok(as_typed(sng)))?;
        let older = options.older_sng.as_deref().map(|older| Self::of(as_typed(older), options));
        Ok(Self { older: older.transpose()?.map(Box::new), ..Self::of(sng, options)? })
    }

    fn of(sng: PathBuf, options: &Options) -> Result<Self> {
        Child::start(Command::new(&sng).arg("--help"))?.output()?;
        let directory = tempfile::Builder::new().prefix("sng-bench-").tempdir()?;
        symlink(env::current_exe()?, directory.path().join(modules::PROGRAM))?;
        let [redis, valkey] = [&options.redis, &options.valkey].map(|server| program(server));
        let (cluster, hosts) = (RefCell::default(), options.hosts.as_deref().map(as_typed));
        let second_mpi = options.second_mpi.as_deref().map(mpi_prefix).transpose()?;
        let quick = options.quick;
        Ok(Self { cluster, directory, sng, hosts, redis, valkey, second_mpi, older: None, quick })
    }

    pub fn older(&self) -> Result<&Self, Missing> {
        self.older.as_deref().ok_or_else(|| Missing("no `--older-sng`".into()))
    }

    /// A cluster with at least this many hosts beside the console. It is kept for later rounds.
    pub fn cluster(&self, hosts: usize) -> Result<Rc<Cluster>> {
        let mut kept = self.cluster.borrow_mut();
        kept.take_if(|cluster| cluster.is_virtual() && cluster.size() < hosts);
        let cluster = kept.take().map_or_else(|| Cluster::new(self, hosts).map(Rc::new), Ok)?;
        let is_enough = kept.insert(cluster.clone()).size() >= hosts;
        ensure!(is_enough, Missing(format!("it takes {hosts} other hosts")));
        Ok(cluster)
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

/// Runs a command to its end, and returns the figures that it printed.
pub fn run(mut command: Command) -> Result<Figures> {
    Child::start(&mut command)?.figures()
}

/// A module's CSL item, with arguments split at blanks.
pub fn module(name: &str, program: &str, args: &str) -> String {
    format!("m: {name} = {program} ({})", attributes(args))
}

/// The same for a module that runs as one copy for each worker.
pub fn slave(name: &str, program: &str, args: &str) -> String {
    format!("m: {name} = {program} (type = slave {})", attributes(args))
}

fn attributes(args: &str) -> String {
    args.split_whitespace().zip(1..).map(|(arg, place)| format!("p{place} = \"{arg}\" ")).collect()
}

/// A path as the user meant it. Cargo starts benches in their package's directory.
pub fn as_typed(path: &Path) -> PathBuf {
    let typed = env::var_os("PWD").map(PathBuf::from).unwrap_or_default().join(path);
    path::absolute(&typed).unwrap_or(typed)
}

/// The same, but a bare name is left for `PATH`.
fn program(path: &Path) -> PathBuf {
    if path.components().count() == 1 { path.into() } else { as_typed(path) }
}

/// Without links, so that test hosts find it under the same name.
fn mpi_prefix(directory: &Path) -> Result<PathBuf> {
    let prefix = as_typed(directory);
    ensure!(prefix.join("bin/mpirun").exists(), "{} has no bin/mpirun", directory.display());
    Ok(fs::canonicalize(prefix)?)
}

fn build_sng() -> Result<PathBuf> {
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
