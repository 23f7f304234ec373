//! Choosing P, and dealing the slaves' copies to the hosts.

use std::collections::HashMap;

use super::PlacementError;
use super::placer::Placer;
use crate::limits::MODULES;
use crate::{Host, Module};

impl Placer<'_> {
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
    pub(super) fn place_slaves(&mut self) -> Result<(usize, Vec<Vec<usize>>), PlacementError> {
        let modules = &self.application.modules;
        let mut hosts = vec![Vec::new(); modules.len()];
        let slaves = modules.iter().filter(|module| module.slave).count();
        let Some(first) = modules.iter().find(|module| module.slave) else {
            if self.options.workers.is_some() && !self.options.is_resumed {
                self.warnings.push("no module has `type = slave`, so -n only sets P".into());
            }
            return Ok((self.options.workers.unwrap_or(self.slots.len()), hosts));
        };
        let cap = |host: &Host| host.max_workers.into_iter().chain(host.shares).min();
        let mut room =
            Vec::from_iter(self.pool.hosts.iter().map(|it| cap(it).unwrap_or(usize::MAX)));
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
