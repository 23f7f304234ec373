//! Hosts, programs and their calls on stores, with a seeded choice of what moves next.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};
use std::time::Duration;

use crate::cluster::{Cluster, HOSTS};
use crate::host::{Host, Plan};
use crate::shared::Shared;

/// More than any program needs to come to rest.
const STEPS: usize = 5_000_000;

/// The time between two signs of life. A run at rest does not wait for one, since it wakes every node
/// and so would hide a lost wake-up.
const BEAT: Duration = Duration::from_secs(1);

/// It does wait for any deadline that is this near.
const MOMENT: Duration = Duration::from_millis(10);

pub type Program = Pin<Box<dyn Future<Output = ()>>>;

pub struct Network {
    pub shared: Rc<Shared>,
    /// `None` once it has ended. Dropping one kills it.
    pub programs: Vec<Option<Program>>,
    pub hosts: Vec<Host>,
    /// The most microseconds that a round takes.
    pace: usize,
    /// The steps that programs have made.
    progress: usize,
    /// Nothing moves any more.
    pub is_halted: bool,
}

impl Network {
    pub fn new(seed: u64, cluster: Cluster) -> Self {
        Self::of(seed, cluster, (0..HOSTS).map(|it| (cluster.setup(it), None))).unwrap()
    }

    /// The same with other hosts than the cluster's own, of which one may refuse to start.
    pub fn of(
        seed: u64,
        cluster: Cluster,
        plans: impl Iterator<Item = Plan>,
    ) -> Result<Self, String> {
        let random = fastrand::Rng::with_seed(seed).into();
        let shared = Rc::new(Shared { cluster, random, ..Shared::default() });
        let hosts = plans.map(|it| Host::new(shared.clone(), it)).collect::<Result<_, _>>()?;
        let (programs, progress, is_halted) = Default::default();
        Ok(Self { pace: 4 << shared.below(9), shared, programs, hosts, progress, is_halted })
    }

    pub fn spawn(&mut self, program: impl Future<Output = ()> + 'static) {
        self.programs.push(Some(Box::pin(program)));
    }

    /// Runs until nothing can move, and calls `watch` after each move.
    pub fn run(&mut self, mut watch: impl FnMut(&mut Self)) {
        // Each round favours some actors and starves others, which makes for long delays.
        let (mut steps, mut frozen) = (0, None);
        while steps < STEPS {
            // Now and then a whole daemon loses its processor for long.
            if self.shared.below(if frozen.is_some() { 150 } else { 50 }) == 0 {
                frozen = frozen.xor(Some(self.shared.below(self.hosts.len())));
            }
            let mut actors = self.actors(frozen);
            self.shared.random.borrow_mut().shuffle(&mut actors);
            let (mut has_moved, mut eager) = (false, Vec::new());
            for actor in actors {
                if self.step(actor) {
                    has_moved = true;
                    watch(self);
                }
                if self.shared.below(4) > 0 && matches!(actor, Actor::Program(_) | Actor::Turn(_))
                    || self.shared.below(2) > 0
                {
                    eager.push(actor);
                }
            }
            if has_moved {
                self.pass(Duration::from_micros(self.shared.below(self.pace) as u64));
            } else if self.is_halted || frozen.take().is_none() && !self.await_deadline() {
                return;
            }
            for _ in 0..eager.len() * self.shared.below(12) {
                if self.step(eager[self.shared.below(eager.len())]) {
                    steps += 1;
                    watch(self);
                }
            }
            steps += 1;
        }
        panic!("the run never comes to rest");
    }

    pub fn pass(&self, time: Duration) {
        self.shared.time.update(|it| it + time);
    }

    /// False if none is near.
    fn await_deadline(&self) -> bool {
        let alarm = self.hosts.iter().map(|it| it.alarm).min().unwrap();
        let wait = alarm.saturating_sub(self.shared.time.get());
        (wait <= MOMENT).then(|| self.pass(wait)).is_some()
    }

    /// Has the links tell what is in no hurry, and runs on. True if that has moved a program.
    pub fn beat(&mut self, watch: impl FnMut(&mut Self)) -> bool {
        let before = self.progress;
        self.pass(BEAT);
        self.run(watch);
        self.progress > before
    }

    fn actors(&self, frozen: Option<usize>) -> Vec<Actor> {
        let mut actors: Vec<_> = (0..self.programs.len()).map(Actor::Program).collect();
        for (number, host) in self.hosts.iter().enumerate().filter(|it| Some(it.0) != frozen) {
            actors.push(Actor::Turn(number));
            for at in 0..host.sockets.len() {
                actors.extend([Actor::Send(number, at), Actor::Receive(number, at)]);
            }
        }
        actors.extend((0..self.shared.threads.count()).map(Actor::Thread));
        actors.push(Actor::Accept);
        actors
    }

    fn step(&mut self, actor: Actor) -> bool {
        let shared = &self.shared;
        match actor {
            _ if self.is_halted => false,
            Actor::Program(number) => {
                let context = &mut Context::from_waker(Waker::noop());
                let ended =
                    self.programs[number].take_if(|it| it.as_mut().poll(context).is_ready());
                let has_moved = ended.is_some() | shared.has_moved.take();
                self.progress += usize::from(has_moved);
                has_moved
            }
            Actor::Thread(at) => shared.turn(at),
            Actor::Turn(host) => self.hosts[host].turn(),
            Actor::Send(host, at) => self.hosts[host].send(at),
            Actor::Receive(host, at) => self.hosts[host].receive(at),
            Actor::Accept => {
                let arrival = shared.arriving.borrow_mut().pop();
                arrival
                    .map(|(host, origin, socket)| self.hosts[host].accept(origin, socket))
                    .is_some()
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Actor {
    Program(usize),
    Thread(usize),
    Turn(usize),
    Send(usize, usize),
    Receive(usize, usize),
    Accept,
}
