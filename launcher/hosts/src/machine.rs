//! What this machine and its user are called.

use std::cell::OnceCell;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};
use std::num::NonZero;

use anyhow::Context;
use nix::unistd::{User, geteuid};
use sng_plan::{Host, Pool};

/// Where Debian and its relatives put a machine's own name.
const OWN_NAME_LOOPBACK: Ipv4Addr = Ipv4Addr::new(127, 0, 1, 1);

/// This machine.
pub struct Machine {
    /// Its host name.
    pub name: String,
    /// The cores that this process may use.
    pub cores: usize,
    login: OnceCell<Option<String>>,
    interfaces: OnceCell<Vec<sng_agent::Interface>>,
}

impl Machine {
    /// Reads its name, and counts its cores.
    pub fn new() -> anyhow::Result<Self> {
        let name = fs::read_to_string("/proc/sys/kernel/hostname")
            .context("cannot read this machine's name")?;
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            name: name.trim().into(),
            cores,
            login: OnceCell::new(),
            interfaces: OnceCell::new(),
        })
    }

    /// It as a pool's console, for when no line names it.
    pub fn console(&self) -> Host {
        Pool::console(&self.name, self.cores)
    }

    /// The user's login, if the system has a name for them.
    pub fn login(&self) -> Option<&str> {
        self.login.get_or_init(|| Some(User::from_uid(geteuid()).ok()??.name)).as_deref()
    }

    /// Whether `host` is this machine under this login.
    pub fn is(&self, host: &Host) -> bool {
        let here = match host.address.parse() {
            Ok(address) => self.has_address(address),
            Err(_) => {
                host.address.eq_ignore_ascii_case("localhost")
                    || Host::named(&self.name).is_called(&host.address)
                    || Host::named(&host.address).is_called(&self.name)
                        && !self.leads_elsewhere(&host.address)
            }
        };
        here && host.login.as_deref().is_none_or(|login| self.login() == Some(login))
    }

    /// Only a look-up tells this machine's name with its domain from a namesake's in another.
    fn leads_elsewhere(&self, name: &str) -> bool {
        let found = (name, 0).to_socket_addrs();
        found.is_ok_and(|mut found| !found.any(|it| self.has_address(it.ip())))
    }

    /// All of 127.0.0.0/8 leads here, but its other addresses serve as hosts of their own.
    pub fn has_address(&self, address: IpAddr) -> bool {
        match address {
            IpAddr::V4(address) if address.is_loopback() => {
                [Ipv4Addr::LOCALHOST, OWN_NAME_LOOPBACK].contains(&address)
            }
            _ => {
                let interfaces = self.interfaces.get_or_init(sng_agent::interfaces);
                address.is_loopback() || interfaces.iter().any(|it| it.address == address)
            }
        }
    }
}
