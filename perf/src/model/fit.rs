//! A model's costs, from recorded runs.

use sng_record::{Operation, Profile, Role, Span};

use super::{Curve, Link, Model};
use crate::statistics::median;
use crate::units::seconds;
use crate::{Summary, Worker, speeds};

/// The most stretches of a fitted [`Curve`].
const STRETCHES: usize = 4096;

/// A master that is busy for this share of the loop is what holds it up.
const SATURATED: f64 = 0.9;

/// Runs tell a cost for each task from one for each item if their task counts differ this much.
const DISTINCT_COUNTS: f64 = 1.5;

/// Why a run cannot be modelled. It displays as the rest of a sentence about that run.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    /// It did not complete.
    #[error("is of a run that did not complete ({0})")]
    Failed(String),
    /// A host's recording is missing.
    #[error("lacks part of a host's recording ({0})")]
    Incomplete(String),
    /// Its number of workers has changed.
    #[error("is of a run that workers joined, and the model knows only a fixed number")]
    Joined,
    /// It has no workers that take tasks.
    #[error("is not of a master with workers that take tasks, which is all that the model knows")]
    NoFarm,
}

/// What the model needs of one run.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The items in a task, if `factor` means that. It is the first master's, or 0 if it has none.
    pub chunk: u64,
    /// The workers.
    pub workers: usize,
    /// The tasks.
    pub tasks: u64,
    /// The measured time.
    pub wall: f64,
    /// The cores of the workers' hosts.
    pub cores: usize,
    serial: f64,
    stagger: f64,
    speeds: Vec<f64>,
    /// In order: how many tasks, and their work at speed 1.
    stretches: Vec<(u64, f64)>,
    computing: f64,
    transfer: f64,
    master_computing: f64,
    master_transfer: f64,
    calls: u64,
    bytes: f64,
    shared_bytes: f64,
    per_byte: f64,
}

impl Sample {
    /// Takes it from a profile and its summary.
    pub fn new(profile: &Profile, summary: &Summary) -> Result<Self, Unfit> {
        if let Some(failure) = &profile.run.failure {
            return Err(Unfit::Failed(failure.clone()));
        }
        if let Some(gap) = profile.hosts.iter().find_map(|host| host.gap.clone()) {
            return Err(Unfit::Incomplete(gap));
        }
        if profile.run.joiners > 0 {
            return Err(Unfit::Joined);
        }
        let workers = summary.workers.len();
        let speeds: Vec<_> = summary.workers.iter().map(sure_speed).collect();
        let stretches = stretches(&summary.workers, &speeds);
        if !summary.is_farm || stretches.is_empty() {
            return Err(Unfit::NoFarm);
        }
        let bytes = |operation| {
            let calls = profile.calls.iter().filter(|calls| calls.operation == operation);
            calls.fold(0.0, |sum, calls| sum + calls.bytes as f64)
        };
        let master = profile.modules.iter().find(|module| module.role == Role::Master);
        let (master_computing, master_transfer, serial) = master_time(summary);
        let busy = summary.workers.iter().filter(|worker| worker.tasks > 0);
        let late = median(busy.clone().map(|worker| worker.split.startup)) - summary.head;
        let hosts = profile.hosts.iter().zip(&summary.hosts).filter(|(_, host)| host.workers > 0);
        let total = summary.total();
        Ok(Self {
            chunk: master.map_or(0, |module| module.factor.try_into().unwrap_or(0)),
            workers,
            tasks: stretches.iter().map(|stretch| stretch.0).sum(),
            wall: summary.wall,
            cores: hosts.fold(0, |sum, (host, _)| host.cores.saturating_add(sum)),
            serial,
            stagger: (late * 2.0 / (busy.count().max(2) - 1) as f64).max(0.0),
            speeds,
            stretches,
            computing: total.computing,
            transfer: total.transfer,
            master_computing,
            master_transfer,
            calls: summary.calls,
            bytes: bytes(Operation::Get),
            shared_bytes: bytes(Operation::Read) / workers as f64,
            per_byte: per_byte(profile),
        })
    }
}

/// A speed that uneven tasks could have faked counts as 1.
fn sure_speed(worker: &Worker) -> f64 {
    let is_sure = worker.speed.ln().abs() > 3.0 * worker.speed_error;
    if is_sure { worker.speed.clamp(1e-6, 1e6) } else { 1.0 }
}

