//! `sng sds`, `kds` and `cds`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::json;
use sng_hosts::fleet::{Change, Fleet, HostState, Way};
use sng_perf::units::bytes;
use sng_plan::{Entry, Host, HostsFile, Origin, Pool};
use sng_run::limits::HOST_TIME;

use crate::commands::planning::{Placement, print};

/// The flags that say which hosts a command visits.
#[derive(clap::Args)]
pub struct Hosts {
    /// The hosts [default: the Slurm allocation, ~/.sng_hosts, or else this machine]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// How long a host may be silent before it counts as down
    #[arg(long, value_name = "SECONDS", default_value_t = HOST_TIME.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    host_timeout: u64,
}

impl Hosts {
    fn pool(&self, deselected_too: bool) -> anyhow::Result<Pool> {
        let placement = Placement { hosts: self.hosts.clone(), ..Placement::default() };
        placement.pool_of(|entry| entry.selected || deselected_too)
    }

    fn fleet_of(&self, pool: Pool) -> anyhow::Result<Fleet> {
        Ok(Fleet::new(pool, Duration::from_secs(self.host_timeout))?)
    }

    pub fn fleet(&self) -> anyhow::Result<Fleet> {
        self.fleet_of(self.pool(false)?)
    }

    pub fn start_agents(&self) -> anyhow::Result<ExitCode> {
        let pool = self.pool(false)?;
        ensure!(pool.origin != Origin::Slurm, "runs in a Slurm allocation use srun, and no agents");
        ensure!(pool.origin != Origin::Local, "there is no hosts file; `sng addhost` starts one");
        let fleet = self.fleet_of(pool)?;
        report(&fleet, &fleet.start_agents()?, ["started", "is running already"])
    }

    pub fn stop_agents(&self) -> anyhow::Result<ExitCode> {
        let fleet = self.fleet()?;
        report(&fleet, &fleet.stop_agents()?, ["stopped", "was not running"])
    }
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
    hosts: Hosts,
}

impl Cds {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let pool = self.hosts.pool(self.all)?;
        let fleet = self.hosts.fleet_of(pool.clone())?;
        let states: Vec<_> = fleet.hosts().zip(fleet.survey()?).collect();
        if self.file {
            write_live_hosts(&pool, &states).context("cannot write .snghosts")?;
        }
        print(|out| match self.json {
            true => {
                let hosts: Vec<_> =
                    states.iter().map(|(host, state)| as_json(host, state)).collect();
                writeln!(out, "{:#}", json!({ "format": 1, "hosts": hosts }))
            }
            false => states
                .iter()
                .try_for_each(|(host, state)| writeln!(out, "{}", as_line(host, state))),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// What `chosts -v` shows before its list.
pub fn print_states(hosts: PathBuf) -> anyhow::Result<()> {
    let hosts = Hosts { hosts: Some(hosts), host_timeout: HOST_TIME.as_secs() };
    Cds { all: true, file: false, json: false, hosts }.run().map(drop)
}

fn as_line(Host { name, .. }: &Host, state: &HostState) -> String {
    let vitals = match state {
        Ok(vitals) => vitals,
        Err(cause) => return format!("** ({name}) is down: {cause}"),
    };
    let state =
        if vitals.way == Way::Ssh { "is up through ssh; its agent is down" } else { "ready" };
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

fn write_live_hosts(pool: &Pool, states: &[(&Host, HostState)]) -> anyhow::Result<()> {
    let up = states.iter().filter(|(_, state)| state.is_ok());
    let up: std::collections::HashSet<_> =
        up.map(|(host, _)| (&host.address, &host.login)).collect();
    let mut file = HostsFile::default();
    for &(host, slots) in &pool.lines {
        let host = &pool.hosts[host];
        if up.contains(&(&host.address, &host.login)) {
            file.push(Entry { host: host.clone(), slots, selected: true })
                .map_err(anyhow::Error::msg)?;
        }
    }
    Ok(std::fs::write(".snghosts", file.to_bytes())?)
}
