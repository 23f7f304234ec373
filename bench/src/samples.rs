//! Made-up measurements, for tests.

use std::time::Duration;

use crate::bench::{Bench, Hosts};
use crate::links::fit_all;
use crate::results::{Case, Direction, Driver, Measurement, Object, Results, Traffic, Transport};
use crate::sweep::Settings;
use crate::tally::{Series, Tally};

pub fn traffic(object: Object, direction: Direction, bytes: usize) -> Traffic {
    Traffic { object, direction, bytes, depth: 1, clients: 1, rate: None, load_percent: None }
}

/// A link on which tuples cost 10 us more than TCP. Each repeat's times are scaled by its `noise`.
pub fn series(host: &str, fixed_us: f64, mb_per_s: f64, noise: &[f64]) -> Vec<Series> {
    let mut all = Vec::new();
    for (object, extra) in [(Object::Tcp, 0.0), (Object::Tuple, 10.0)] {
        for (direction, bytes) in [64, 1 << 20].into_iter().flat_map(both_ways) {
            let (transport, traffic) = (Transport::Network, traffic(object, direction, bytes));
            let mut series = Series::new(Case {
                host: Some(host.into()),
                transport,
                io: Driver::Uring,
                traffic,
            });
            for scale in noise {
                let seconds = (fixed_us + extra + bytes as f64 / mb_per_s) * scale / 1e6;
                let mut calls = sng_record::Histogram::default();
                calls.record_time(Duration::from_secs_f64(seconds), 1);
                let latencies = (&calls).into();
                let tally = Tally { latencies, calls_per_s: seconds.recip(), served: 1, unsent: 0 };
                series.add(&tally, Duration::from_micros(5));
            }
            all.push(series);
        }
    }
    all
}

fn both_ways(bytes: usize) -> [(Direction, usize); 2] {
    [(Direction::Up, bytes), (Direction::Down, bytes)]
}

/// The same as measurements, whose medians are not rounded to a histogram's buckets.
pub fn link(host: &str, fixed_us: f64, mb_per_s: f64, noise: &[f64]) -> Vec<Measurement> {
    let exact = |it: &Series| Measurement { p50_us: 1e6 / it.calls_per_s(), ..it.measurement() };
    series(host, fixed_us, mb_per_s, noise).iter().map(exact).collect()
}

pub fn results(results: Vec<Measurement>) -> Results {
    let hosts =
        Hosts { home: "home".into(), clients: Vec::new(), left_out: Vec::new(), ports: 0..=0 };
    let empty = Bench::new(Settings::default(), hosts).unwrap().results();
    Results { links: fit_all(&results), results, ..empty }
}
