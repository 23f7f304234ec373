//! Starting and stopping the standing agents of a pool's hosts.

use std::io::{self, Read, Write};

use anyhow::{bail, ensure};
use sng_agent::standing::{self, Absence, Holder, HostKey, Key};
use sng_plan::{CONSOLE, Origin};
use sng_run::reach::{Connection, Cord};

use crate::fleet::Fleet;
use crate::limits::HOSTS_AT_ONCE;

/// What became of a host's standing agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// It was started, or stopped.
    Made,
    /// It was as wanted already.
    Needless,
    /// The host is this machine, where runs need none.
    Here,
    /// Why it is not as wanted.
    Failed(String),
}

/// Starts an agent, through ssh, wherever none answers. The user gets a key if they have none.
pub fn start_agents(fleet: &Fleet) -> anyhow::Result<Vec<Change>> {
    let origin = fleet.pool.origin;
    if let Some(scheduler) = origin.scheduler() {
        bail!("runs under {scheduler} use no agents");
    }
    ensure!(origin != Origin::Local, "there is no hosts file; `sng addhost` starts one");
    let key = Key::load_or_create()?;
    Ok(fleet.visit_all(HOSTS_AT_ONCE, |host| match host {
        CONSOLE => Change::Here,
        _ => match fleet.find_agent(&key, host) {
            Ok(_) => Change::Needless,
            Err(absence @ (Absence::Unreachable(_) | Absence::Silent(_))) => {
                Change::Failed(out_of_reach(&absence))
            }
            Err(absence @ (Absence::OtherRelease | Absence::OtherAddress { .. })) => {
                Change::Failed(absence.to_string())
            }
            Err(_) => start_agent(fleet, &key, host).map_or_else(Change::Failed, |()| Change::Made),
        },
    }))
}

/// Stops the agents, and with them the runs that they serve.
pub fn stop_agents(fleet: &Fleet) -> io::Result<Vec<Change>> {
    let key = Key::load()?;
    let stop = |key, host| match fleet.find_agent(key, host) {
        Ok(agent) | Err(Absence::OtherAddress { agent, .. }) => {
            match standing::stop(Holder::User(key), agent) {
                // Two of the hosts may be one machine.
                Err(error)
                    if matches!(
                        fleet.find_agent(key, host),
                        Ok(_) | Err(Absence::OtherAddress { .. })
                    ) =>
                {
                    Change::Failed(error.to_string())
                }
                _ => Change::Made,
            }
        }
        Err(Absence::NotRunning(_) | Absence::Foreign(_)) => Change::Needless,
        Err(absence) => Change::Failed(absence.to_string()),
    };
    Ok(fleet.visit_all(HOSTS_AT_ONCE, |host| {
        key.as_ref().map_or(Change::Needless, |key| stop(key, host))
    }))
}

fn start_agent(fleet: &Fleet, key: &Key, host: usize) -> Result<(), String> {
    let host_key = HostKey::for_host(key, &[&fleet.pool.hosts[host].address]);
    let host_key = host_key.map_err(|error| error.to_string())?;
    let started = run_cid(fleet, "--detach", &host_key, host);
    fleet.find_agent(key, host).map(drop).or_else(|absence| {
        // Two of the hosts may be one machine, whose port the other's agent has just taken.
        let is_taken = matches!(absence, Absence::OtherAddress { .. });
        started.map_err(|why| if is_taken { absence.to_string() } else { why })?;
        // `kds` could not reach it either.
        let left = run_cid(fleet, "--stop", &host_key, host).err();
        let left = left.map(|why| format!(". Its agent could not be stopped again: {why}"));
        Err(out_of_reach(&absence) + &left.unwrap_or_default())
    })
}

/// The host's key travels inside ssh, and is not written down there.
fn run_cid(fleet: &Fleet, flag: &str, key: &HostKey, host: usize) -> Result<(), String> {
    let args = ["cid", flag, "--key-on-stdin"];
    let connection = fleet.reach.start(&fleet.pool.hosts[host], &args, &Cord::default());
    let Connection { mut input, mut output, carrier } = connection.map_err(|it| it.to_string())?;
    // If this fails, the command's end tells why.
    let _ = input.write_all(&key.to_bytes());
    drop(input);
    let mut said = output.patient(Some(fleet.patience), None).take(1 << 16);
    io::copy(&mut said, &mut io::sink()).map_err(|error| error.to_string())?;
    carrier.finish().map_err(|said| said.trim_start_matches("sng: ").to_owned())
}

fn out_of_reach(absence: &Absence) -> String {
    format!("{absence}; an agent needs a direct way, with no firewall, ssh alias or jump host")
}
