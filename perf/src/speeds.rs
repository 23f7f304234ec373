//! How fast each worker is, when tasks differ too.
//!
//! Tasks that began at about the same time are taken to be alike. So the logarithm of a task's
//! time is fitted as the sum of a term for its neighbourhood and a term for its worker.

use sng_record::Span;

use crate::Worker;

/// A neighbourhood holds this many spans for each worker.
const NEIGHBOURS: usize = 2;

const ROUNDS: usize = 12;

/// A worker with fewer spans keeps the speed 1.
const LEAST_SPANS: f64 = 3.0;

/// The spans that hold tasks, each with its worker, in the order in which their tasks began.
pub(crate) fn in_order(workers: &[Worker]) -> Vec<(usize, &Span)> {
    let all = workers.iter().enumerate();
    let all = all.flat_map(|(at, worker)| worker.timeline.iter().map(move |span| (at, span)));
    let mut spans: Vec<_> = all.filter(|(_, span)| span.tasks > 0).collect();
    spans.sort_by_key(|(_, span)| match span.tasks {
        1 => span.end_ns().saturating_sub(span.task_ns),
        _ => span.start_ns + span.length_ns() / 2,
    });
    spans
}

/// Sets each worker's speed and its error.
pub(crate) fn estimate(workers: &mut [Worker]) {
    let cost = |span: &Span| (span.computing_ns.max(1) as f64 / span.tasks as f64).ln();
    let costs: Vec<_> = in_order(workers).into_iter().map(|(at, span)| (at, cost(span))).collect();
    let mut counts = vec![0.0; workers.len()];
    costs.iter().for_each(|&(worker, _)| counts[worker] += 1.0);

    let (mut terms, mut squares) = (vec![0.0; workers.len()], 0.0);
    for _ in 0..ROUNDS {
        let mut residues = vec![0.0; workers.len()];
        squares = 0.0;
        for neighbours in costs.chunks(NEIGHBOURS * workers.len().max(1)) {
            let own = |&(worker, cost): &(usize, f64)| cost - terms[worker];
            let mean = neighbours.iter().map(own).sum::<f64>() / neighbours.len() as f64;
            for task in neighbours {
                residues[task.0] += own(task) - mean;
                squares += (own(task) - mean).powi(2);
            }
        }
        for worker in (0..workers.len()).filter(|&worker| counts[worker] >= LEAST_SPANS) {
            terms[worker] += residues[worker] / counts[worker];
        }
    }

    let is_known = |worker: &usize| counts[*worker] >= LEAST_SPANS;
    let known: Vec<_> = (0..workers.len()).filter(is_known).collect();
    let mut sorted: Vec<_> = known.iter().map(|&worker| terms[worker]).collect();
    sorted.sort_by(f64::total_cmp);
    let fitted = known.len() + costs.len().div_ceil(NEIGHBOURS * workers.len().max(1));
    let variance = squares / costs.len().saturating_sub(fitted).max(1) as f64;
    for &worker in &known {
        workers[worker].speed = (sorted[(sorted.len() - 1) / 2] - terms[worker]).exp();
        workers[worker].speed_error = (variance / counts[worker]).sqrt();
    }
}
