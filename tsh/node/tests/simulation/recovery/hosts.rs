//! The hosts of a run that recovers: one home, and up to two others.

use std::cell::RefCell;
use std::rc::Rc;

use sng_wire::control::{Branch, Kind, Neighbour};
use sng_wire::journal::Journaling;

use super::disk::{Drive, Platter};
use super::scene::Scene;
use crate::cluster::{Cluster, HOME};
use crate::host::Plan;
use crate::network::Network;
use crate::support;

/// It fails if the home refuses what is on its disk.
pub fn start(scene: &Scene, platter: &Rc<RefCell<Platter>>, seed: u64) -> Result<Network, String> {
    let count = [1, 1, 1, 2, 2, 3][5 - scene.below(if scene.is_batch { 3 } else { 6 })];
    let cluster = Cluster { memory_limit: 64 << 20, ..Cluster::default() };
    let network = Network::of(seed, cluster, (0..count).map(|it| plan(scene, platter, it, count)))?;
    network.shared.may_drop_clients.set(true);
    Ok(network)
}

/// That of a space, on every host but the home.
pub fn branch(space: u32) -> Branch {
    Branch { log: 0, dealt: 1 + space }
}

fn plan(scene: &Scene, platter: &Rc<RefCell<Platter>>, host: u32, count: u32) -> Plan {
    let (home, writer) = (HOME.try_into().unwrap(), scene.settings.workers + 1);
    let kinds = [Kind::Space, Kind::Space, Kind::Pipe { writer, reader: writer + 1 }];
    let mut setup = support::setup(host, &kinds.map(|kind| ("it", kind)));
    (setup.links.is_plain, setup.links.are_taped) = (true, scene.is_batch);
    setup.processors = scene.settings.seats().try_into().unwrap();
    if host != home {
        let spaces = if scene.is_batch { vec![0, 1] } else { Vec::new() };
        let neighbour = Neighbour { identity: home, is_client: false, daemons: vec![home], spaces };
        (setup.objects, setup.links.neighbours) = (Vec::new(), vec![neighbour]);
        return (setup, None);
    }
    let client = |identity| Neighbour { identity, is_client: true, ..Neighbour::default() };
    setup.links.neighbours = (1..count).map(client).collect();
    let directory = scene.is_durable.then(|| "journal".into());
    setup.journaling = Some(Journaling { roles: scene.settings.roles(), directory });
    (setup, Some(Box::new(Drive::new(platter))))
}
