//! Choosing P, and a host for each process and object.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{listed, quoted};
use crate::limits::{MODULES, SLOTS};
use crate::pool::short_name;
use crate::{
    Application, CONSOLE, Kind, Location, Module, Object, Override, Placed, PlacedKind, Plan, Pool,
    Process, Slots,
};

/// What the command line can change. The cap on a host's workers is [`crate::Host::max_workers`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// P, in place of the number of slots.
    pub workers: Option<usize>,
    /// The slots of every host, in place of those that the pool gives it.
    pub per_host: Option<Slots>,
    /// Values for `factor`.
    pub factor: Vec<Override>,
    /// Values for `threshold`.
    pub threshold: Vec<Override>,
    /// Runs masters beside a worker on another host, and not on the console.
    pub master_off_console: bool,
}

/// Why an application does not fit a pool.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlacementError {
    /// Nothing is selected, or all of it is down.
    #[error("no host is available to run on")]
    NoSlots,
    /// The pool is past [`SLOTS`].
    #[error("the hosts offer more than the limit of {SLOTS} slots")]
    TooManySlots,
    /// The run is past [`MODULES`].
    #[error("the run would have {0} processes; the limit is {MODULES}")]
    TooManyProcesses(usize),
    /// The hosts' caps leave too little room.
    #[error("the hosts have room for {room} workers, and the run needs {needed}")]
    NoRoom {
        /// The slave copies that fit.
        room: usize,
        /// The slave copies asked for.
        needed: usize,
    },
    /// A factor or a threshold is for a module that the application lacks.
    #[error("no module is named {name}; there are {known}")]
    UnknownModule {
        /// The name given, quoted.
        name: String,
        /// The application's modules.
        known: String,
    },
    /// A slave with several copies is at one end of a pipe.
    #[error(
        "pipe `{pipe}` takes one writer and one reader, but the slave `{slave}` runs as {copies} \
         copies; use a tuple space, or -n 1"
    )]
    SharedPipe {
        /// The pipe.
        pipe: String,
        /// The slave.
        slave: String,
        /// P.
        copies: usize,
    },
}

pub(crate) fn place(
    application: &Application,
    pool: &Pool,
    options: &Options,
) -> Result<Plan, PlacementError> {
    let names = || application.modules.iter().map(|module| module.name.as_str());
    let mut named = options.factor.iter().chain(&options.threshold).flat_map(|it| &it.module);
    if let Some(name) = named.find(|name| !names().any(|known| known == *name)) {
        return Err(PlacementError::UnknownModule { name: quoted(name), known: listed(names()) });
    }
    let mut placer = Placer::new(application, pool, options)?;
    let (processors, mut hosts) = placer.place_slaves()?;
    placer.place_others(&mut hosts);
    let (processes, copies) = placer.processes(&hosts);
    let objects = application.objects.iter().map(|o| placer.place_object(o, &processes, &copies));
    let objects = objects.collect::<Result<_, _>>()?;
    placer.warn_of_unknown_hosts();
    Ok(Plan {
        name: application.name.clone(),
        hosts: pool.hosts.clone(),
        processors,
        processes,
        objects,
        warnings: placer.warnings,
    })
}

struct Placer<'a> {
    application: &'a Application,
    pool: &'a Pool,
    options: &'a Options,
    /// The host of each slot.
    slots: Vec<usize>,
    /// Each live host, by every name that `exec_loc` may give it, in lower case.
    known: HashMap<String, usize>,
    warnings: Vec<String>,
}

impl<'a> Placer<'a> {
    fn new(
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

    fn host_at(&self, location: Option<&Location>) -> Option<usize> {
        let name = location?.host.to_ascii_lowercase();
        // `node1.example.org` is a host listed as `node1`, but not one listed in another domain.
        let listed_short = || {
            let host = self.known.get(short_name(&name))?;
            (!self.pool.hosts[*host].name.contains('.')).then_some(host)
        };
        self.known.get(&name).or_else(listed_short).copied()
    }

    /// The slots that a slave may use, from that of its first copy on. A program in a directory of
    /// one host is only on the hosts that share its files.
    fn slots_for(&self, slave: &Module) -> Vec<usize> {
        let mut slots = self.slots.clone();
        if let Some(first) = self.host_at(slave.location.as_ref())
            && let Some(start) = slots.iter().position(|&host| host == first)
        {
            slots.rotate_left(start);
            if slave.directory().is_some() {
                let hosts = &self.pool.hosts;
                slots.retain(|&host| hosts[host].filesystem == hosts[first].filesystem);
            }
        }
        slots
    }

    /// P, and for each module the hosts of its copies, as yet only for slaves.
    fn place_slaves(&mut self) -> Result<(usize, Vec<Vec<usize>>), PlacementError> {
        let modules = &self.application.modules;
        let mut hosts = vec![Vec::new(); modules.len()];
        let slaves = modules.iter().filter(|module| module.slave).count();
        let Some(first) = modules.iter().find(|module| module.slave) else {
            if self.options.workers.is_some() {
                self.warnings.push("no module has `type = slave`, so -n only sets P".into());
            }
            return Ok((self.options.workers.unwrap_or(self.slots.len()), hosts));
        };
        let mut room: Vec<_> =
            self.pool.hosts.iter().map(|host| host.max_workers.unwrap_or(usize::MAX)).collect();
        let processors = match self.options.workers {
            Some(workers) => workers.max(1),
            None => self.slots_with_room(first, slaves, &room),
        };
        let needed = processors.saturating_mul(slaves);
        let total = needed.saturating_add(modules.len() - slaves);
        if total > MODULES {
            return Err(PlacementError::TooManyProcesses(total));
        }
        let mut slots_by_location = HashMap::new();
        let mut dealt = 0;
        for (slave, copies) in modules.iter().zip(&mut hosts).filter(|(module, _)| module.slave) {
            let key = (self.host_at(slave.location.as_ref()), slave.directory().is_some());
            let slots = slots_by_location.entry(key).or_insert_with(|| self.slots_for(slave));
            *copies = deal(slots, processors, &mut room);
            dealt += copies.len();
            if copies.len() < processors {
                return Err(PlacementError::NoRoom { room: dealt, needed });
            }
        }
        Ok((processors, hosts))
    }

    /// The slots that have room for one copy of each slave, or one if none has.
    fn slots_with_room(&mut self, first: &Module, slaves: usize, room: &[usize]) -> usize {
        let mut room = room.to_vec();
        let slots = self.slots_for(first);
        let mut usable = 0;
        for &host in &slots {
            if let Some(left) = room[host].checked_sub(slaves) {
                room[host] = left;
                usable += 1;
            }
        }
        if usable > 0 && usable < slots.len() {
            let offered = slots.len();
            self.warnings
                .push(format!("only {usable} of the {offered} slots have room for a worker"));
        }
        usable.max(1)
    }

    fn place_others(&mut self, hosts: &mut [Vec<usize>]) {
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
    fn processes(&self, hosts: &[Vec<usize>]) -> (Vec<Process>, Vec<Range<usize>>) {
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
                let name = match format!("{}{copy}", module.name) {
                    _ if copy == 0 => module.name.clone(),
                    name if names.insert(name.clone()) => name,
                    // No name in a CSL file holds `#`, so this one is free.
                    _ => format!("{}#{copy}", module.name),
                };
                let stdin = reads_stdin == Some(index);
                let module = module.clone();
                processes.push(Process { name, rank: copy, module, host, stdin, displaced });
            }
        }
        (processes, copies)
    }

