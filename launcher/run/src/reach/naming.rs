//! Whether to give ssh a host's address or its name.
//!
//! ssh files host keys and settings under what the user types. Trying one and then the other would
//! fail a login in every run, and for that sshd 9.8 and later lock the client out.

use std::fs;
use std::net::{IpAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::OnceLock;

use sng_plan::Host;

use super::commands::Ssh;
use super::ssh_settings::Settings;

#[derive(Default)]
pub struct Naming(OnceLock<Option<Patterns>>);

/// A glance at ssh's files, which spares most hosts the processes that a full answer takes.
struct Patterns {
    /// The words of the `Host` and `Match` lines.
    of_settings: Vec<String>,
    /// The lists of hosts that keys are kept under, where they are not hashed.
    of_keys: Vec<String>,
}

impl Naming {
    /// Whether ssh is likelier to get in by the name, which must lead to the same host.
    pub fn prefers_name(&self, host: &Host) -> bool {
        let is_open = host.name != host.address && host.address.parse::<IpAddr>().is_ok();
        let Some(ssh) = Ssh::chosen().ok().filter(|ssh| is_open && ssh.is_openssh()) else {
            return false;
        };
        let read = || Settings::of(&ssh, host, &host.address, &[]).map(|it| Patterns::read(&it));
        self.0.get_or_init(read).as_ref().is_some_and(|it| !it.vouch_for_address(host))
            && is_known_by_name(&ssh, host) == Some(true)
            && name_leads_to_address(host)
    }
}

fn is_known_by_name(ssh: &Ssh, host: &Host) -> Option<bool> {
    let settings = |destination, options| Settings::of(ssh, host, destination, options);
    let (by_address, by_name) = (settings(&host.address, &[])?, settings(&host.name, &[])?);
    let (of_address, of_name) = (by_address.of_the_login(), by_name.of_the_login());
    let only_name_has_settings = of_address != of_name && {
        let built_in = settings(&host.address, &["-F", "/dev/null"])?;
        let built_in = built_in.of_the_login();
        of_address.difference(&of_name).all(|line| built_in.contains(line))
    };
    Some((only_name_has_settings || !by_address.accepts_host(false)) && by_name.accepts_host(true))
}

impl Patterns {
    fn read(settings: &Settings) -> Self {
        let text = |files: &[PathBuf]| {
            let contents = Vec::from_iter(files.iter().flat_map(fs::read)).join(&b'\n');
            String::from_utf8_lossy(&contents).to_lowercase()
        };
        let (configuration, keys) = (text(&settings.sources), text(&settings.key_files()));
        let is_heading = |it: &&str| ["host", "match"].iter().any(|word| it.starts_with(word));
        let headings = configuration.lines().map(str::trim).filter(is_heading);
        let words = headings.flat_map(|line| line.split([' ', '\t', '=', ',', '"', '!']));
        let lists = keys.lines().filter_map(|line| line.split_whitespace().next());
        Self {
            of_settings: words.map(String::from).collect(),
            of_keys: lists.filter(|it| !it.contains(['|', '!', '#'])).map(String::from).collect(),
        }
    }

    fn vouch_for_address(&self, host: &Host) -> bool {
        let (name, address) = (host.name.to_lowercase(), host.address.to_lowercase());
        let mut keys = self.of_keys.iter().flat_map(|list| list.split(','));
        self.of_settings.iter().all(|it| matches(it, &name) == matches(it, &address))
            && keys.any(|pattern| matches(pattern, &address))
    }
}

/// By ssh's wildcards, `*` and `?`.
fn matches(pattern: &str, text: &str) -> bool {
    let starts = |part: &str, text: &[u8]| {
        part.len() <= text.len() && part.bytes().zip(text).all(|(a, &b)| a == b || a == b'?')
    };
    let (mut parts, text) = (pattern.split('*'), text.as_bytes());
    let first = parts.next().unwrap_or_default();
    let Some(last) = parts.next_back() else {
        return first.len() == text.len() && starts(first, text);
    };
    let after = |from: usize, part: &str| {
        (from..=text.len()).find(|&at| starts(part, &text[at..])).map(|at| at + part.len())
    };
    let end = starts(first, text).then(|| parts.try_fold(first.len(), after)).flatten();
    let tail = end.and_then(|end| text.len().checked_sub(last.len()).filter(|&at| at >= end));
    tail.is_some_and(|at| starts(last, &text[at..]))
}

/// Whether the name is another way to say the address, and so to no other host.
pub fn name_leads_to_address(Host { name, address, .. }: &Host) -> bool {
    let Some(address) = address.parse::<IpAddr>().ok().filter(|_| name != address) else {
        return false;
    };
    let found = Vec::from_iter((name.as_str(), 0).to_socket_addrs().into_iter().flatten());
    let mut alike = found.iter().filter(|it| it.is_ipv4() == address.is_ipv4()).peekable();
    alike.peek().is_some() && alike.all(|it| it.ip() == address)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn wildcards_are_those_of_ssh() {
        for pattern in ["node12", "*", "node??", "n*2", "*o*e*", "node12*", "*?2"] {
            assert!(matches(pattern, "node12"), "{pattern}");
        }
        for pattern in ["", "node1", "node?", "node12?", "*1", "node1*12", "*e*o*"] {
            assert!(!matches(pattern, "node12"), "{pattern}");
        }
    }
}
