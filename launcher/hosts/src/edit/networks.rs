//! Filling a hosts file from `/etc/hosts`.

use std::collections::HashSet;
use std::fs;
use std::net::Ipv4Addr;

use anyhow::{Context, bail, ensure};
use sng_plan::{Host, HostsFile, Slots};

use super::add::{add, own_host};
use crate::file::Target;
use crate::machine::Machine;

const SYSTEM_HOSTS: &str = "/etc/hosts";

/// Adds the hosts of `networks`, each `default` or the start of an address, and returns the new ones.
pub fn add_networks(
    target: &Target,
    networks: &[String],
    replace: bool,
) -> anyhow::Result<Vec<Host>> {
    let hosts = matching_hosts(networks, &Machine::new()?)?;
    let change = |file: &mut HostsFile| {
        if replace {
            file.edit(|_, _| None).map_err(anyhow::Error::msg)?;
        }
        let listed = file.entries().map(|entry| entry.host.address.clone());
        let mut listed: HashSet<_> = listed.collect();
        let new = hosts.iter().filter(|host| listed.insert(host.address.clone()));
        new.map(|host| add(file, host, Slots::Count(1)).map(|()| host.clone())).collect()
    };
    target.edit(|| Ok(HostsFile::default()), change)
}

/// This machine comes first.
fn matching_hosts(networks: &[String], machine: &Machine) -> anyhow::Result<Vec<Host>> {
    let text = fs::read(SYSTEM_HOSTS).with_context(|| format!("cannot read {SYSTEM_HOSTS}"))?;
    let text = String::from_utf8_lossy(&text);
    let known: Vec<(Ipv4Addr, &str)> = text.lines().filter_map(system_host).collect();
    let mut hosts = Vec::new();
    for network in networks {
        let prefix = if network.eq_ignore_ascii_case("default") {
            let own = known.iter().filter(|(address, _)| !address.is_loopback());
            let mut own = own.filter(|(address, _)| machine.has_address((*address).into()));
            let Some((address, _)) = own.next() else {
                hosts.push(own_host(machine));
                continue;
            };
            address.octets()[..3].to_vec()
        } else {
            prefix(network)?
        };
        let before = hosts.len();
        let within = known.iter().filter(|(address, _)| address.octets().starts_with(&prefix));
        hosts.extend(within.map(|(address, name)| Host {
            address: address.to_string(),
            login: machine.login().map(String::from),
            ..Host::named(name)
        }));
        ensure!(hosts.len() > before, "{SYSTEM_HOSTS} has no host in the network {network}");
    }
    hosts.sort_by_cached_key(|host| !machine.is(host));
    Ok(hosts)
}

/// The address and first name on a line of /etc/hosts. Block lists map names to 0.0.0.0.
fn system_host(line: &str) -> Option<(Ipv4Addr, &str)> {
    let mut words = line.split('#').next()?.split_whitespace();
    let address: Ipv4Addr = words.next()?.parse().ok()?;
    let is_host = !(address.is_unspecified() || address.is_broadcast() || address.is_multicast());
    is_host.then_some((address, words.next()?))
}

fn prefix(network: &str) -> anyhow::Result<Vec<u8>> {
    let numbers = network.trim_end_matches('.').split('.').map(str::parse);
    match numbers.collect::<Result<Vec<u8>, _>>() {
        Ok(numbers) if numbers.len() <= 4 => Ok(numbers.into_iter().take(3).collect()),
        _ => bail!("expected `default` or the start of an IPv4 address, found {network:?}"),
    }
}
