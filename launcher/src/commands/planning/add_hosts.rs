//! `addhost` and `shosts`: the commands that look hosts up and add their lines.

use std::collections::HashSet;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};

use anyhow::{Context, anyhow, bail, ensure};
use sng_hosts::Machine;
use sng_plan::{Entry, Host, HostsFile, Slots};

use super::hosts_file::HostsFlag;
use super::print;

const SYSTEM_HOSTS: &str = "/etc/hosts";

#[derive(clap::Args)]
pub struct Addhost {
    /// The host's name or address, or LOGIN@HOST
    host: String,
    /// The user to log in as [default: your own login]
    login: Option<String>,
    /// Give the host this many lines, or a slot for each core, in place of any that it has
    #[arg(long, value_name = "N|cores")]
    slots: Option<Slots>,
    /// Has no effect; old scripts pass it
    #[arg(short = 'f')]
    _force: bool,
    #[command(flatten)]
    target: HostsFlag,
}

impl Addhost {
    pub fn run(mut self) -> anyhow::Result<()> {
        if let (Some((login, host)), None) = (self.host.rsplit_once('@'), &self.login) {
            (self.login, self.host) = (Some(login.into()), host.into());
        }
        let machine = Machine::new()?;
        let new_file = || {
            let mut file = HostsFile::default();
            if !machine.is(&self.look_up(&machine)?) {
                add(&mut file, &own_host(&machine), Slots::Count(1))?;
            }
            Ok(file)
        };
        let outcome = self.target.file().edit(new_file, |file| self.change(file, &machine))?;
        print(|out| writeln!(out, "{outcome}"))
    }

    fn look_up(&self, machine: &Machine) -> anyhow::Result<Host> {
        let address = resolve(&self.host)?.to_string();
        let login = self.login.as_deref().or(machine.login()).map(String::from);
        Ok(Host { address, login, ..Host::named(&self.host) })
    }

    fn change(&self, file: &mut HostsFile, machine: &Machine) -> anyhow::Result<String> {
        // A host that is listed under this name needs no look-up, which could fail.
        let named = file.entries().find(|entry| entry.host.is_called(&self.host));
        let found = named.map_or_else(|| self.look_up(machine), |entry| Ok(entry.host.clone()))?;
        let is_it = |entry: &Entry| entry.host.address.eq_ignore_ascii_case(&found.address);
        let listed = file.entries().find(|entry| is_it(entry)).map(|entry| entry.host.clone());
        let mut host = listed.clone().unwrap_or(found.clone());
        host.login = self.login.clone().or(host.login);
        let name = host.name.clone();
        let deselected = file.entries().position(|entry| is_it(entry) && !entry.selected);
        match (self.slots, deselected) {
            (None, Some(line)) => {
                file.edit(|index, mut entry| {
                    if index == line {
                        entry.selected = true;
                        entry.host.login = self.login.clone().or(entry.host.login);
                    }
                    Some(entry)
                })
                .map_err(anyhow::Error::msg)?;
                Ok(format!("selected {name} again"))
            }
            (None, None) if listed.is_some() => {
                bail!("{} is already listed, as {name}; --slots changes its slots", self.host)
            }
            (None, None) => {
                add(file, &host, Slots::Count(1))?;
                Ok(format!("added {name} ({})", host.address))
            }
            (Some(slots), _) => {
                let counted = slots == Slots::Cores && machine.is(&host);
                let slots = if counted { Slots::Count(machine.cores) } else { slots };
                set_slots(file, &host, slots, is_it)?;
                Ok(format!("{name} ({}) has slots={slots}", host.address))
            }
        }
    }
}

/// Reuses the lines for which `is_it` holds, so that the host keeps its place and its comments.
fn set_slots(
    file: &mut HostsFile,
    host: &Host,
    slots: Slots,
    is_it: impl Fn(&Entry) -> bool,
) -> anyhow::Result<()> {
    let mut lines = lines(host, slots);
    file.edit(|_, entry| if is_it(&entry) { lines.next() } else { Some(entry) })
        .and_then(|()| lines.try_for_each(|line| file.push(line)))
        .map_err(anyhow::Error::msg)
}

fn add(file: &mut HostsFile, host: &Host, slots: Slots) -> anyhow::Result<()> {
    lines(host, slots).try_for_each(|line| file.push(line)).map_err(anyhow::Error::msg)
}

fn lines(host: &Host, slots: Slots) -> impl Iterator<Item = Entry> {
    let (slots, count) = match slots {
        Slots::Count(count) => (Slots::Count(1), count),
        Slots::Cores => (Slots::Cores, 1),
    };
    std::iter::repeat_n(Entry { host: host.clone(), slots, selected: true }, count)
}

/// An address of `name`, IPv4 if it has one.
fn resolve(name: &str) -> anyhow::Result<IpAddr> {
    sng_plan::check_address(name).map_err(anyhow::Error::msg)?;
    let found = (name, 0).to_socket_addrs().with_context(|| format!("cannot resolve {name:?}"))?;
    let best = found.map(|found| found.ip()).min_by_key(IpAddr::is_ipv6);
    best.ok_or_else(|| anyhow!("{name:?} has no address"))
}

fn own_host(machine: &Machine) -> Host {
    let address = resolve(&machine.name).ok().filter(|address| machine.has_address(*address));
    Host {
        address: address.unwrap_or(Ipv4Addr::LOCALHOST.into()).to_string(),
        login: machine.login().map(String::from),
        ..Host::named(&machine.name)
    }
}

#[derive(clap::Args)]
pub struct Shosts {
    /// `default` for this machine's network, an address for its network (the first three
    /// numbers), or a shorter prefix such as 10.1
    #[arg(value_name = "default|ADDRESS", required = true)]
    networks: Vec<String>,
    /// Delete the hosts that the file has now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    target: HostsFlag,
}

impl Shosts {
    pub fn run(self) -> anyhow::Result<()> {
        let hosts = self.matching_hosts(&Machine::new()?)?;
        let change = |file: &mut HostsFile| {
            if self.replace {
                file.edit(|_, _| None).map_err(anyhow::Error::msg)?;
            }
            let listed = file.entries().map(|entry| entry.host.address.clone());
            let mut listed: HashSet<_> = listed.collect();
            let new = hosts.iter().filter(|host| listed.insert(host.address.clone()));
            new.map(|host| add(file, host, Slots::Count(1)).map(|()| host)).collect()
        };
        let added: Vec<_> = self.target.file().edit(|| Ok(HostsFile::default()), change)?;
        print(|out| match added.is_empty() {
            true => writeln!(out, "every such host is listed already"),
            false => {
                added.iter().try_for_each(|h| writeln!(out, "added {} ({})", h.name, h.address))
            }
        })
    }

    /// This machine comes first.
    fn matching_hosts(&self, machine: &Machine) -> anyhow::Result<Vec<Host>> {
        let text = fs::read(SYSTEM_HOSTS).with_context(|| format!("cannot read {SYSTEM_HOSTS}"))?;
        let text = String::from_utf8_lossy(&text);
        let known: Vec<(Ipv4Addr, &str)> = text.lines().filter_map(system_host).collect();
        let mut hosts = Vec::new();
        for network in &self.networks {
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
