//! `sng cid`, the standing agent, and `sng dial`, by which a run speaks to one.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;

use anyhow::{Context, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use sng_agent::standing::{self, Holder, HostKey, Key, Server};

const READY: &str = "CID ready.";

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
        if self.stop {
            let key = given.context("--stop needs a host's key")?;
            standing::stop(Holder::Host(&key), (Ipv4Addr::LOCALHOST, key.port()).into())?;
            return Ok(ExitCode::SUCCESS);
        }
        if self.detach || self.level > 1 {
            return self.start_detached(given.as_ref());
        }
        if self.detached {
            nix::unistd::setsid()?;
        }
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(true.into()))?;
        }
        let server = match given {
            Some(key) => Server::bind(key, None, self.listen)?,
            None => {
                let user = Key::load_or_create()?;
                Server::bind(HostKey::for_anywhere(&user)?, Some(&user), self.listen)?
            }
        };
        let _ = writeln!(io::stdout(), "{READY}");
        server.serve()
    }

    fn start_detached(&self, key: Option<&HostKey>) -> anyhow::Result<ExitCode> {
        let (said, says) = io::pipe()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["cid", "--detached"]).args(key.map(|_| "--key-on-stdin")).current_dir("/");
        command.args(self.listen.map(|address| format!("--listen={address}")));
        let mut agent =
            command.stdin(Stdio::piped()).stdout(says.try_clone()?).stderr(says).spawn()?;
        drop(command);
        let key = key.map(HostKey::to_bytes).unwrap_or_default();
        agent.stdin.take().context("the agent has no input")?.write_all(&key)?;
        let mut line = String::new();
        BufReader::new(said).read_line(&mut line)?;
        let line = line.trim().trim_start_matches("sng: ");
        ensure!(line == READY, "the agent did not start: {line}");
        let _ = writeln!(io::stdout(), "{READY}");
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
