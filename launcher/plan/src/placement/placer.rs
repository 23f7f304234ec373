//! The state of one placement, and the hosts and names of its processes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::slots::slots;
use super::{Options, PlacementError};
use crate::diagnostic::{listed, quoted};
use crate::plan::copy_name;
use crate::pool::short_name;
use crate::{Application, CONSOLE, Kind, Location, Module, Override, Pool, Process};

pub struct Placer<'a> {
    pub application: &'a Application,
    pub pool: &'a Pool,
    pub options: &'a Options,
    /// The host of each slot.
    pub slots: Vec<usize>,
    /// Each live host, by every name that `exec_loc` may give it, in lower case.
    known: HashMap<String, usize>,
    pub warnings: Vec<String>,
}

impl<'a> Placer<'a> {
    pub fn new(
        application: &'a Application,
        pool: &'a Pool,
        options: &'a Options,
    ) -> Result<Self, PlacementError> {
        let live = || pool.hosts.iter().enumerate().filter(|(_, host)| !host.down);
        let addresses = live().map(|(index, host)| (host.address.as_str(), index));
        let names = live().map(|(index, host)| (host.name.as_str(), index));
        let short_names = live().map(|(index, host)| (short_name(&host.name), index));
        let mut known = HashMap::new();
        for (name, index) in addresses.chain(names).chain(short_names) {
            known.entry(name.to_ascii_lowercase()).or_insert(index);
        }
        for name in ["localhost", "127.0.0.1"] {
            known.entry(name.into()).or_insert(CONSOLE);
        }
        let mut warnings = Vec::new();
        let slots = slots(pool, options.per_host, &mut warnings)?;
        Ok(Self { application, pool, options, slots, known, warnings })
    }

    pub fn host_at(&self, location: Option<&Location>) -> Option<usize> {
        let name = location?.host.to_ascii_lowercase();
        // `node1.example.org` is a host listed as `node1`, but not one listed in another domain.
        let listed_short = || {
            let host = self.known.get(short_name(&name))?;
            (!self.pool.hosts[*host].name.contains('.')).then_some(host)
        };
        self.known.get(&name).or_else(listed_short).copied()
    }

    pub fn place_others(&mut self, hosts: &mut [Vec<usize>]) {
        let Application { modules, objects, .. } = self.application;
        let slave_spaces: Vec<bool> = objects
            .iter()
            .map(|object| {
                let mut users = object.readers.iter().chain(&object.writers);
                object.kind == Kind::Space && users.any(|&module| modules[module].slave)
            })
            .collect();
        let mut master_host = CONSOLE;
        if self.options.master_off_console {
            match hosts.iter().flatten().chain(&self.slots).find(|&&host| host != CONSOLE) {
                Some(&host) => master_host = host,
                None => self.warnings.push("there is no other host to move the master to".into()),
            }
        }
        let mut turn: usize = hosts.iter().map(Vec::len).sum();
        for (module, host) in modules.iter().zip(hosts).filter(|(module, _)| !module.slave) {
            host.push(self.host_at(module.location.as_ref()).unwrap_or_else(|| {
                if module.bindings.iter().any(|binding| slave_spaces[binding.object]) {
                    return master_host;
                }
                turn += 1;
                self.slots[(turn - 1) % self.slots.len()]
            }));
        }
    }

    /// The processes, and the range of them that each module has.
    pub fn processes(&self, hosts: &[Vec<usize>]) -> (Vec<Process>, Vec<Range<usize>>) {
        let modules = &self.application.modules;
        let mut names: HashSet<String> = modules.iter().map(|module| module.name.clone()).collect();
        let reads_stdin = modules.iter().position(|module| !module.slave);
        let (mut processes, mut copies) = (Vec::new(), Vec::new());
        for (index, (module, hosts)) in modules.iter().zip(hosts).enumerate() {
            let location = module.location.as_ref();
            let displaced = location.is_some() && self.host_at(location).is_none();
            let given = |overrides| Override::pick(overrides, &module.name);
            let module = Arc::new(Module {
                factor: given(&self.options.factor).unwrap_or(module.factor),
                threshold: given(&self.options.threshold).unwrap_or(module.threshold).max(1),
                ..module.clone()
            });
            copies.push(processes.len()..processes.len() + hosts.len());
            for (copy, &host) in hosts.iter().enumerate() {
                let name = match copy {
                    0 => module.name.clone(),
                    _ => copy_name(&module.name, copy, |name| names.insert(name.into())),
                };
                let stdin = reads_stdin == Some(index);
                let module = module.clone();
                processes.push(Process { name, rank: copy, module, host, stdin, displaced });
            }
        }
        (processes, copies)
    }

    pub fn warn_of_unknown_hosts(&mut self) {
        let Application { modules, objects, .. } = self.application;
        let locations =
            modules.iter().map(|m| &m.location).chain(objects.iter().map(|o| &o.location));
        let unknown: BTreeSet<&str> = locations
            .flatten()
            .filter(|location| self.host_at(Some(location)).is_none())
            .map(|location| location.host.as_str())
            .collect();
        if !unknown.is_empty() {
            self.warnings.push(format!(
                "exec_loc names a host that is unknown or down, so another is chosen: {}",
                listed(unknown.into_iter())
            ));
        }
        let offering: HashSet<_> = self.slots.iter().collect();
        let slotless = |slave: &&Module| {
            self.host_at(slave.location.as_ref()).is_some_and(|host| !offering.contains(&host))
        };
        if let Some(slave) = modules.iter().filter(|module| module.slave).find(slotless) {
            let slave = quoted(&slave.name);
            self.warnings.push(format!("the exec_loc host of the slave {slave} offers no slot"));
        }
    }
}
