//! Where daemons listen, and the addresses at which other hosts look for them.

use std::collections::HashMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::str::FromStr;

use ipnet::IpNet;
use sng_agent::{Facts, Interface};
use sng_plan::{CONSOLE, Host};

/// The network that hosts must use to reach each other's daemons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network(Choice);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Choice {
    Named(String),
    Within(IpNet),
}

impl FromStr for Network {
    type Err = String;

    /// Reads an interface's name, such as `ib0`, or a network, such as `10.1.0.0/16`.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            Ok(network) => Ok(Self(Choice::Within(network))),
            Err(_) if !text.is_empty() && !text.contains(['/', ' ']) => {
                Ok(Self(Choice::Named(text.into())))
            }
            Err(_) => Err("expected a name such as ib0, or a network such as 10.1.0.0/16".into()),
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Choice::Named(name) => name.fmt(f),
            Choice::Within(network) => network.fmt(f),
        }
    }
}

impl Network {
    /// A host's address on it, or why it has none.
    pub fn address_of(&self, facts: &Facts) -> Result<IpAddr, String> {
        let is_on = |interface: &&Interface| match &self.0 {
            Choice::Named(name) => interface.name == *name,
            Choice::Within(network) => network.contains(&interface.address),
        };
        facts.interfaces.iter().find(is_on).map(|found| found.address).ok_or_else(|| {
            let all = facts.interfaces.iter().map(|it| format!("{} {}", it.name, it.address));
            format!("no interface matches {self}; it has {}", all.collect::<Vec<_>>().join(", "))
        })
    }
}

/// Reads `LOW..HIGH`, which includes both, or one port.
pub fn parse_ports(text: &str) -> Result<RangeInclusive<u16>, String> {
    let (low, high) = text.split_once("..").or(text.split_once(['-', ':'])).unwrap_or((text, text));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low @ 1..), Ok(high)) if low <= high => Ok(low..=high),
        _ => Err("expected LOW..HIGH, from 1 to 65535, such as 50000..50019".into()),
    }
}

/// The facts of the hosts of a run on several, under the plan's indexes.
pub type Survey = HashMap<usize, Facts>;

/// The address that stands for all of a host's. That of IPv6 takes IPv4 connections too, unless the
/// system is set otherwise, so it is chosen only where IPv4 cannot do.
pub fn any_address(survey: &Survey, host: usize) -> IpAddr {
    let has = |facts: &Facts, v4| outside(facts).any(|address| address.is_ipv4() == v4);
    let needs_v6 = |facts: &Facts| !has(facts, true) || facts.ssh.is_some_and(|it| it.1.is_ipv6());
    if survey.get(&host).is_some_and(|facts| has(facts, false)) && survey.values().any(needs_v6) {
        Ipv6Addr::UNSPECIFIED.into()
    } else {
        Ipv4Addr::UNSPECIFIED.into()
    }
}

/// Its addresses but those of its loopback.
pub(crate) fn outside(facts: &Facts) -> impl Iterator<Item = IpAddr> {
    facts.interfaces.iter().map(|it| it.address).filter(|address| !address.is_loopback())
}

/// Where the host `from` should look for a daemon that is `listening` on the host `to`.
pub fn ways_to(
    listening: SocketAddr,
    survey: &Survey,
    hosts: &[Host],
    from: usize,
    to: usize,
) -> Vec<SocketAddr> {
    if !listening.ip().is_unspecified() {
        return vec![listening];
    }
    let ips = candidates(survey, hosts, from, to).into_iter();
    let usable = ips.filter(|ip| ip.is_ipv4() || listening.is_ipv6());
    usable.map(|ip| SocketAddr::new(ip, listening.port())).collect()
}

/// That which the user has given for a host. It may be a router's, which forwards.
pub fn listed_address(host: &Host) -> Option<IpAddr> {
    host.address.parse().ok().filter(|it: &IpAddr| !it.is_loopback())
}

/// The addresses that may lead from the host `from` to the host `to`, the likeliest first.
fn candidates(survey: &Survey, hosts: &[Host], from: usize, to: usize) -> Vec<IpAddr> {
    let unknown = Facts::default();
    let [here, there] = [from, to].map(|host| survey.get(&host).unwrap_or(&unknown));
    let mut own: Vec<_> = outside(there).collect();
    // One that both have is a private bridge's, unless the two hosts are one machine.
    own.sort_by_key(|&address| outside(here).any(|other| other == address));
    let by_ssh = if to == CONSOLE { here.ssh.map(|it| it.0) } else { there.ssh.map(|it| it.1) };
    // A jump host or a tunnel shows an address that is not the host's.
    let by_ssh = by_ssh.filter(|address| own.contains(address));
    let listed = listed_address(&hosts[to]);
    let (listed_own, forwarded) = match listed {
        Some(address) if !own.contains(&address) => (None, listed),
        _ => (listed, None),
    };
    let one_machine = own.iter().all(|&address| outside(here).any(|other| other == address));
    let loopback = one_machine.then_some(Ipv4Addr::LOCALHOST.into());
    let mut candidates = Vec::new();
    for address in
        [listed_own, by_ssh].into_iter().flatten().chain(own).chain(forwarded).chain(loopback)
    {
        if !candidates.contains(&address) {
            candidates.push(address);
        }
    }
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(addresses: &str) -> Facts {
        let interface = |(index, address): (usize, &str)| Interface {
            name: format!("eth{index}"),
            address: address.parse().unwrap(),
        };
        let interfaces = addresses.split(' ').enumerate().map(interface).collect();
        Facts { interfaces, ..Facts::default() }
    }

    #[test]
    fn the_listed_address_comes_first_and_a_shared_bridge_last() {
        let survey = Survey::from([
            (0, facts("127.0.0.1 172.17.0.1 192.0.2.1")),
            (1, facts("127.0.0.1 172.17.0.1 198.51.100.2 192.0.2.2")),
        ]);
        let hosts = ["localhost", "192.0.2.2"].map(Host::named);
        let tried = |from, to| format!("{:?}", candidates(&survey, &hosts, from, to));
        assert_eq!(tried(0, 1), "[192.0.2.2, 198.51.100.2, 172.17.0.1]");
        assert_eq!(tried(1, 0), "[192.0.2.1, 172.17.0.1]");
        assert!(any_address(&survey, 0).is_ipv4());
    }

    #[test]
    fn ipv6_is_used_when_a_host_has_nothing_else() {
        let survey = Survey::from([(0, facts("192.0.2.1 2001:db8::1")), (1, facts("2001:db8::2"))]);
        assert!(any_address(&survey, 0).is_ipv6());
    }

    #[test]
    fn an_interface_is_chosen_by_name_or_network() {
        let host = facts("192.0.2.1 198.51.100.2");
        let chosen = |text: &str| text.parse::<Network>()?.address_of(&host);
        for text in ["eth1", "198.51.100.0/24", "198.51.100.2"] {
            assert_eq!(chosen(text).unwrap().to_string(), "198.51.100.2");
        }
        assert!(chosen("ib0").unwrap_err().ends_with("eth0 192.0.2.1, eth1 198.51.100.2"));
        assert!(chosen("192.0.2.0/33").unwrap_err().starts_with("expected"));
    }

    #[test]
    fn ports_are_read_as_people_type_them() {
        for text in ["5..9", "5-9", "5:9", " 5 .. 9"] {
            assert_eq!(parse_ports(text), Ok(5..=9));
        }
        assert_eq!(parse_ports("80"), Ok(80..=80));
        for text in ["", "0..5", "9..5", "5..", "1..65536"] {
            assert!(parse_ports(text).is_err(), "{text}");
        }
    }
}