    fn place_object(
        &self,
        object: &Object,
        processes: &[Process],
        copies: &[Range<usize>],
    ) -> Result<Placed, PlacementError> {
        let modules = &self.application.modules;
        let located = self.host_at(object.location.as_ref());
        let (kind, host) = match object.kind {
            Kind::Space => {
                // A slave counts as many even when P is 1, so that the space stays with the master.
                let size = |side: &&Vec<usize>| -> usize {
                    side.iter()
                        .map(|&m| copies[m].len().max(1 + usize::from(modules[m].slave)))
                        .sum()
                };
                let sides = [&object.readers, &object.writers].into_iter();
                let smaller = sides.filter(|side| !side.is_empty()).min_by_key(size);
                let beside = smaller.map(|side| processes[copies[side[0]].start].host);
                (PlacedKind::Space, located.or(beside))
            }
            Kind::Pipe => {
                let end = |module: usize| match copies[module].len() {
                    1 => Ok(copies[module].start),
                    copies => Err(PlacementError::SharedPipe {
                        pipe: object.name.clone(),
                        slave: modules[module].name.clone(),
                        copies,
                    }),
                };
                let (writer, reader) = (end(object.writers[0])?, end(object.readers[0])?);
                (PlacedKind::Pipe { writer, reader }, Some(processes[reader].host))
            }
            Kind::File => {
                let directory = object.location.as_ref().map(|location| location.directory.clone());
                let directory = directory.filter(|directory| !directory.is_empty());
                let writers = object.writers.iter().map(|&m| copies[m].clone()).collect();
                (
                    PlacedKind::File { physical: object.physical.clone(), directory, writers },
                    located,
                )
            }
        };
        Ok(Placed { name: object.name.clone(), host: host.unwrap_or(CONSOLE), kind })
    }

    fn warn_of_unknown_hosts(&mut self) {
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

/// The host of each slot, in the pool's order.
fn slots(
    pool: &Pool,
    per_host: Option<Slots>,
    warnings: &mut Vec<String>,
) -> Result<Vec<usize>, PlacementError> {
    let mut slots = Vec::new();
    let mut seen = HashSet::new();
    let mut uncounted = BTreeSet::new();
    for &(index, offered) in &pool.lines {
        let host = &pool.hosts[index];
        if host.down || (!seen.insert(index) && per_host.is_some()) {
            continue;
        }
        let count = match per_host.unwrap_or(offered) {
            Slots::Count(count) => count,
            Slots::Cores => host.cores.unwrap_or_else(|| {
                uncounted.insert(host.name.as_str());
                1
            }),
        };
        if count > SLOTS - slots.len() {
            return Err(PlacementError::TooManySlots);
        }
        slots.extend(std::iter::repeat_n(index, count));
    }
    if !uncounted.is_empty() {
        let hosts = listed(uncounted.into_iter());
        warnings
            .push(format!("the cores of {hosts} are not counted yet; one slot stands for them"));
    }
    if slots.is_empty() { Err(PlacementError::NoSlots) } else { Ok(slots) }
}

/// The hosts of up to `copies` processes, going round `slots` and passing over full hosts.
fn deal(slots: &[usize], copies: usize, room: &mut [usize]) -> Vec<usize> {
    let mut hosts = Vec::with_capacity(copies);
    let mut take = |host: &usize| {
        let fits = room[*host] > 0;
        room[*host] -= usize::from(fits);
        fits
    };
    hosts.extend(slots.iter().copied().filter(&mut take).take(copies));
    // A slot that was passed over stays full, so each round need only visit the last one's slots.
    let mut next = 0;
    while hosts.len() < copies && next < hosts.len() {
        if take(&hosts[next]) {
            hosts.push(hosts[next]);
        }
        next += 1;
    }
    hosts
}
