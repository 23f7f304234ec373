//! One simulated run: modules on random routes, deaths, and the checks each time it comes to rest.

use std::rc::Rc;

use sng_wire::control::{Wait, Waiting};
use sng_wire::frame::{Op, flag};

use crate::cluster::{Cluster, HOME, HOMES, HOSTS, SPACES};
use crate::module::{Module, Route, Stage};
use crate::network::Network;
use crate::tally::Event;

pub struct Run {
    pub network: Network,
    pub stage: Rc<Stage>,
    routes: Vec<Route>,
    /// The most that a host may hold.
    most_memory: u64,
    /// These die at random moments.
    pub mortals: Vec<usize>,
}

impl Run {
    /// `slack` is for values that were let in because they were about to replace or be taken.
    pub fn new(seed: u64, cluster: Cluster, slack: usize) -> Self {
        let (network, most_memory) =
            (Network::new(seed, cluster), (cluster.memory_limit + slack) as u64);
        let (stage, routes, mortals) = Default::default();
        Self { network, stage, routes, most_memory, mortals }
    }

    pub fn below(&self, bound: usize) -> usize {
        self.network.shared.below(bound)
    }

    /// Returns the module's number.
    pub fn spawn(&mut self, program: impl AsyncFnOnce(Module) + 'static) -> usize {
        let choices = if self.network.shared.cluster.is_batch { 16 } else { 8 };
        let route = match self.below(choices) {
            0..4 => Route::Store(HOME),
            8.. => Route::Store(1 + self.below(HOSTS - 1)),
            4 | 5 => Route::Socket(self.below(HOSTS)),
            choice => Route::Cached { host: 1 + self.below(HOSTS - 1), borrows: choice == 6 },
        };
        self.spawn_on(route, program)
    }

    pub fn spawn_on(&mut self, route: Route, program: impl AsyncFnOnce(Module) + 'static) -> usize {
        let (shared, stage) = (self.network.shared.clone(), self.stage.clone());
        let number = self.routes.len();
        let module = Module::join(shared, stage, number.try_into().unwrap(), route);
        self.network.spawn(async { program(module.await).await });
        self.routes.push(route);
        number
    }

    /// Runs until every module has ended or is blocked in a call, and returns the blocked ones.
    pub fn play(&mut self) -> Vec<u32> {
        self.play_watching(|_| {})
    }

    pub fn play_watching(&mut self, mut watch: impl FnMut(&mut Network)) -> Vec<u32> {
        let (most_memory, mut mortals) = (self.most_memory, std::mem::take(&mut self.mortals));
        let mut watch = |network: &mut Network| {
            for used in network.hosts.iter().map(|it| it.node.store_memory()) {
                assert!(used <= most_memory, "{used} bytes are over the limit");
            }
            // Deaths in the middle of a call on the store are the rarest, so they are favoured.
            if network.shared.below(if network.shared.threads.has_awake() { 40 } else { 800 }) == 0
                && let Some(module) = mortals.pop()
            {
                network.programs[module] = None;
            }
            watch(network);
        };
        loop {
            self.network.run(&mut watch);
            self.stage.history.borrow_mut().land(|_| true);
            let (waiting, busy) = (self.waiting(), self.stage.busy.take());
            let is_alive = |&module: &u32| self.network.programs[module as usize].is_some();
            let all = 0..self.routes.len().try_into().unwrap();
            let blocked: Vec<_> = all.filter(is_alive).filter(|it| !busy.contains(it)).collect();
            for module in &blocked {
                let waits = waiting.iter().any(|it| it.module == *module);
                assert!(waits, "hung: module {module}, {:?}", self.routes);
            }
            let held = waiting.iter().filter(|it| matches!(it.wait, Wait::Memory | Wait::Room));
            self.stage.tally.add(Event::WaitForRoom, held.count());
            self.stage.history.borrow().check_waiters(&blocked);
            // A home keeps a tuple until it hears that the getter has it, which may take a beat.
            let is_full = waiting.iter().any(|it| it.wait == Wait::Memory);
            if busy.is_empty() && !(is_full && self.network.beat(&mut watch)) {
                self.mortals = mortals;
                return blocked;
            }
        }
    }

    /// At rest. A status has every waiting put tried again, which must change nothing.
    fn waiting(&mut self) -> Vec<Waiting> {
        let mut all = Vec::new();
        for home in &mut self.network.hosts[..HOMES.len()] {
            let mut look = || Vec::from_iter(home.status().into_iter().flat_map(|it| it.waiting));
            let (before, after) = (look(), look());
            assert_eq!(before, after, "a lost wake-up, {:?}", self.routes);
            // Nobody waits for credit, or for a deal, so those may follow from a status.
            let output = home.output(!self.network.shared.cluster.is_batch);
            assert_eq!(output, 0, "a lost wake-up, {:?}", self.routes);
            all.extend(after);
        }
        all
    }

    fn is_empty(&mut self) -> bool {
        self.network.beat(|_| {});
        self.network.hosts.iter_mut().flat_map(|it| it.status()).all(|it| it.items == 0)
    }

    /// Kills the modules that are left, empties the spaces, and checks all that happened.
    pub fn finish(&mut self) {
        self.mortals.clear();
        self.network.programs.fill_with(|| None);
        self.play();
        // Making room may let in more puts of the dead.
        while !self.is_empty() {
            self.spawn(async |mut module| {
                let mut taken = 0;
                for object in SPACES {
                    while module.fetch(Op::Get, flag::NO_WAIT, object, "*").await.is_some() {
                        taken += 1;
                    }
                }
                assert!(taken > 0, "hidden: what is left");
            });
            assert_eq!(self.play(), [0; 0]);
        }
        self.stage.tally.add(Event::PassedTuple, self.stage.history.borrow().check());
        self.stage.tally.merge(&self.network.shared.tap.borrow().tally);
        assert_eq!(self.network.hosts[HOME].node.measure_store(), 0, "memory is left in use");
        assert_eq!(self.waiting(), []);
        for host in &mut self.network.hosts {
            let is_all_cached = host.node.measure_store() == 0 || host.node.own_memory() > 0;
            assert!(is_all_cached, "memory is left in use");
            let reports = host.node.take_reports();
            assert!(reports.is_empty(), "{reports:?}");
        }
    }
}
