//! `sng cid`, the standing agent, and `sng dial`, by which a run speaks to one.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use sng_agent::standing::{self, HostKey, Key};
use sng_hosts::standing::local::{self, READY};

#[derive(clap::Args)]
pub struct Cid {
    /// A number above 1 means --detach, as in the original
    #[arg(value_name = "N", default_value_t = 1, hide_default_value = true)]
    level: u32,
    /// Go on in the background, and return once it is ready
    #[arg(long)]
    detach: bool,
    /// Listen only on this address [default: all of this host's]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<IpAddr>,
    /// Obey the host's key in this file, so that this host needs no ~/.sng_key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Start no agent, but print a key for --key that opens only the host with these names or
    /// addresses
    #[arg(long, value_name = "HOST", num_args = 1.., exclusive = true)]
    key_for: Vec<String>,
    /// Read the host's key from standard input
    #[arg(long, hide = true)]
    key_on_stdin: bool,
    /// This is the process that --detach started
    #[arg(long, hide = true)]
    detached: bool,
    /// Only stop this host's agent
    #[arg(long, hide = true)]
    stop: bool,
}

impl Cid {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if !self.key_for.is_empty() {
            let key = HostKey::for_host(&Key::load_or_create()?, &self.key_for)?;
            io::stdout().write_all(&key.to_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        let given = match &self.key {
            Some(path) => Some(HostKey::load(path)?),
            None => self.key_on_stdin.then(|| HostKey::read(io::stdin())).transpose()?,
        };
        let say_ready = || _ = writeln!(io::stdout(), "{READY}");
        if self.stop {
            local::stop(&given.context("--stop needs a host's key")?)?;
        } else if self.detach || self.level > 1 {
            local::detach(given.as_ref(), self.listen)?;
            say_ready();
        } else {
            if self.detached {
                nix::unistd::setsid()?;
            }
            let server = local::bind(given, self.listen)?;
            say_ready();
            server.serve()
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn dial(agent: SocketAddr) -> anyhow::Result<ExitCode> {
    let key = Key::load()?.context("there is no key")?;
    let status = standing::shell(&key, agent, io::stdin(), io::stdout(), io::stderr());
    // The launcher quotes this line.
    Ok(status
        .inspect_err(|error| drop(writeln!(io::stderr(), "{error}")))
        .unwrap_or(u8::MAX)
        .into())
}
