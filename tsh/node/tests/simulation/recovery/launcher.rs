//! Kills workers and cuts hosts off, and replaces them by orders that each home gets in its own time.

use std::cell::Cell;
use std::rc::Rc;

use sng_wire::control;
use sng_wire::journal::{Order, Report, Standing};

use super::fault::Fault;
use super::program::Program;
use super::thread::{Start, Thread};
use crate::cluster::{HOMES, HOSTS};
use crate::network::Network;

/// The host that has no objects, and so may be lost.
const MORTAL: usize = 2;

#[derive(Debug, Default)]
pub struct Tally {
    pub deaths: usize,
    pub lost_hosts: usize,
    pub calls_to_replay: u64,
}

struct Worker {
    start: Start,
    /// Its threads, among the network's programs.
    threads: Vec<usize>,
    /// The order under way, the homes that have yet to get it, and what the others have said.
    case: Option<(Order, Vec<usize>, Standing)>,
    is_retired: bool,
}

pub struct Launcher {
    program: Rc<Program>,
    workers: Vec<Worker>,
    answer: Rc<Cell<Option<Result<(), String>>>>,
    problem: Option<String>,
    mishaps: usize,
    /// A mishap comes in one step of so many, and an order moves in one of so many.
    odds: (usize, usize),
    is_host_lost: bool,
}

impl Launcher {
    pub fn new(program: Rc<Program>, fault: Option<Fault>, network: &mut Network) -> Self {
        let shared = network.shared.clone();
        shared.may_drop_clients.set(true);
        let start = |module: usize, attempt, host| Start {
            module: module.try_into().unwrap(),
            attempt,
            host,
            padding: program.padding,
            fault,
        };
        let worker = |module| {
            let start = start(module, Some(0), shared.below(HOSTS + 1).min(MORTAL));
            Worker { start, threads: Vec::new(), case: None, is_retired: false }
        };
        let mut this = Self {
            program: program.clone(),
            workers: (1..=program.workers).map(worker).collect(),
            answer: Rc::default(),
            problem: None,
            mishaps: shared.below(10),
            odds: (20 << shared.below(6), 1 << shared.below(8)),
            is_host_lost: false,
        };
        let mut master = Thread::new(shared.clone(), start(0, None, 0));
        let answer = this.answer.clone();
        network.spawn(async move { answer.set(Some(program.master(&mut master).await)) });
        (0..this.workers.len()).for_each(|worker| this.start(worker, network));
        this
    }

    fn start(&mut self, worker: usize, network: &mut Network) {
        let Worker { start, threads, .. } = &mut self.workers[worker];
        if self.is_host_lost && start.host == MORTAL {
            start.host = network.shared.below(MORTAL);
        }
        *threads = (network.programs.len()..).take(self.program.threads).collect();
        for _ in 0..self.program.threads {
            let mut thread = Thread::new(network.shared.clone(), start.clone());
            let program = self.program.clone();
            network.spawn(async move { program.work(&mut thread).await });
        }
    }

    pub fn run(&mut self, network: &mut Network, tally: &mut Tally) -> Result<(), String> {
        loop {
            network.run(|network| {
                if self.mishaps > 0 && network.shared.below(self.odds.0) == 0 {
                    self.mishaps -= 1;
                    self.strike(network, tally);
                }
                if network.shared.below(self.odds.1) == 0 {
                    self.pass_order(network, tally);
                }
            });
            let is_cut = network.shared.cut_off.get().is_some();
            if is_cut && !self.is_host_lost && network.shared.below(2) == 0 {
                self.lose_host(tally);
            } else if !self.pass_order(network, tally)
                && !network.shared.heal()
                && !self.retire(network)
            {
                break;
            }
        }
        self.problem.take().map_or(Ok(()), Err)?;
        self.answer.take().ok_or("the master hangs")??;
        for home in &mut network.hosts[..HOMES.len()] {
            let left: u64 = home.status().iter().map(|object| object.items).sum();
            let bytes = home.node.measure_store() + home.node.own_memory() as u64;
            if left > 0 || bytes > 0 {
                return Err(format!("{left} tuples and {bytes} bytes are left"));
            }
        }
        self.workers.iter().all(|it| it.is_retired).then_some(()).ok_or("a worker hangs".into())
    }

