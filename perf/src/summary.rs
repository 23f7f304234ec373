//! A profile, boiled down to the figures that explain its run.
//!
//! Times are seconds, except in histograms, which hold nanoseconds.

use serde::Serialize;
use sng_record::{Histogram, Module, Profile, Role, Span, Thread};

use crate::speeds;
use crate::units::seconds;
use crate::worker::{Split, Worker};

/// The most entries of [`Summary::positions`].
const POSITIONS: usize = 2048;

/// The figures of one run.
#[derive(Clone, Debug)]
pub struct Summary {
    /// From the start until no process was left.
    pub wall: f64,
    /// The time before the first task began: the launch, and the master's preparations.
    pub head: f64,
    /// The time after the last task ended.
    pub tail: f64,
    /// Whether copies of a slave had tasks, or several other modules shared a space of them.
    pub is_farm: bool,
    /// Each thread that had tasks and, in a farm, each copy of a slave that got none.
    pub workers: Vec<Worker>,
    /// The threads of all other modules.
    pub others: Vec<Worker>,
    /// Under the profile's indexes.
    pub hosts: Vec<HostSummary>,
    /// How many tasks there were.
    pub tasks: u64,
    /// From a task's delivery to the request for the next.
    pub task_times: Histogram,
    /// The tasks in the order in which they began: one by one or, if they are many, in groups.
    pub positions: Vec<Position>,
    /// How many calls all modules made.
    pub calls: u64,
    /// From call to return.
    pub call_times: Histogram,
    /// The same, less any wait for a tuple, a message or room.
    pub transfer_times: Histogram,
    /// The payloads of all calls. A tuple counts when it is put, and again when it is taken.
    pub bytes: u64,
}

/// One host's workers.
#[derive(Clone, Debug, Serialize)]
pub struct HostSummary {
    /// Its name.
    pub name: String,
    /// How many it had.
    pub workers: usize,
    /// How many tasks they did.
    pub tasks: u64,
    /// Their mean speed, if any of them had tasks.
    pub speed: Option<f64>,
}

/// Tasks that began one after another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Position {
    /// How many.
    pub tasks: u64,
    /// The time that they computed for, together, on the workers that did them.
    #[serde(rename = "computing_s")]
    pub computing: f64,
    /// The same, had a worker of speed 1 done them.
    #[serde(rename = "work_s")]
    pub work: f64,
}

impl Summary {
    /// Analyses a profile.
    pub fn new(profile: &Profile) -> Self {
        let threads = || profile.modules.iter().flat_map(|module| &module.threads);
        // Another host's clock may run a little fast.
        let last = threads().flat_map(|it| &it.timeline).map(Span::end_ns).max();
        let wall = seconds(profile.run.wall_ns.max(last.unwrap_or(0)));
        let is_farm = is_farm(profile);
        let (mut workers, others) = rows(profile, is_farm, wall);
        speeds::estimate(&mut workers);

        let busy = || workers.iter().filter(|worker| worker.tasks > 0);
        let least = |part: fn(&Split) -> f64| busy().map(|it| part(&it.split)).reduce(f64::min);
        let [mut task_times, mut call_times, mut transfer_times] =
            [(); 3].map(|()| Histogram::default());
        threads().flat_map(|it| &it.tasks).for_each(|it| it.times.add_to(&mut task_times));
        for calls in &profile.calls {
            calls.latency.add_to(&mut call_times);
            calls.transfer.add_to(&mut transfer_times);
        }
        Self {
            wall,
            head: least(|split| split.startup).unwrap_or(wall),
            tail: least(|split| split.idle).unwrap_or(0.0),
            is_farm,
            hosts: hosts(profile, &workers),
            tasks: workers.iter().map(|worker| worker.tasks).sum(),
            task_times,
            positions: positions(&workers),
            calls: profile.calls.iter().map(|calls| calls.count).sum(),
            call_times,
            transfer_times,
            bytes: profile.calls.iter().map(|calls| calls.bytes).sum(),
            workers,
            others,
        }
    }

