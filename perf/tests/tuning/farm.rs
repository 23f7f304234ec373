//! A simulated farm, task by task, that leaves profiles. It shares no code with the model.

use sng_record::{Host, Module, Object, ObjectKind, Profile, Role, Run, Span, Tasks, Thread};

const LAUNCH: f64 = 0.03;
const CALLS: f64 = 50e-6;

#[derive(Clone)]
pub struct Farm {
    /// The seconds of each item.
    pub costs: Vec<f64>,
    pub per_task: f64,
    /// What the master spends on each result.
    pub per_result: f64,
    pub speeds: Vec<f64>,
    /// Each run is faster or slower by up to this share.
    pub noise: f64,
}

impl Farm {
    /// 2,000 items that take 8 s together, for 8 workers.
    pub fn new(shape: &str, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let weight = |item: i32| match shape {
            "skewed" => f64::from(item).powi(2),
            "heavy" => (1.0 - random.f64()).powf(-1.0 / 1.2).min(200.0),
            _ => 1.0,
        };
        let weights: Vec<_> = (1..=2000).map(weight).collect();
        let sum: f64 = weights.iter().sum();
        let mut speeds = vec![1.0; 8];
        if shape == "slow" {
            speeds[random.usize(..8)] = 0.25;
        }
        let costs = weights.iter().map(|weight| 8.0 * weight / sum).collect();
        Self { costs, per_task: 0.004, per_result: 0.0, speeds, noise: 0.0 }
    }

    /// With this many items in a task. Its time is the first.
    pub fn run(&self, chunk: u64, random: &mut fastrand::Rng) -> (f64, Profile) {
        let scale = 1.0 + self.noise * (2.0 * random.f64() - 1.0);
        #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss)]
        let ns = |seconds: f64| (seconds * scale * 1e9) as u64;
        let span = |start, computing, transfer, tasks| Span {
            start_ns: ns(start),
            computing_ns: ns(computing),
            transfer_ns: ns(transfer),
            tasks,
            task_ns: tasks * ns(computing + transfer),
            ..Span::default()
        };
        let mut free: Vec<_> = (0..self.speeds.len()).map(|at| LAUNCH + at as f64 * 2e-4).collect();
        let mut timelines = vec![Vec::new(); free.len()];
        let mut results = Vec::new();
        for items in self.costs.chunks(usize::try_from(chunk).unwrap()) {
            let worker = (0..free.len()).min_by(|&a, &b| free[a].total_cmp(&free[b])).unwrap();
            let computing = (items.iter().sum::<f64>() + self.per_task) / self.speeds[worker];
            timelines[worker].push(span(free[worker], computing, CALLS, 1));
            free[worker] += computing + CALLS;
            results.push(free[worker]);
        }
        results.sort_by(f64::total_cmp);
        let (mut end, mut master) = (0.0, Vec::new());
        for result in results {
            master.push(span(result.max(end), self.per_result, 0.0, 0));
            end = result.max(end) + self.per_result;
        }
        let worker = |timeline: Vec<Span>| {
            let count = timeline.len() as u64;
            let tasks = (count > 0).then(|| Tasks { count, ..Tasks::default() });
            Module {
                role: Role::Slave,
                threads: vec![Thread { tasks, timeline }],
                recoveries: Vec::new(),
                ..Module::default()
            }
        };
        let threads = vec![Thread { tasks: None, timeline: master }];
        let master = Module { factor: chunk.try_into().unwrap(), threads, ..Module::default() };
        let profile = Profile {
            run: Run { wall_ns: ns(end + 0.01), ..Run::default() },
            hosts: vec![Host::default()],
            objects: vec![Object { name: "tasks".into(), kind: ObjectKind::Space, host: 0 }],
            modules: [master].into_iter().chain(timelines.into_iter().map(worker)).collect(),
            calls: Vec::new(),
        };
        ((end + 0.01) * scale, profile)
    }

    /// Without noise.
    pub fn exact(&self, chunk: u64) -> (f64, Profile) {
        Self { noise: 0.0, ..self.clone() }.run(chunk, &mut fastrand::Rng::with_seed(0))
    }
}