fn stretches(workers: &[Worker], speeds: &[f64]) -> Vec<(u64, f64)> {
    let work =
        |(worker, span): (usize, &Span)| (span.tasks, seconds(span.computing_ns) * speeds[worker]);
    let all: Vec<_> = speeds::in_order(workers).into_iter().map(work).collect();
    let sum = |group: &[(u64, f64)]| {
        group
            .iter()
            .fold((0, 0.0), |sum: (u64, f64), it| (sum.0.saturating_add(it.0), sum.1 + it.1))
    };
    all.chunks(all.len().div_ceil(STRETCHES).max(1)).map(sum).collect()
}

/// What the busiest other thread computes and transfers beside the workers, and the serial time.
fn master_time(summary: &Summary) -> (f64, f64, f64) {
    let busiest = |until: f64| {
        let within = |thread: &Worker| {
            thread.timeline.iter().fold((0.0, 0.0), |(computing, transfer), span| {
                let (start, end) = (seconds(span.start_ns), seconds(span.end_ns()));
                let inside = (end.min(until) - start.max(summary.head)).max(0.0);
                let part = |ns| inside * ns as f64 / span.length_ns().max(1) as f64;
                (computing + part(span.computing_ns), transfer + part(span.transfer_ns))
            })
        };
        let all = summary.others.iter().map(within);
        all.max_by(|a, b| (a.0 + a.1).total_cmp(&(b.0 + b.1))).unwrap_or((0.0, 0.0))
    };
    let last_task = summary.wall - summary.tail;
    let (computing, transfer) = busiest(last_task);
    if computing + transfer <= SATURATED * (last_task - summary.head) {
        return (computing, transfer, summary.serial());
    }
    // It has fallen behind, so what it does after the last task is more of the same.
    let (all_computing, all_transfer) = busiest(summary.wall);
    let catching_up = all_computing + all_transfer - computing - transfer;
    (all_computing, all_transfer, (summary.serial() - catching_up).max(0.0))
}

/// The slope of a call's usual transfer time against its size, if sizes differ enough to show it.
fn per_byte(profile: &Profile) -> f64 {
    let moving = profile.calls.iter().filter(|calls| {
        calls.timed > 0
            && calls.count > 0
            && matches!(calls.operation, Operation::Put | Operation::Get | Operation::Read)
    });
    let points = moving.map(|calls| {
        let usual = calls.transfer.to_histogram().percentile(50.0);
        (calls.bytes as f64 / calls.count as f64, seconds(usual), calls.count as f64)
    });
    let points: Vec<_> = points.collect();
    if points.iter().all(|point| point.0 < 4096.0) { 0.0 } else { slope(&points) }
}

/// The weighted least-squares slope of points (x, y, weight), on a line with no negative part.
fn slope(points: &[(f64, f64, f64)]) -> f64 {
    let sum =
        |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|p| term(p.0, p.1) * p.2).sum::<f64>();
    let weight = sum(&|_, _| 1.0);
    let (mean_x, mean_y) = (sum(&|x, _| x) / weight, sum(&|_, y| y) / weight);
    let free = sum(&|x, y| (x - mean_x) * (y - mean_y)) / sum(&|x, _| (x - mean_x).powi(2));
    // With one x there is no free slope, and `min` ignores the NaN.
    free.min(mean_y / mean_x).max(0.0)
}

/// A model, and how far its samples support it.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The costs.
    pub model: Model,
    /// The chunk size of the sample with the most tasks, from which the work's shape comes.
    pub chunk: u64,
    /// That sample's workers.
    pub workers: usize,
    /// The cores of their hosts.
    pub cores: usize,
    /// Whether the samples' task counts agree with their chunk sizes. If not, only that one sample
    /// was used, and each of its tasks is an item.
    pub knows_chunks: bool,
    /// Whether the samples could tell the programs' costs for each task from those for each item.
    pub knows_task_cost: bool,
    /// For each sample that was used, the predicted time over the measured, less 1.
    pub errors: Vec<f64>,
}

impl Fit {
    /// Fits runs of one application on one input. `None` if there are none.
    pub fn new(samples: &[&Sample], items: Option<u64>) -> Option<Self> {
        let finest = *samples.iter().max_by_key(|sample| sample.tasks)?;
        let Some(items) = count_items(samples, items) else {
            let alone = Sample { chunk: 1, ..finest.clone() };
            return Some(Self { knows_chunks: false, ..Self::of(&[&alone], &alone, alone.tasks) });
        };
        Some(Self::of(samples, finest, items))
    }

