//! `sng doctor`.

use std::ops::RangeInclusive;
use std::process::ExitCode;

use serde_json::json;
use sng_hosts::doctor::{Check, Health, diagnose};
use sng_perf::page::Table;

use super::flags::FleetFlags;
use crate::commands::output::print;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 runs work on every host, 1 a check failed")]
pub struct Doctor {
    #[command(flatten)]
    hosts: FleetFlags,
    /// The TCP ports that daemons may listen on [default: any]
    #[arg(long, value_name = "LOW..HIGH", value_parser = sng_run::parse_ports)]
    ports: Option<RangeInclusive<u16>>,
    /// The network between the hosts, such as ib0 or 10.1.0.0/16 [default: all are tried]
    #[arg(long, value_name = "NAME|NETWORK")]
    interface: Option<sng_run::Network>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let fleet = self.hosts.fleet(false)?.with_console();
        let checks = diagnose(&fleet, &self.ports.unwrap_or(0..=0), self.interface.as_ref());
        let hosts: Vec<_> = fleet.hosts().zip(checks).collect();
        let has_failed = |checks: &[Check]| checks.iter().any(|it| it.health == Health::Failed);
        let failed = hosts.iter().filter(|(_, checks)| has_failed(checks)).count();
        print(|out| {
            if self.json {
                let hosts = hosts.iter().map(|(host, checks)| {
                    json!({ "name": host.name, "address": host.address, "checks": checks })
                });
                return writeln!(
                    out,
                    "{:#}",
                    json!({ "format": 1, "hosts": Vec::from_iter(hosts) })
                );
            }
            for (host, checks) in &hosts {
                write!(out, "{} ({})\n{}", host.name, host.address, table(checks))?;
            }
            writeln!(out, "Hosts on which runs work: {} of {}.", hosts.len() - failed, hosts.len())
        })?;
        Ok(u8::from(failed > 0).into())
    }
}

fn table(checks: &[Check]) -> Table {
    let mut table = Table::without_headings(&[0, 7, 8]);
    for check in checks {
        let health = match check.health {
            Health::Ok => "ok",
            Health::Warning => "warning",
            Health::Failed => "FAILED",
        };
        table.row(["", health, check.name, &check.finding].map(String::from));
        if let Some(remedy) = &check.remedy {
            table.row(["", "", "remedy:", remedy].map(String::from));
        }
    }
    table
}
