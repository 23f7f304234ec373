//! Whether anything on this host could still move a run whose modules all wait, as `/proc` tells it.

mod threads;
mod traffic;

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use nix::unistd::{Pid, getpid};
use serde::{Deserialize, Serialize};

use self::threads::{Sleep, Thread};
pub use self::traffic::Connections;
use self::traffic::Traffic;
use crate::descendants;

/// A host where nothing is on its way, and whose modules' threads and children all wait, for `tsh`
/// or for each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stillness {
    /// It changes whenever one of those threads runs.
    pub fingerprint: u64,
    /// Each module with its number of threads, if nothing but `tsh` can wake any of them.
    pub threads: Option<Vec<(u32, usize)>>,
}

/// Whether all of a process's threads wait, for `tsh` or for each other.
pub fn is_waiting(pid: Pid) -> bool {
    threads::asleep(pid).is_some()
}

/// `None` if something may move.
pub fn inspect(
    modules: &HashMap<Pid, u32>,
    daemons: &[Pid],
    connections: &Connections,
) -> Option<Stillness> {
    let mut children = descendants::by_parent();
    // What ended modules left behind is among this process's children too.
    let mut processes = children.remove(&getpid()).unwrap_or_default();
    processes.retain(|pid| !daemons.contains(pid));
    let (mut hasher, mut counts, mut is_certain) = (DefaultHasher::new(), BTreeMap::new(), true);
    while let Some(pid) = processes.pop() {
        processes.extend(children.remove(&pid).unwrap_or_default());
        let threads = threads::asleep(pid)?;
        threads.hash(&mut hasher);
        let is_ours = |thread: &Thread| thread.sleep == Sleep::ForTsh && !thread.expects_signal;
        match modules.get(&pid) {
            Some(&module) if threads.iter().all(is_ours) => {
                counts.insert(module, threads.len());
            }
            _ => is_certain &= threads.is_empty(),
        }
    }
    // After the threads, so that it sees all that they sent.
    match traffic::on(connections) {
        Traffic::None => {}
        Traffic::HeldByDaemon => is_certain = false,
        Traffic::InFlight => return None,
    }
    let threads = is_certain.then(|| counts.into_iter().collect());
    Some(Stillness { fingerprint: hasher.finish(), threads })
}
