//! `sng sds`, `kds` and `cds`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;
use sng_hosts::fleet::{Fleet, HostState, Way};
use sng_hosts::standing::{self, Change};
use sng_perf::units::bytes;
use sng_plan::{Host, Origin};

use super::flags::FleetFlags;
use crate::commands::output::print;

pub fn start_agents(flags: &FleetFlags) -> anyhow::Result<ExitCode> {
    let fleet = flags.fleet(false)?;
    report(&fleet, &standing::start_agents(&fleet)?, ["started", "is running already"])
}

pub fn stop_agents(flags: &FleetFlags) -> anyhow::Result<ExitCode> {
    let fleet = flags.fleet(false)?;
    report(&fleet, &standing::stop_agents(&fleet)?, ["stopped", "was not running"])
}

fn report(
    fleet: &Fleet,
    changes: &[Change],
    [made, needless]: [&str; 2],
) -> anyhow::Result<ExitCode> {
    print(|out| {
        fleet.hosts().zip(changes).try_for_each(|(Host { name, .. }, change)| match change {
            Change::Made => writeln!(out, "++ ({name}) agent {made}."),
            Change::Needless => writeln!(out, "++ ({name}) agent {needless}."),
            Change::Failed(cause) => writeln!(out, "** ({name}) failed: {cause}"),
            Change::Here => writeln!(out, "++ ({name}) is this machine, and needs no agent."),
        })
    })?;
    Ok(u8::from(changes.iter().any(|change| matches!(change, Change::Failed(_)))).into())
}

#[derive(clap::Args)]
pub struct Cds {
    /// Deselected hosts too
    #[arg(short = 'a')]
    all: bool,
    /// Write the hosts that are up to ./.snghosts, as a hosts file
    #[arg(short = 'f', conflicts_with = "all")]
    file: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hosts: FleetFlags,
}

impl Cds {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let fleet = self.hosts.fleet(self.all)?;
        let states = fleet.survey()?;
        if self.file {
            let live = fleet.live_lines(&states).map_err(std::io::Error::other);
            let written = live.and_then(|file| std::fs::write(".snghosts", file.to_bytes()));
            written.context("cannot write .snghosts")?;
        }
        let states: Vec<_> = fleet.hosts().zip(states).collect();
        print(|out| match self.json {
            true => {
                let hosts: Vec<_> =
                    states.iter().map(|(host, state)| as_json(host, state)).collect();
                writeln!(out, "{:#}", json!({ "format": 1, "hosts": hosts }))
            }
            false => states.iter().try_for_each(|(host, state)| {
                writeln!(out, "{}", as_line(host, state, fleet.origin()))
            }),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// What `chosts -v` shows before its list.
pub fn print_states(hosts: PathBuf) -> anyhow::Result<()> {
    Cds { all: true, file: false, json: false, hosts: FleetFlags::of(hosts) }.run().map(drop)
}

fn as_line(Host { name, .. }: &Host, state: &HostState, origin: Origin) -> String {
    let vitals = match state {
        Ok(vitals) => vitals,
        Err(cause) => return format!("** ({name}) is down: {cause}"),
    };
    let state = match vitals.way {
        Way::Ssh if origin.scheduler().is_some() => "is up through ssh",
        Way::Ssh => "is up through ssh; its agent is down",
        _ => "ready",
    };
    let (score, cores, load, free) =
        (vitals.score, vitals.cores, vitals.load, bytes(vitals.free_memory as f64));
    format!(
        "++ Benchmark ({score}) ++ ({name}) {state}. Cores {cores}, load {load:.2}, {free} free."
    )
}

fn as_json(host: &Host, state: &HostState) -> serde_json::Value {
    let mut entry = state.as_ref().map_or_else(|cause| json!({ "cause": cause }), |it| json!(it));
    entry["state"] = json!(if state.is_ok() { "up" } else { "down" });
    (entry["name"], entry["address"]) = (json!(host.name), json!(host.address));
    entry
}