    fn strike(&mut self, network: &mut Network, tally: &mut Tally) {
        let shared = &network.shared;
        match (shared.below(3), shared.cut_off.get()) {
            // One home may be out of reach for long before the other is.
            (0, None) => shared.cut_off.set(Some((MORTAL, 1 + shared.below(3)))),
            (0 | 1, Some(_)) if !self.is_host_lost => self.lose_host(tally),
            (0 | 1, Some(_)) => _ = shared.heal(),
            _ => {
                let worker = &mut self.workers[shared.below(self.program.workers)];
                if worker.fence() {
                    worker.threads.iter().for_each(|&thread| network.programs[thread] = None);
                    tally.deaths += 1;
                }
            }
        }
    }

    /// Its processes live on, and are heard again once the network heals.
    fn lose_host(&mut self, tally: &mut Tally) {
        self.is_host_lost = true;
        tally.lost_hosts += 1;
        self.workers.iter_mut().filter(|it| it.start.host == MORTAL).for_each(|it| _ = it.fence());
    }

    /// At rest, all that workers have sent has arrived.
    fn retire(&mut self, network: &Network) -> bool {
        let has_ended = |worker: &&mut Worker| {
            !worker.is_retired && worker.threads.iter().all(|&it| network.programs[it].is_none())
        };
        let worker = self.workers.iter_mut().find(has_ended);
        worker.map(|it| (it.is_retired = true, it.order(Order::Retire(it.start.module)))).is_some()
    }

    /// False if no order is under way.
    fn pass_order(&mut self, network: &mut Network, tally: &mut Tally) -> bool {
        let (count, first) = (self.workers.len(), network.shared.below(self.workers.len()));
        let mut all = (first..first + count).map(|index| index % count);
        let Some(index) = all.find(|&index| self.workers[index].case.is_some()) else {
            return false;
        };
        let worker = &mut self.workers[index];
        let (order, mut homes, mut standing) = worker.case.take().unwrap();
        let home = &mut network.hosts[homes.swap_remove(network.shared.below(homes.len()))];
        match (worker.start.fault, &order) {
            (Some(Fault::NoFence), Order::Fence(_)) => home.journal(&Order::Inspect),
            (Some(Fault::NoReplay), &Order::Rewind { module, .. }) => {
                [&Order::Retire(module), &order].into_iter().for_each(|it| home.journal(it));
            }
            _ => home.journal(&order),
        }
        for report in home.node.take_reports() {
            match report {
                control::Report::Journal(Report::Standing(_, its)) => standing.merge(its),
                control::Report::Journal(Report::Inspected(all)) => {
                    let its = all.into_iter().filter(|it| it.0 == worker.start.module);
                    its.for_each(|it| standing.merge(it.1));
                }
                other => self.problem = Some(format!("{other:?}")),
            }
        }
        self.problem = self.problem.take().or(standing.spoiled.clone());
        let unreplayed: u64 = standing.threads.values().map(|it| it.unreplayed).sum();
        match order {
            _ if !homes.is_empty() => worker.case = Some((order, homes, standing)),
            Order::Fence(module) => {
                let attempt = worker.start.attempt.unwrap() + 1;
                let mut cuts = standing.cuts();
                cuts.retain(|_| worker.start.fault != Some(Fault::NoCuts));
                worker.start.attempt = Some(attempt);
                worker.order(Order::Rewind { module, attempt, cuts });
            }
            Order::Rewind { .. } => {
                tally.calls_to_replay += unreplayed;
                self.start(index, network);
            }
            _ if unreplayed > 0 => self.problem = Some("a replay is unfinished".into()),
            _ => {}
        }
        true
    }
}

impl Worker {
    fn order(&mut self, order: Order) {
        self.case = Some((order, HOMES.into(), Standing::default()));
    }

    /// False if it has no process to lose.
    fn fence(&mut self) -> bool {
        let is_alive = self.case.is_none() && !self.is_retired;
        if is_alive {
            self.order(Order::Fence(self.start.module));
        }
        is_alive
    }
}
