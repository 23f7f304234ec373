//! The times that the daemons have sampled, gathered into percentiles.

use std::collections::BTreeMap;

use sng_record::{Histogram, Percentiles};
use sng_wire::control::Times;

use crate::limits::LATENCIES;
use crate::snapshot::{Latency, Measure};

/// More than any sample stands for, and far from overflowing a histogram's total.
const HEAVIEST: u64 = 1 << 32;

/// An object, a module, and a measure.
type Key = (usize, usize, Measure);

/// Those of one run. The caller numbers its objects and its modules.
#[derive(Default)]
pub struct Latencies(BTreeMap<Key, Series>);

#[derive(Default)]
struct Series {
    samples: u64,
    times: Histogram,
}

impl Latencies {
    /// Takes the times at one object. `module_of` says which module a process is a copy of.
    pub fn add(&mut self, object: usize, times: &Times, module_of: impl Fn(u32) -> Option<usize>) {
        for (of, samples) in [(Measure::Task, &times.tasks), (Measure::Wait, &times.waits)] {
            for &(process, time, weight) in samples {
                let Some(module) = module_of(process) else { continue };
                let key = (object, module, of);
                if self.0.len() < LATENCIES || self.0.contains_key(&key) {
                    let series = self.0.entry(key).or_default();
                    series.samples += 1;
                    series.times.record(time, weight.min(HEAVIEST));
                }
            }
        }
    }

    /// `names` gives those of an object and a module.
    pub fn percentiles(&self, names: impl Fn(usize, usize) -> (String, String)) -> Vec<Latency> {
        let latency = |(&(object, module, of), series): (&Key, &Series)| {
            let Percentiles { p50_us, p90_us, p99_us, max_us, .. } = (&series.times).into();
            let (object, module) = names(object, module);
            Latency { object, module, of, count: series.samples, p50_us, p90_us, p99_us, max_us }
        };
        self.0.iter().map(latency).collect()
    }
}
