//! The times that the daemons have sampled, gathered into percentiles.

use std::collections::BTreeMap;

use sng_plan::Plan;
use sng_record::limits::LONGEST_NS;
use sng_record::{Histogram, histogram, percentile};
use sng_wire::control::Times;

use crate::limits::LATENCIES;
use crate::watch::{Latency, Measure};

/// More than any sample stands for, and far from overflowing a histogram's total.
const HEAVIEST: u64 = 1 << 32;

/// An object, the first process of a module, and a measure.
type Key = (usize, usize, Measure);

#[derive(Default)]
pub struct Latencies(BTreeMap<Key, Series>);

struct Series {
    samples: u64,
    times: Histogram,
}

impl Latencies {
    /// `object` is the plan's index of the one that was timed.
    pub fn add(&mut self, plan: &Plan, object: usize, times: &Times) {
        for (of, samples) in [(Measure::Task, &times.tasks), (Measure::Wait, &times.waits)] {
            for &(process, time, weight) in samples {
                let Some(planned) = plan.processes.get(process as usize) else { continue };
                let key = (object, process as usize - planned.rank, of);
                if self.0.len() < LATENCIES || self.0.contains_key(&key) {
                    let blank = || Series { samples: 0, times: histogram() };
                    let series = self.0.entry(key).or_insert_with(blank);
                    series.samples += 1;
                    let _ = series.times.record_n(time.min(LONGEST_NS), weight.min(HEAVIEST));
                }
            }
        }
    }

    pub fn percentiles(&self, plan: &Plan) -> Vec<Latency> {
        let latency = |(&(object, process, of), series): (&Key, &Series)| {
            let [p50_us, p90_us, p99_us, max_us] =
                [50.0, 90.0, 99.0, 100.0].map(|it| percentile(&series.times, it) as f64 / 1e3);
            Latency {
                object: plan.objects[object].name.clone(),
                module: plan.processes[process].module.name.clone(),
                of,
                count: series.samples,
                p50_us,
                p90_us,
                p99_us,
                max_us,
            }
        };
        self.0.iter().map(latency).collect()
    }
}