    /// The time in which no task had begun or all had ended, which more workers cannot shorten.
    pub fn serial(&self) -> f64 {
        self.head + self.tail
    }

    /// From the first task's start to the last one's end.
    pub(crate) fn looping(&self) -> f64 {
        (self.wall - self.serial()).max(0.0)
    }

    /// All workers' time together.
    pub fn total(&self) -> Split {
        let sum = |part: fn(&Split) -> f64| self.workers.iter().map(|it| part(&it.split)).sum();
        Split {
            computing: sum(|it| it.computing),
            transfer: sum(|it| it.transfer),
            waiting: sum(|it| it.waiting),
            startup: sum(|it| it.startup),
            idle: sum(|it| it.idle),
        }
    }

    /// The share of the workers' time that went on computing.
    pub fn efficiency(&self) -> f64 {
        let available = self.wall * self.workers.len() as f64;
        if available > 0.0 { self.total().computing / available } else { 0.0 }
    }
}

fn task_source(module: &Module) -> Option<usize> {
    module.threads.iter().find_map(|thread| thread.tasks.as_ref()).map(|tasks| tasks.object)
}

fn is_farm(profile: &Profile) -> bool {
    let mut is_source = vec![false; profile.objects.len()];
    profile.modules.iter().any(|module| {
        task_source(module).is_some_and(|object| {
            module.role == Role::Slave || std::mem::replace(&mut is_source[object], true)
        })
    })
}

/// The workers, and the other threads.
fn rows(profile: &Profile, is_farm: bool, wall: f64) -> (Vec<Worker>, Vec<Worker>) {
    let (mut workers, mut others) = (Vec::new(), Vec::new());
    for module in &profile.modules {
        let row = |name, thread: &Thread| Worker {
            name,
            host: module.host,
            tasks: thread.tasks.as_ref().map_or(0, |tasks| tasks.count),
            split: Split::new(&thread.timeline, wall),
            speed: 1.0,
            speed_error: f64::INFINITY,
            timeline: thread.timeline.clone(),
            recoveries: module.recoveries.iter().map(|it| seconds(it.at_ns)).collect(),
        };
        let was_recorded = !module.threads.is_empty();
        if is_farm && was_recorded && module.role == Role::Slave && task_source(module).is_none() {
            workers.push(row(module.name.clone(), &Thread::default()));
            continue;
        }
        for (number, thread) in (1..).zip(&module.threads) {
            let name = match module.threads.len() {
                1 => module.name.clone(),
                _ => format!("{}/{number}", module.name),
            };
            if thread.tasks.is_some() { &mut workers } else { &mut others }.push(row(name, thread));
        }
    }
    (workers, others)
}

fn hosts(profile: &Profile, workers: &[Worker]) -> Vec<HostSummary> {
    let mut by_host = vec![Vec::new(); profile.hosts.len()];
    workers.iter().for_each(|worker| by_host[worker.host].push(worker));
    let summarise = |(host, workers): (&sng_record::Host, Vec<&Worker>)| {
        let speeds: Vec<_> = workers.iter().filter(|it| it.tasks > 0).map(|it| it.speed).collect();
        HostSummary {
            name: host.name.clone(),
            workers: workers.len(),
            tasks: workers.iter().map(|worker| worker.tasks).sum(),
            speed: (!speeds.is_empty()).then(|| speeds.iter().sum::<f64>() / speeds.len() as f64),
        }
    };
    profile.hosts.iter().zip(by_host).map(summarise).collect()
}

fn positions(workers: &[Worker]) -> Vec<Position> {
    let spans = speeds::in_order(workers);
    let group = |spans: &[(usize, &Span)]| {
        let mut sum = Position::default();
        for (worker, span) in spans {
            sum.tasks += span.tasks;
            sum.computing += seconds(span.computing_ns);
            sum.work += seconds(span.computing_ns) * workers[*worker].speed;
        }
        sum
    };
    spans.chunks(spans.len().div_ceil(POSITIONS).max(1)).map(group).collect()
}
