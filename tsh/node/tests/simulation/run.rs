//! One simulated run: modules on random routes, deaths, and the checks each time it comes to rest.

use std::rc::Rc;

use sng_wire::control::{Wait, Waiting};
use sng_wire::frame::{Op, flag};

use crate::module::{Module, Route, Stage};
use crate::network::Network;
use crate::shared::{HOME, HOSTS};

pub struct Run {
    pub network: Network,
    pub stage: Rc<Stage>,
    routes: Vec<Route>,
    /// The most that the home may hold.
    most_memory: u64,
    /// These die at random moments.
    pub mortals: Vec<usize>,
    /// How often a call was found waiting for room, in memory or in a pipe.
    pub waits_for_room: usize,
}

impl Run {
    /// `slack` is for values that were let in because they were about to replace or be taken.
    pub fn new(seed: u64, memory_limit: usize, slack: usize) -> Self {
        let (network, most_memory) =
            (Network::new(seed, memory_limit), (memory_limit + slack) as u64);
        let (stage, routes, mortals) = Default::default();
        Self { network, stage, routes, most_memory, mortals, waits_for_room: 0 }
    }

    pub fn below(&self, bound: usize) -> usize {
        self.network.shared.below(bound)
    }

    /// Returns the module's number.
    pub fn spawn(&mut self, program: impl AsyncFnOnce(Module) + 'static) -> usize {
        let route = match self.below(8) {
            0..4 => Route::Store,
            4 | 5 => Route::Socket(self.below(HOSTS)),
            choice => Route::Cached { host: 1 + self.below(HOSTS - 1), borrows: choice == 6 },
        };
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
        loop {
            self.network.run(|network| {
                let used = network.hosts[HOME].node.store_memory();
                assert!(used <= self.most_memory, "{used} bytes are over the limit");
                // Deaths in the middle of a call on the store are the rarest, so they are favoured.
                if network.shared.below(if network.shared.threads.has_awake() { 40 } else { 800 })
                    == 0
                    && let Some(module) = self.mortals.pop()
                {
                    network.programs[module] = None;
                }
                watch(network);
            });
            let (waiting, busy) = (self.waiting(), self.stage.busy.take());
            let is_alive = |&module: &u32| self.network.programs[module as usize].is_some();
            let all = 0..self.routes.len().try_into().unwrap();
            let blocked: Vec<_> = all.filter(is_alive).filter(|it| !busy.contains(it)).collect();
            for module in &blocked {
                let waits = waiting.iter().any(|it| it.module == *module);
                assert!(waits, "hung: module {module}, {:?}", self.routes);
            }
            let held = waiting.iter().filter(|it| matches!(it.wait, Wait::Memory | Wait::Room));
            self.waits_for_room += held.count();
            self.stage.history.borrow().check_waiters(&blocked);
            if busy.is_empty() {
                return blocked;
            }
        }
    }

    /// At rest. A status has every waiting put tried again, which must change nothing.
    fn waiting(&mut self) -> Vec<Waiting> {
        let home = &mut self.network.hosts[HOME];
        let mut look = || Vec::from_iter(home.status().into_iter().flat_map(|it| it.waiting));
        let (before, after) = (look(), look());
        assert_eq!(before, after, "a lost wake-up, {:?}", self.routes);
        assert!(!home.has_output(), "a lost wake-up, {:?}", self.routes);
        after
    }

    /// Kills the modules that are left, empties the spaces, and checks all that happened.
    pub fn finish(&mut self) {
        self.mortals.clear();
        self.network.programs.fill_with(|| None);
        self.play();
        // Making room may let in more puts of the dead.
        while self.network.hosts[HOME].status().iter().any(|it| it.items > 0) {
            self.spawn(async |mut module| {
                let mut taken = 0;
                for object in 0..2 {
                    while module.fetch(Op::Get, flag::NO_WAIT, object, "*").await.is_some() {
                        taken += 1;
                    }
                }
                assert!(taken > 0, "hidden: what is left");
            });
            assert_eq!(self.play(), [0; 0]);
        }
        self.stage.history.borrow().check();
        assert_eq!(self.network.hosts[HOME].node.measure_store(), 0, "memory is left in use");
        assert_eq!(self.waiting(), []);
        for host in &mut self.network.hosts {
            let reports = host.node.take_reports();
            assert!(reports.is_empty(), "{reports:?}");
        }
    }
}
