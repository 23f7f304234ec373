//! Which daemons have links to which, and what modules reach over each.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::SocketAddr;

use sng_wire::control::Neighbour;

use super::number;

/// What the modules of one `tsh` use beside another.
#[derive(Default)]
struct Uses {
    daemons: BTreeSet<usize>,
    /// The spaces that get a branch, by their numbers at their home.
    spaces: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Links {
    /// For each host whose modules use a link, the `tsh` that they do so through.
    pub relays: HashMap<usize, usize>,
    /// Each daemon that joiners use, with the `tsh` that their hosts call for it.
    pub entrances: BTreeMap<usize, usize>,
    /// By a relay, and the `tsh` at the other end.
    uses: BTreeMap<(usize, usize), Uses>,
    /// Each link by its caller and its callee, with the callee's address once that is found.
    pub calls: BTreeMap<(usize, usize), Option<SocketAddr>>,
}

impl Links {
    /// A module reaches `daemon` over the link between these two, and perhaps a space's branch.
    pub fn add(&mut self, (near, far): (usize, usize), daemon: usize, space: Option<usize>) {
        let uses = self.uses.entry((near, far)).or_default();
        uses.daemons.insert(daemon);
        uses.spaces.extend(space);
        if !self.calls.contains_key(&(far, near)) {
            self.calls.insert((near, far), None);
        }
    }

    /// The `tsh` at the other end of the link by which this host's modules reach a daemon, if any.
    pub fn far_end(&self, host: usize, daemon: usize) -> Option<usize> {
        let &near = self.relays.get(&host)?;
        let mut all = self.uses.range((near, 0)..=(near, usize::MAX));
        all.find(|(_, uses)| uses.daemons.contains(&daemon)).map(|it| it.0.1)
    }

    /// Whether the modules of `near` use anything beside `far`.
    pub fn is_client(&self, near: usize, far: usize) -> bool {
        self.uses.contains_key(&(near, far))
    }

    pub fn neighbours(&self, daemon: usize) -> Vec<Neighbour> {
        let other = |&(caller, callee): &(usize, usize)| match daemon {
            _ if daemon == caller => Some(callee),
            _ => (daemon == callee).then_some(caller),
        };
        let neighbour = |other| {
            let uses = self.uses.get(&(daemon, other));
            let list = |of: fn(&Uses) -> &BTreeSet<usize>| {
                uses.into_iter().flat_map(of).map(|&it| number(it)).collect()
            };
            let (daemons, spaces) = (list(|it| &it.daemons), list(|it| &it.spaces));
            Neighbour {
                identity: number(other),
                is_client: self.is_client(other, daemon),
                daemons,
                spaces,
            }
        };
        self.calls.keys().filter_map(other).map(neighbour).collect()
    }
}
