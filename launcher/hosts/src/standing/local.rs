//! This host's standing agent.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use sng_agent::standing::{self, Holder, HostKey, Key, Server};

/// The line that an agent prints once it listens.
pub const READY: &str = "CID ready.";

/// Makes this process the agent, which SIGINT and SIGTERM end with success. Without a `key` it obeys
/// the user's, which is made if need be.
pub fn bind(key: Option<HostKey>, listen: Option<IpAddr>) -> anyhow::Result<Server> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(true.into()))?;
    }
    Ok(match key {
        Some(key) => Server::bind(key, None, listen)?,
        None => {
            let user = Key::load_or_create()?;
            Server::bind(HostKey::for_anywhere(&user)?, Some(&user), listen)?
        }
    })
}

/// Starts the agent in the background, and returns once it is ready.
pub fn detach(key: Option<&HostKey>, listen: Option<IpAddr>) -> anyhow::Result<()> {
    let (said, says) = io::pipe()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["cid", "--detached"]).args(key.map(|_| "--key-on-stdin")).current_dir("/");
    command.args(listen.map(|address| format!("--listen={address}")));
    let mut agent = command.stdin(Stdio::piped()).stdout(says.try_clone()?).stderr(says).spawn()?;
    drop(command);
    let key = key.map(HostKey::to_bytes).unwrap_or_default();
    agent.stdin.take().context("the agent has no input")?.write_all(&key)?;
    let mut line = String::new();
    BufReader::new(said).read_line(&mut line)?;
    let line = line.trim().trim_start_matches("sng: ");
    ensure!(line == READY, "the agent did not start: {line}");
    Ok(())
}

/// Stops the agent that obeys `key`.
pub fn stop(key: &HostKey) -> anyhow::Result<()> {
    Ok(standing::stop(Holder::Host(key), (Ipv4Addr::LOCALHOST, key.port()).into())?)
}
