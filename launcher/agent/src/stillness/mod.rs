//! Whether anything on this host could still move a run whose modules all wait, as `/proc` tells it.

mod sleep;
mod threads;

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use nix::unistd::{Pid, getpid};
use serde::{Deserialize, Serialize};

use self::sleep::Sleep;
use crate::descendants;
use crate::limits::{LOOKS_AT_A_HOST, LOOKS_AT_A_LEFTOVER};

/// A host whose modules' threads and children all wait, for `tsh` or for each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stillness {
    /// It changes whenever one of those threads runs, other than to poll.
    pub fingerprint: u64,
    /// Each module with the number of its own and its descendants' threads that are in calls, if
    /// nothing but the end of such a call can wake any thread.
    pub threads: Option<Vec<(u32, usize)>>,
}

/// Whether all of a process's threads wait, for `tsh` or for each other.
pub fn is_waiting(pid: Pid) -> bool {
    let mut looks = LOOKS_AT_A_LEFTOVER;
    threads::asleep(pid, &mut looks).is_some()
}

/// `None` if something may move.
pub fn inspect(modules: &HashMap<Pid, u32>, daemons: &[Pid]) -> Option<Stillness> {
    let mut children = descendants::by_parent();
    // What ended modules left behind is among this process's children too.
    let ours = children.remove(&getpid()).unwrap_or_default().into_iter();
    let ours = ours.filter(|pid| !daemons.contains(pid));
    let mut processes: Vec<_> = ours.map(|pid| (pid, modules.get(&pid).copied())).collect();
    let (mut hasher, mut counts, mut is_certain) = (DefaultHasher::new(), BTreeMap::new(), true);
    let mut looks = LOOKS_AT_A_HOST;
    while let Some((pid, module)) = processes.pop() {
        let seen = children.remove(&pid).unwrap_or_default();
        let threads = threads::asleep(pid, &mut looks)?;
        threads.hash(&mut hasher);
        for thread in &threads {
            match (thread.sleep, module) {
                (Sleep::ForTsh { .. }, Some(module)) => *counts.entry(module).or_default() += 1,
                (Sleep::ForKin, Some(_)) => {}
                // Nothing tells whose calls an orphan makes.
                (Sleep::Unknown, _) | (_, None) => is_certain = false,
            }
            // `/proc` may hide a child that has become another user's.
            is_certain &=
                !thread.expects_signal && thread.started.iter().all(|it| seen.contains(it));
        }
        is_certain &= !threads::has_timer(pid);
        processes.extend(seen.into_iter().map(|child| (child, module)));
    }
    let threads = is_certain.then(|| counts.into_iter().collect());
    Some(Stillness { fingerprint: hasher.finish(), threads })
}
