//! The commands that start a POSIX shell on another host.
//!
//! The shell reads its script from standard input. So the user's login shell, which may be csh or
//! fish, sees no word that needs quoting.

use std::path::Path;
use std::process::Command;
use std::{env, io};

use sng_plan::Host;

pub const SHELL: &str = "/bin/sh";

/// No prompt, and none of the settings that a user may have made for interactive logins.
/// A shared connection is used but never offered: others' sessions would end with this run.
/// At this log level ssh gives the cause of a failure, and no banner or trace around it.
const SSH_OPTIONS: &str = "-T -x -oBatchMode=yes -oClearAllForwardings=yes -oRemoteCommand=none \
    -oControlMaster=no -oLogLevel=ERROR";

pub fn ssh(host: &Host) -> io::Result<Command> {
    let setting = env::var_os("SNG_SSH").unwrap_or_default();
    let words = setting.to_str().and_then(shlex::split);
    let words = words.ok_or_else(|| io::Error::other("SNG_SSH is not a valid command line"))?;
    let (program, options) = words.split_first().map_or(("ssh", &[][..]), |it| (it.0, it.1));
    if host.address.starts_with('-') {
        return Err(io::Error::other("an address cannot start with `-`"));
    }
    let mut command = Command::new(program);
    // ssh keeps the first value that it gets for a setting, so the user's options win.
    command.args(options).env("SSH_ASKPASS_REQUIRE", "never");
    if Path::new(program).ends_with("ssh") {
        command.args(SSH_OPTIONS.split_whitespace());
    }
    command.args(host.login.iter().flat_map(|login| ["-l", login]));
    command.arg(&host.address).arg(format!("exec {SHELL}"));
    Ok(command)
}

/// Whether ssh's complaint is only that a server hung up before the login. sshd does that to those
/// beyond `MaxStartups`, 10 by default, and a jump host gets all of a run's connections at once.
pub fn was_turned_away(complaint: &str) -> bool {
    let signs = ["_exchange_identification: ", "Connection closed by ", "Connection reset by "];
    complaint.split("; ").all(|line| signs.iter().any(|sign| line.contains(sign)))
}

/// Whether a host key, an identity or a port that ssh keeps under the host's name could mend this.
pub fn may_depend_on_name(complaint: &str) -> bool {
    let signs = ["Host key verification failed", "Permission denied", "Connection refused"];
    signs.iter().any(|sign| complaint.contains(sign))
}