    fn of(samples: &[&Sample], finest: &Sample, items: u64) -> Self {
        let tasks = finest.tasks as f64;
        let knows_task_cost = samples.iter().any(|it| it.tasks as f64 * DISTINCT_COUNTS <= tasks);
        let per_task = |cost: fn(&Sample) -> f64| {
            let points: Vec<_> =
                samples.iter().map(|it| (it.tasks as f64, cost(it), 1.0)).collect();
            if knows_task_cost { slope(&points).min(cost(finest) / tasks) } else { 0.0 }
        };
        // The master puts each task and takes its result. Starting and ending take a few more.
        let ends = 6 * finest.workers as u64;
        let calls_per_task = (finest.calls.saturating_sub(ends) / finest.tasks).max(4) as f64 - 2.0;
        let per_byte = finest.per_byte.min(finest.transfer / finest.bytes.max(1.0));
        let latency = (finest.transfer - finest.bytes * per_byte).max(0.0) / tasks / calls_per_task;
        let master_bytes = (finest.bytes * per_byte).min(finest.master_transfer);
        let master_per_task = per_task(|it| it.master_computing);
        let serial = median(samples.iter().map(|it| it.serial - it.shared_bytes * per_byte));
        let mut model = Model {
            serial: serial.max(0.0),
            stagger: samples.iter().map(|it| it.stagger).fold(f64::INFINITY, f64::min),
            calls_per_task,
            bytes: finest.bytes,
            shared_bytes: finest.shared_bytes,
            master_work: (finest.master_computing - master_per_task * tasks).max(0.0)
                + master_bytes,
            master_per_task: master_per_task + (finest.master_transfer - master_bytes) / tasks,
            speeds: finest.speeds.clone(),
            ..Model::new(items, 0.0, Link { latency, per_byte })
        };
        let cost = if knows_task_cost { task_cost(&mut model, samples, finest) } else { 0.0 };
        share_work(&mut model, finest, cost);
        // Barriers, locks and a master that deals tasks on request make workers wait.
        let unexplained = |it: &&Sample| it.wall - model.time(it.workers, it.chunk);
        model.sync = samples.iter().map(unexplained).fold(f64::INFINITY, f64::min).max(0.0);
        let error = |it: &&Sample| model.time(it.workers, it.chunk) / it.wall - 1.0;
        Self {
            errors: samples.iter().map(error).collect(),
            model,
            chunk: finest.chunk,
            workers: finest.workers,
            cores: finest.cores,
            knows_chunks: true,
            knows_task_cost,
        }
    }
}

/// The number of items that gives every sample its task count, if there is one.
fn count_items(samples: &[&Sample], given: Option<u64>) -> Option<u64> {
    let most = samples.iter().map(|it| it.tasks.saturating_mul(it.chunk)).min()?;
    let items = given.unwrap_or(most);
    // The slack is for a few tasks of another kind.
    let agrees =
        |it: &&Sample| it.chunk > 0 && items.div_ceil(it.chunk).abs_diff(it.tasks) <= it.tasks / 50;
    samples.iter().all(agrees).then_some(items)
}

/// Splits what the sample's tasks computed into `per_task` for each, and the work of their items.
fn share_work(model: &mut Model, sample: &Sample, per_task: f64) {
    let own = |&(tasks, work): &(u64, f64)| work - tasks as f64 * per_task;
    let total: f64 = sample.stretches.iter().map(own).sum();
    let positive: f64 = sample.stretches.iter().map(|it| own(it).max(0.0)).sum();
    let scale = if total > 0.0 { total / positive } else { 0.0 };
    let mut left = model.items;
    model.per_task = per_task;
    model.work = Curve::of(sample.stretches.iter().map(|stretch| {
        let items = stretch.0.saturating_mul(sample.chunk).min(left);
        left -= items;
        (items.max(1) as f64, own(stretch).max(0.0) * scale)
    }));
}

/// The cost for each task that best explains how long the samples' workers computed. Playing each
/// sample through allows for unequal workers, whose speeds a run of few tasks cannot show.
fn task_cost(model: &mut Model, samples: &[&Sample], finest: &Sample) -> f64 {
    let mut misfit = |per_task| {
        share_work(model, finest, per_task);
        let error =
            |it: &&Sample| (model.play(it.workers, it.chunk).computing - it.computing).abs();
        samples.iter().map(error).sum::<f64>()
    };
    let work: f64 = finest.stretches.iter().map(|stretch| stretch.1).sum();
    let (mut low, mut high) = (0.0, work / finest.tasks as f64);
    for _ in 0..20 {
        let third = (high - low) / 3.0;
        if misfit(low + third) <= misfit(high - third) {
            high -= third;
        } else {
            low += third;
        }
    }
    low
}
