//! The commands that start a POSIX shell on another host.
//!
//! The shell reads its script from standard input. So the user's login shell, which may be csh or
//! fish, sees no word that needs quoting.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;
use std::{env, io};

use sng_plan::Host;

pub const SHELL: &str = "/bin/sh";

/// A shared connection is used but never offered: others' sessions would end with this run.
pub const NO_MASTER: &str = "-oControlMaster=no";

/// No prompt, and none of the settings that a user may have made for interactive logins.
/// At this log level ssh gives the cause of a failure, and no banner or trace around it.
const SSH_OPTIONS: &str =
    "-T -x -oBatchMode=yes -oClearAllForwardings=yes -oRemoteCommand=none -oLogLevel=ERROR";

/// The program and the options that the user has chosen.
pub struct Ssh {
    program: OsString,
    options: Vec<OsString>,
}

impl Ssh {
    pub fn chosen() -> io::Result<Self> {
        let words = shlex::bytes::split(env::var_os("SNG_SSH").unwrap_or_default().as_bytes());
        let words = words.ok_or_else(|| io::Error::other("SNG_SSH is not a valid command line"))?;
        let mut words = words.into_iter().map(OsString::from_vec);
        Ok(Self { program: words.next().unwrap_or("ssh".into()), options: words.collect() })
    }

    pub fn is_openssh(&self) -> bool {
        Path::new(&self.program).ends_with("ssh")
    }

    /// ssh keeps the first value that it gets for a setting, so the user's options win over later ones.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.options).env("SSH_ASKPASS_REQUIRE", "never");
        command
    }

    pub fn login(&self, host: &Host) -> io::Result<Command> {
        if host.address.starts_with('-') {
            return Err(io::Error::other("an address cannot start with `-`"));
        }
        let mut command = self.command();
        if self.is_openssh() {
            command.args(SSH_OPTIONS.split_whitespace()).arg(NO_MASTER);
        }
        command.args(host.login.iter().flat_map(|login| ["-l", login]));
        command.arg(&host.address).arg(format!("exec {SHELL}"));
        Ok(command)
    }
}

/// Whether ssh's complaint is only that a server hung up before the login. sshd does that to those
/// beyond `MaxStartups`, 10 by default, and a jump host gets all of a run's connections at once.
pub fn was_turned_away(complaint: &str) -> bool {
    let signs = ["_exchange_identification: ", "Connection closed by ", "Connection reset by "];
    complaint.split("; ").all(|line| signs.iter().any(|sign| line.contains(sign)))
}

/// Whether a host key, an identity or a port that ssh keeps under the host's other name could mend this.
pub fn may_depend_on_name(complaint: &str) -> bool {
    let signs = ["Host key verification failed", "Permission denied", "Connection refused"];
    signs.iter().any(|sign| complaint.contains(sign))
}
