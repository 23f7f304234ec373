//! Which processor each of the host's processes is pinned to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::hash::Hash;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::protocol::{Preparation, Source};

/// The modules of one host that are to be pinned, by their numbers in the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cast {
    /// Those that do the tasks.
    pub workers: Vec<u32>,
    /// The rest.
    pub masters: Vec<u32>,
}

/// The processor of each process. Empty unless the run binds them.
#[derive(Default)]
pub(crate) struct Binding(HashMap<Source, usize>);

impl Binding {
    /// Chooses among the processors that this agent may use.
    pub(crate) fn new(preparation: &Preparation) -> Result<Self, String> {
        let Some(cast) = &preparation.bind else { return Ok(Self::default()) };
        let allowed = sched_getaffinity(Pid::from_raw(0))
            .map_err(|error| format!("--bind cannot learn which cores are allowed: {error}"))?;
        let cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
        let daemons: Vec<_> = preparation.daemons.iter().map(|it| it.setup.identity).collect();
        Ok(choose(&spread(cpus.map(|cpu| (cpu, core_of(cpu)))), cast, &daemons))
    }

    pub(crate) fn cpu(&self, process: Source) -> Option<usize> {
        self.0.get(&process).copied()
    }
}

/// What the hardware threads of one physical core have in common.
fn core_of(cpu: usize) -> String {
    fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"))
        .unwrap_or_else(|_| cpu.to_string())
}

/// Orders processors so that every core gives one thread before any gives a second.
///
/// Further threads come from the last cores first: those have the daemons and masters, if any do.
fn spread<Core: Eq + Hash>(cpus: impl IntoIterator<Item = (usize, Core)>) -> Vec<usize> {
    let mut threads_seen = HashMap::new();
    let (mut first, mut further) = (Vec::new(), Vec::new());
    for (cpu, core) in cpus {
        let seen = threads_seen.entry(core).or_insert(0);
        match *seen {
            0 => first.push(cpu),
            rank => further.push((rank, Reverse(cpu))),
        }
        *seen += 1;
    }
    further.sort_unstable();
    first.into_iter().chain(further.into_iter().map(|(_, Reverse(cpu))| cpu)).collect()
}

/// Workers take the processors in order, round and round. Daemons, then masters, take the rest.
fn choose(order: &[usize], cast: &Cast, daemons: &[u32]) -> Binding {
    // With none to spare they share the last, which has the fewest workers.
    let spare = &order[cast.workers.len().min(order.len().saturating_sub(1))..];
    let for_masters = &spare[daemons.len().min(spare.len().saturating_sub(1))..];
    let mut chosen = HashMap::new();
    let mut deal = |numbers: &[u32], kind: fn(u32) -> Source, cpus: &[usize]| {
        chosen.extend(numbers.iter().copied().map(kind).zip(cpus.iter().copied().cycle()));
    };
    deal(&cast.workers, Source::Module, order);
    deal(daemons, Source::Daemon, spare);
    deal(&cast.masters, Source::Module, for_masters);
    Binding(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The processors of the workers, the daemons and the masters.
    fn chosen(order: &[usize], [workers, daemons, masters]: [u32; 3]) -> [Vec<usize>; 3] {
        let cast = Cast {
            masters: (0..masters).collect(),
            workers: (masters..masters + workers).collect(),
        };
        let daemons: Vec<_> = (0..daemons).collect();
        let binding = choose(order, &cast, &daemons);
        let cpus = |numbers: &[u32], kind: fn(u32) -> Source| {
            numbers.iter().map(|&number| binding.cpu(kind(number)).unwrap()).collect()
        };
        [
            cpus(&cast.workers, Source::Module),
            cpus(&daemons, Source::Daemon),
            cpus(&cast.masters, Source::Module),
        ]
    }

    #[test]
    fn distinct_cores_come_first_however_threads_are_numbered() {
        assert_eq!(spread((0..6).map(|cpu| (cpu, cpu / 2))), [0, 2, 4, 5, 3, 1]);
        assert_eq!(spread((0..6).map(|cpu| (cpu, cpu % 3))), [0, 1, 2, 5, 4, 3]);
        assert_eq!(spread([(1, 'a'), (2, 'b'), (3, 'b'), (9, 'c')]), [1, 2, 9, 3]);
    }

    #[test]
    fn daemons_have_their_own_cores_or_else_the_masters() {
        let order = [10, 11, 12, 13];
        assert_eq!(chosen(&order, [2, 1, 1]), [vec![10, 11], vec![12], vec![13]]);
        assert_eq!(chosen(&order, [2, 2, 1]), [vec![10, 11], vec![12, 13], vec![13]]);
        assert_eq!(chosen(&order, [3, 1, 1]), [vec![10, 11, 12], vec![13], vec![13]]);
        assert_eq!(chosen(&order, [5, 1, 1]), [vec![10, 11, 12, 13, 10], vec![13], vec![13]]);
        assert_eq!(chosen(&order, [0, 1, 4]), [vec![], vec![10], vec![11, 12, 13, 11]]);
        assert_eq!(chosen(&[7], [2, 2, 1]), [vec![7, 7], vec![7, 7], vec![7]]);
    }

    #[test]
    fn workers_are_spread_evenly_and_share_with_others_only_when_they_fill_the_host() {
        for cpus in 1..=8 {
            let order: Vec<_> = (0..cpus).collect();
            for count in 0..=20 {
                let [workers, daemons, masters] = chosen(&order, [count, 2, 2]);
                let load = |cpu| workers.iter().filter(|&&it| it == cpu).count();
                let least = workers.len() / cpus;
                assert!((0..cpus).all(|cpu| (least..=least + 1).contains(&load(cpu))));
                assert!(daemons.into_iter().chain(masters).all(|cpu| load(cpu) == least));
            }
        }
    }
}
