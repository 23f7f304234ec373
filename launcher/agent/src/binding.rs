//! Which processors each of the host's processes is pinned to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::hash::Hash;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;

use crate::share::Portion;

/// What a process is to its host.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Worker,
    Daemon,
    Master,
}

/// The processors in the order that they are dealt. Empty unless the run binds its processes.
#[derive(Default)]
pub(crate) struct Binding {
    order: Vec<usize>,
    workers: usize,
    cores_each: usize,
    daemons: usize,
}

impl Binding {
    /// Chooses among the processors that this agent may use.
    pub(crate) fn new(workers: usize, cores_each: usize, daemons: usize) -> Result<Self, String> {
        let allowed = sched_getaffinity(Pid::from_raw(0))
            .map_err(|error| format!("--bind cannot learn which cores are allowed: {error}"))?;
        let cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
        let cores: HashMap<_, _> = cpus.clone().map(|cpu| (cpu, core_of(cpu))).collect();
        let order = spread(cpus.map(|cpu| (cpu, cores[&cpu])));
        Ok(choose(order, |cpu| cores[&cpu], workers, cores_each, daemons))
    }

    /// Those of the process with this rank among its like. Workers take the processors in order,
    /// round and round. Daemons, then masters, take one each of the rest.
    pub(crate) fn cpus(&self, part: Part, rank: usize) -> &[usize] {
        // With none to spare they share the last, which has the fewest workers.
        let after = |taken: usize| &self.order[taken.min(self.order.len().saturating_sub(1))..];
        let of_workers = self.workers.saturating_mul(self.cores_each);
        let (cpus, each) = match part {
            Part::Worker => (after(0), self.cores_each),
            Part::Daemon => (after(of_workers), 1),
            Part::Master => (after(of_workers.saturating_add(self.daemons)), 1),
        };
        &cpus[Portion::Exactly(each).part(cpus.len(), self.workers, rank)]
    }
}

/// The first of the hardware threads that share a physical core with this one.
fn core_of(cpu: usize) -> usize {
    let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    let siblings = fs::read_to_string(path).unwrap_or_default();
    siblings.split([',', '-', '\n']).next().and_then(|it| it.parse().ok()).unwrap_or(cpu)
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

/// Of the processors that workers take, puts a core's threads side by side, to go to one worker.
fn choose(
    mut order: Vec<usize>,
    core_of: impl Fn(usize) -> usize,
    workers: usize,
    cores_each: usize,
    daemons: usize,
) -> Binding {
    if cores_each > 1 {
        let taken = workers.saturating_mul(cores_each).min(order.len());
        order[..taken].sort_by_key(|&cpu| core_of(cpu));
    }
    Binding { order, workers, cores_each, daemons }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The processors of the workers, the daemons and the masters.
    fn chosen(order: &[usize], [workers, daemons, masters]: [usize; 3]) -> [Vec<usize>; 3] {
        let binding = choose(order.into(), |cpu| cpu, workers, 1, daemons);
        [(Part::Worker, workers), (Part::Daemon, daemons), (Part::Master, masters)].map(
            |(part, count)| (0..count).flat_map(|rank| binding.cpus(part, rank)).copied().collect(),
        )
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
    fn a_worker_with_several_processors_has_whole_cores_if_it_can() {
        let core_of = |cpu| cpu % 4;
        let order = spread((0..8).map(|cpu| (cpu, core_of(cpu))));
        let of_workers = |workers, each| {
            let binding = choose(order.clone(), core_of, workers, each, 1);
            Vec::from_iter((0..workers).map(|rank| binding.cpus(Part::Worker, rank).to_vec()))
        };
        assert_eq!(of_workers(2, 2), [[0, 1], [2, 3]]);
        assert_eq!(of_workers(2, 4), [[0, 4, 1, 5], [2, 6, 3, 7]]);
        assert_eq!(choose(order.clone(), core_of, 2, 2, 1).cpus(Part::Daemon, 0), [7]);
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
