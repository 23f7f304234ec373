//! Commands that predict and search for the best settings.

mod model;
mod tune;

use std::process::ExitCode;

use super::planning::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Predict time and speed-up, from profiles or from costs given by hand
    Model(Box<model::Predict>),
    /// Find the best factor, threshold or number of workers, in a few runs
    Tune(Box<tune::Tune>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Model(command) => command.run().map(|()| ExitCode::SUCCESS),
            Self::Tune(command) => command.run(),
        }
    }
}

/// Over three centuries, and still a `Duration`.
const LONGEST_SECONDS: f64 = 1e10;

fn seconds(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let spelled = || text.parse().ok().map(|it: jiff::SignedDuration| it.as_secs_f64());
    let seconds = text.parse().ok().or_else(spelled);
    let seconds = seconds.filter(|it| (0.0..=LONGEST_SECONDS).contains(it)).map(f64::abs);
    seconds.ok_or("expected seconds, or a time such as 50us, 1.5ms, 90s, 10m or 2h".into())
}

fn positive_seconds(text: &str) -> Result<f64, String> {
    Some(seconds(text)?).filter(|it| *it >= 1e-9).ok_or("expected a time above zero".into())
}

fn print_json(document: &serde_json::Value) -> anyhow::Result<()> {
    print(|out| writeln!(out, "{document:#}"))
}
