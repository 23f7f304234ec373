//! A private directory to run `sng` in, and waits that have deadlines.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempDir};

pub const SNG: &str = env!("CARGO_BIN_EXE_sng");

/// Far longer than anything should take on a busy machine, so that only a hang reaches it.
const DEADLINE: Duration = Duration::from_secs(300);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Says that a test could not run. In CI that is a failure.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI must not skip: {reason}");
    let test = std::thread::current();
    // Not `eprintln!`, which the test harness would hide.
    let line = format!("skipped {}: {reason}\n", test.name().unwrap());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether a program is on the `PATH`. If it is not, this says that the test is skipped.
pub fn has(tool: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_found = std::env::split_paths(&path).any(|dir| dir.join(tool).is_file());
    if !is_found {
        skip(&format!("{tool} is not installed"));
    }
    is_found
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A user's home and working directory.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that runs here, with none of the developer's own Synergy or Slurm settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).env("HOME", self.dir()).stdin(Stdio::null());
        for (name, _) in std::env::vars_os() {
            let bytes = name.as_encoded_bytes();
            let prefixes = ["SNG_", "XDG_", "SLURM_", "PBS_", "LSB_", "SGE_", "PE_HOSTFILE"];
            if prefixes.iter().any(|prefix| bytes.starts_with(prefix.as_bytes())) {
                command.env_remove(name);
            }
        }
        command
    }

    pub fn sng(&self, args: &[&str]) -> Command {
        let mut command = self.command(SNG);
        command.args(args);
        command
    }

    /// Builds `tests/c/NAME.c` as the program `NAME`, less any folders in it.
    pub fn compile(&self, name: &str) {
        let source = repository().join(format!("launcher/tests/c/{name}.c"));
        let program = name.rsplit('/').next().unwrap();
        run(self.sng(&["cc", "-O1", "-pthread", "-o", program]).arg(source)).succeeds();
    }
}

/// A started command. Dropping it kills it.
pub struct Started {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

pub fn start(command: &mut Command) -> Started {
    let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
    let append = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
    let child = command.stdout(append(&stdout)).stderr(append(&stderr)).spawn().unwrap();
    Started { child, stdout, stderr }
}

pub fn run(command: &mut Command) -> Finished {
    start(command).finish()
}

impl Started {
    pub fn pid(&self) -> nix::unistd::Pid {
        nix::unistd::Pid::from_raw(self.child.id().try_into().unwrap())
    }

    pub fn is_running(&self) -> bool {
        use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        waitid(Id::Pid(self.pid()), flags) == Ok(WaitStatus::StillAlive)
    }

    /// What it has written so far.
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    pub fn finish(mut self) -> Finished {
        wait_until("the command ends", || self.child.try_wait().unwrap().is_some());
        Finished {
            status: self.child.wait().unwrap(),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("its standard error:\n{}", self.stderr());
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let advice = if code == 0 { "" } else { "released statuses stay, so mend the product" };
        assert_eq!(self.status.code(), Some(code), "{advice}\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    /// Standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }
}
