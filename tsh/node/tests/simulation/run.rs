//! One simulated run: modules on random routes, deaths, and the checks each time it comes to rest.

use std::rc::Rc;

use sng_wire::control::Wait;

use crate::connection::Route;
use crate::history::Call;
use crate::module::{Module, Stage};
use crate::network::{HOME, HOSTS, Network};

pub struct Run {
    pub network: Network,
    pub stage: Rc<Stage>,
    routes: Vec<Route>,
    /// The most that the home may hold.
    most_memory: usize,
    /// These die at random moments.
    pub mortals: Vec<usize>,
}

impl Run {
    /// `slack` is for bodies that were let in because they were about to replace or be taken.
    pub fn new(seed: u64, processors: usize, memory_limit: usize, slack: usize) -> Self {
        let network = Network::new(seed, processors, memory_limit);
        let (stage, routes, mortals) = Default::default();
        Self { network, stage, routes, most_memory: memory_limit + slack, mortals }
    }

    pub fn below(&self, bound: usize) -> usize {
        self.network.shared.below(bound)
    }

    /// Returns the module's number.
    pub fn spawn(&mut self, program: impl AsyncFnOnce(Module) + 'static) -> usize {
        let host = self.below(HOSTS);
        let route = match self.below(8) {
            0 => Route::Socket,
            choice => Route::Ring { host, is_lazy: choice > 1 },
        };
        self.spawn_on(route, (host != HOME).then_some(host), program)
    }

    /// `cache` is the host whose cache the module reads through.
    pub fn spawn_on(
        &mut self,
        route: Route,
        cache: Option<usize>,
        program: impl AsyncFnOnce(Module) + 'static,
    ) -> usize {
        let (shared, stage) = (self.network.shared.clone(), self.stage.clone());
        let number = self.routes.len();
        let module = Module::join(shared, stage, number.try_into().unwrap(), route, cache);
        self.network.spawn(async { program(module.await).await });
        self.routes.push(route);
        number
    }

    /// Runs until every module has ended or is blocked in a call, and returns the blocked ones.
    pub fn play(&mut self) -> Vec<u32> {
        loop {
            self.come_to_rest();
            let waiting = self.waiting(|_| true);
            let busy = self.stage.busy.take();
            let is_alive = |&module: &u32| self.network.programs[module as usize].is_some();
            let all = 0..self.routes.len().try_into().unwrap();
            let blocked: Vec<_> = all.filter(is_alive).filter(|it| !busy.contains(it)).collect();
            for module in &blocked {
                assert!(waiting.contains(module), "hung: module {module}, {:?}", self.routes);
            }
            self.stage.history.borrow().check_waiters(&blocked, &self.held());
            if busy.is_empty() {
                return blocked;
            }
        }
    }

    /// Kills the modules that are left, empties the spaces, and checks all that happened.
    pub fn finish(&mut self) {
        let held = self.held();
        self.mortals.clear();
        for module in 0..self.routes.len() {
            if self.network.programs[module].take().is_some() {
                let mut history = self.stage.history.borrow_mut();
                last_call(&mut history.calls, module)
                    .filter(|call| call.is_get() && held.contains(&call.module))
                    .into_iter()
                    .for_each(|call| call.is_abandoned = true);
            }
        }
        self.play();
        // Making room may let in more puts of the dead.
        while self.network.hosts[HOME].node.status().objects.iter().any(|it| it.items > 0) {
            self.spawn(async |mut module| {
                let mut taken = 0;
                for object in 0..2 {
                    while module.try_get(object, "*").await.is_some() {
                        taken += 1;
                    }
                }
                assert!(taken > 0, "hidden: what is left");
            });
            assert_eq!(self.play(), [0; 0]);
        }
        self.stage.history.borrow().check();
        assert_eq!(self.network.hosts[HOME].node.memory(), 0, "memory is left in use");
        assert_eq!(self.waiting(|_| true), [0; 0]);
        for host in &mut self.network.hosts {
            let reports = host.node.take_reports();
            assert!(reports.is_empty(), "{reports:?}");
        }
    }

    fn come_to_rest(&mut self) {
        self.network.run(|network| {
            assert!(network.hosts[HOME].node.memory() <= self.most_memory, "over the limit");
            if network.shared.below(400) > 0 {
                return;
            }
            let Some(module) = self.mortals.pop() else { return };
            let mut history = self.stage.history.borrow_mut();
            match last_call(&mut history.calls, module).filter(|it| it.is_get() && it.is_open()) {
                // What the kernel has accepted for a socket is lost with it.
                Some(_) if self.routes[module] == Route::Socket => return,
                Some(call) => call.is_abandoned = true,
                None => {}
            }
            network.programs[module] = None;
        });
    }

    /// The modules whose puts wait for room.
    fn held(&self) -> Vec<u32> {
        self.waiting(|wait| *wait == Wait::Memory)
    }

    fn waiting(&self, is_wanted: impl Fn(&Wait) -> bool) -> Vec<u32> {
        let objects = self.network.hosts[HOME].node.status().objects;
        let calls = objects.into_iter().flat_map(|object| object.waiting);
        calls.filter(|call| is_wanted(&call.wait)).map(|call| call.module).collect()
    }
}

fn last_call(calls: &mut [Call], module: usize) -> Option<&mut Call> {
    calls.iter_mut().rfind(|call| call.module as usize == module)
}
