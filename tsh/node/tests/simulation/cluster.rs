//! The hosts of a simulated run, their objects and their links.

use sng_wire::control::{Branch, Kind, Neighbour, Setup};

use crate::support::{self, AMPLE_MEMORY};

/// The host with two spaces, and a pipe from module 0 to module 1.
pub const HOME: usize = 0;
/// The next has two spaces more, and the last has no object.
pub const HOMES: [usize; 2] = [HOME, 1];
pub const HOSTS: usize = 3;

/// Programs number the objects through, so this is the second home's first.
pub const FAR_SPACE: u32 = 3;
pub const SPACES: [u32; 4] = [0, 1, FAR_SPACE, FAR_SPACE + 1];

/// An object's home, and its number there.
pub fn locate(object: u32) -> (usize, u32) {
    ((object / FAR_SPACE) as usize, object % FAR_SPACE)
}

#[derive(Clone, Copy)]
pub struct Cluster {
    /// That of each host.
    pub memory_limit: usize,
    pub is_batch: bool,
    /// Only then can its links be tapped.
    pub is_plain: bool,
    pub workers: usize,
}

impl Default for Cluster {
    fn default() -> Self {
        Self { memory_limit: AMPLE_MEMORY, is_batch: false, is_plain: false, workers: 1 }
    }
}

impl Cluster {
    pub fn setup(self, host: usize) -> Setup {
        let kinds = [Kind::Space, Kind::Space, Kind::Pipe { writer: 0, reader: 1 }];
        let objects = &kinds.map(|kind| ("it", kind))[..[3, 2, 0][host]];
        let mut setup = support::setup(host.try_into().unwrap(), objects);
        let neighbour = |other: usize| {
            let (identity, is_home) = (other.try_into().unwrap(), HOMES.contains(&other));
            Neighbour {
                identity,
                is_client: HOMES.contains(&host),
                daemons: Vec::from_iter(is_home.then_some(identity)),
                spaces: if is_home && self.is_batch { vec![0, 1] } else { Vec::new() },
            }
        };
        setup.links.neighbours = (0..HOSTS).filter(|&it| it != host).map(neighbour).collect();
        (setup.links.is_plain, setup.processors) = (self.is_plain, self.workers);
        setup
    }

    pub fn branch(self, host: usize, space: u32) -> Option<Branch> {
        let (Setup { links, objects, .. }, (home, object)) = (self.setup(host), locate(space));
        let mut all = links.branches(objects.len().try_into().unwrap());
        all.find(|it| (links.neighbours[it.0].identity as usize, it.1) == (home, object))
            .map(|it| it.2)
    }
}
