//! The subcommands, in groups.

mod bench;
mod classic;
mod daemons;
mod hosts;
mod mp;
mod output;
mod planning;
mod report;
mod running;
mod times;
mod toolkit;
mod tuning;
mod writable;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

pub use classic::words_for_link;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Toolkit(toolkit::Command),
    #[command(flatten)]
    Running(running::Command),
    /// Serve the web console: configure, run and watch in a browser
    Mp(mp::Mp),
    /// Say what limits a recorded run and what to change, or compare two
    Report(report::Explain),
    #[command(flatten)]
    Tuning(tuning::Command),
    /// Measure latency and bandwidth between your hosts, beside bare TCP
    Bench(Box<bench::Bench>),
    /// Check a CSL file, and print its graph and placement
    Conf(planning::Conf),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Daemons(daemons::Command),
}

impl Command {
    /// Reads the commands that a launch runs for each host, without the cost of defining all others.
    pub fn of_launch(words: &[OsString]) -> Option<Self> {
        let texts: Vec<_> = words.iter().skip(1).map(|it| it.to_str()).collect::<Option<_>>()?;
        match texts[..] {
            ["agent"] => Some(Self::Running(running::Command::Agent)),
            ["dial", agent] => {
                Some(Self::Hosts(hosts::Command::Dial { agent: agent.parse().ok()? }))
            }
            [_, "--managed"] => daemons::Command::try_parse_from(words).ok().map(Self::Daemons),
            _ => None,
        }
    }

    /// `sng` is the definition of the whole command line.
    pub fn run(self, sng: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Toolkit(command) => command.run(sng),
            Self::Running(command) => command.run(),
            Self::Mp(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Conf(command) => command.run(),
            Self::Hosts(command) => command.run(),
            Self::Tuning(command) => command.run(),
            Self::Daemons(command) => command.run(),
        }
    }
}
