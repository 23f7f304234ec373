//! The subcommands, in groups.

mod bench;
mod daemons;
mod mp;
mod planning;
mod report;
mod running;
mod times;
mod toolkit;
mod tuning;
mod writable;

use std::process::ExitCode;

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
    #[command(flatten)]
    Planning(planning::Command),
    #[command(flatten)]
    Daemons(daemons::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Toolkit(command) => command.run(),
            Self::Running(command) => command.run(),
            Self::Mp(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Planning(command) => command.run(),
            Self::Tuning(command) => command.run(),
            Self::Daemons(command) => command.run(),
        }
    }
}
