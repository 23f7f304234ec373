//! Timed calls, from one client's up to all the repeats of a measurement.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sng_perf::statistics::median;
use sng_record::{Distribution, Histogram, Percentiles};

use crate::results::{Case, Measurement, Repeat};
use crate::statistics::spread;

/// What some clients did in one repeat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub latencies: Distribution,
    pub calls_per_s: f64,
    /// The calls that the home served, the warm-up's included.
    pub served: u64,
    pub unsent: u64,
}

impl Tally {
    /// Adds the clients of another host, which ran at the same time.
    pub fn add(&mut self, other: &Self) {
        self.latencies.merge(&other.latencies);
        self.calls_per_s += other.calls_per_s;
        self.served += other.served;
        self.unsent += other.unsent;
    }
}

/// The repeats of one measurement so far.
pub(crate) struct Series {
    pub case: Case,
    pub latencies: Histogram,
    unsent: u64,
    repeats: Vec<Repeat>,
    cpu_us_per_call: Vec<f64>,
}

impl Series {
    pub fn new(case: Case) -> Self {
        let (unsent, repeats, cpu_us_per_call) = Default::default();
        Self { case, latencies: Histogram::default(), unsent, repeats, cpu_us_per_call }
    }

    pub fn add(&mut self, tally: &Tally, cpu: Duration) {
        let Percentiles { p50_us, p99_us, .. } = (&tally.latencies.to_histogram()).into();
        self.repeats.push(Repeat {
            p50_us,
            p99_us,
            mb_per_s: tally.calls_per_s * self.case.traffic.bytes as f64 / 1e6,
        });
        self.cpu_us_per_call.push(cpu.as_secs_f64() * 1e6 / tally.served.max(1) as f64);
        tally.latencies.add_to(&mut self.latencies);
        self.unsent += tally.unsent;
    }

    pub fn calls_per_s(&self) -> f64 {
        median(self.repeats.iter().map(|it| it.mb_per_s)) * 1e6 / self.case.traffic.bytes as f64
    }

    pub fn measurement(&self) -> Measurement {
        let Percentiles { p50_us, p90_us, p99_us, p999_us, max_us, .. } = (&self.latencies).into();
        let rates = self.repeats.iter().map(|it| it.mb_per_s);
        Measurement {
            case: self.case.clone(),
            calls: self.latencies.len(),
            unsent: self.unsent,
            min_us: self.latencies.microseconds(0.0),
            p50_us,
            p90_us,
            p99_us,
            p999_us,
            p9999_us: self.latencies.microseconds(99.99),
            max_us,
            calls_per_s: self.calls_per_s(),
            mb_per_s: median(rates.clone()),
            cpu_us_per_call: median(self.cpu_us_per_call.iter().copied()),
            p50_spread_percent: spread(self.repeats.iter().map(|it| it.p50_us)),
            mb_spread_percent: spread(rates),
            repeats: self.repeats.clone(),
        }
    }
}
