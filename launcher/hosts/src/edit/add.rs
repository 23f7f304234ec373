//! Looking a host up, and adding its lines.

use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};

use anyhow::{Context, anyhow, bail};
use sng_plan::{Entry, Host, HostsFile, Slots};

use crate::file::Target;
use crate::machine::Machine;

/// A host as the user names it.
pub struct NewHost {
    /// Its name or address.
    pub host: String,
    /// The user to log in as, if not this one.
    pub login: Option<String>,
    /// What it is to offer, in place of any lines that it has.
    pub slots: Option<Slots>,
}

/// What a host has gained.
pub enum Added {
    /// A line.
    Line,
    /// A deselected line of its own is selected again.
    Selection,
    /// These slots, and it has no others.
    Slots(Slots),
}

impl NewHost {
    /// A new file starts with this machine.
    pub fn add_to(&self, target: &Target) -> anyhow::Result<(Host, Added)> {
        let machine = Machine::new()?;
        let new_file = || {
            let mut file = HostsFile::default();
            if !machine.is(&self.look_up(&machine)?) {
                add(&mut file, &own_host(&machine), Slots::Count(1))?;
            }
            Ok(file)
        };
        target.edit(new_file, |file| self.change(file, &machine))
    }

    fn look_up(&self, machine: &Machine) -> anyhow::Result<Host> {
        let address = resolve(&self.host)?.to_string();
        let login = self.login.as_deref().or(machine.login()).map(String::from);
        Ok(Host { address, login, ..Host::named(&self.host) })
    }

    fn change(&self, file: &mut HostsFile, machine: &Machine) -> anyhow::Result<(Host, Added)> {
        // A host that is listed under this name needs no look-up, which could fail.
        let named = file.entries().find(|entry| entry.host.is_called(&self.host));
        let found = named.map_or_else(|| self.look_up(machine), |entry| Ok(entry.host.clone()))?;
        let is_it = |entry: &Entry| entry.host.address.eq_ignore_ascii_case(&found.address);
        let listed = file.entries().find(|entry| is_it(entry)).map(|entry| entry.host.clone());
        let mut host = listed.clone().unwrap_or(found.clone());
        host.login = self.login.clone().or(host.login);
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
                Ok((host, Added::Selection))
            }
            (None, None) if listed.is_some() => {
                bail!(
                    "{} is already listed, as {}; --slots changes its slots",
                    self.host,
                    host.name
                )
            }
            (None, None) => {
                add(file, &host, Slots::Count(1))?;
                Ok((host, Added::Line))
            }
            (Some(slots), _) => {
                let counted = slots == Slots::Cores && machine.is(&host);
                let slots = if counted { Slots::Count(machine.cores) } else { slots };
                set_slots(file, &host, slots, is_it)?;
                Ok((host, Added::Slots(slots)))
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

pub(super) fn add(file: &mut HostsFile, host: &Host, slots: Slots) -> anyhow::Result<()> {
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

pub(super) fn own_host(machine: &Machine) -> Host {
    let address = resolve(&machine.name).ok().filter(|address| machine.has_address(*address));
    Host {
        address: address.unwrap_or(Ipv4Addr::LOCALHOST.into()).to_string(),
        login: machine.login().map(String::from),
        ..Host::named(&machine.name)
    }
}
