//! `sng tsh`.

use std::io::{self, Write};
use std::net::IpAddr;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use anyhow::Context;
use sng_wire::control::Io;
use tsh::classic::{self, Ending, Options, Rule};

/// What the original exits with when a client tells it to.
const EXIT_REQUESTED: u8 = 179;

#[derive(clap::Args)]
pub struct Args {
    /// The TCP port to listen on; 0 picks a free one
    // Checked in `run`, since scripts expect status 1 and clap would give 2.
    #[arg(allow_negative_numbers = true)]
    port: Option<String>,
    /// How a pattern matches a name
    #[arg(long = "match", value_name = "RULE", default_value = "wildcard", ignore_case = true)]
    rule: Matching,
    /// Listen on this address, and admit whoever can reach it: they can take every tuple and stop
    /// the server. Without this flag, only your own user is admitted [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<IpAddr>,
    /// The most that it may hold, such as 512M or 8G [default: half of the host's memory]
    #[arg(long, value_name = "SIZE", value_parser = sng_run::parse_size)]
    memory: Option<u64>,
    /// Serve a run, on the orders of the agent at standard input.
    #[arg(long, hide = true, exclusive = true)]
    managed: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Matching {
    /// `*` is any run of bytes and `?` is one; the whole name must match
    Wildcard,
    /// A POSIX basic regular expression, found anywhere in the name
    Regex,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.managed {
            tsh::serve_run(io::stdin().as_fd().try_clone_to_owned()?.into())?;
            return Ok(ExitCode::SUCCESS);
        }
        let options = self.options()?;
        let (stop, on_signal) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGTERM, on_signal)?;
        let notify =
            |line: &str| drop(io::stderr().write_all(format!("sng tsh: {line}\n").as_bytes()));
        Ok(match classic::serve(&options, stop, notify)? {
            Ending::Stopped => ExitCode::SUCCESS,
            Ending::ExitRequest => EXIT_REQUESTED.into(),
        })
    }

    fn options(self) -> anyhow::Result<Options> {
        let port = self.port.context("tsh needs a port: sng tsh PORT")?;
        let port: u16 = (port.trim().parse().ok())
            .with_context(|| format!("the port is {port:?}; it can be 0 to 65535"))?;
        let mut options = Options::new(port);
        options.listen = self.listen;
        options.rule = match self.rule {
            Matching::Wildcard => Rule::Wildcard,
            Matching::Regex => Rule::Regex,
        };
        options.memory_limit = self.memory;
        options.io = Io::from_environment().map_err(anyhow::Error::msg)?;
        Ok(options)
    }
}
