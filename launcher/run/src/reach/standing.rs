//! The command that starts a shell through a standing agent, as ssh would.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use sng_agent::standing::{self, Absence, Key};
use sng_plan::Host;

pub fn find(key: &Key, host: &Host, patience: Duration) -> Result<SocketAddr, Absence> {
    standing::find(key, &host.address, host.login.as_deref(), patience)
}

/// The stream is encrypted by a process of its own, which goes on when Ctrl-Z stops this one.
pub fn dial(sng: &Path, agent: SocketAddr) -> Command {
    let mut command = Command::new(sng);
    command.arg("dial").arg(agent.to_string());
    command
}
