//! What is noted only for those who watch: each process's life, rates, latencies and recoveries.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;
use std::time::Instant;

use sng_agent::protocol::Ending;
use sng_plan::Plan;
use sng_wire::control::ObjectStatus;

use super::latencies::Latencies;
use crate::limits::{RATE_TIME, RECOVERIES_SHOWN};
use crate::watch::{Answer, Rates, Recovery};

#[derive(Clone, Default)]
pub struct Life {
    pub pid: Option<u32>,
    pub started: Option<Instant>,
    pub ended: Option<Instant>,
    /// Unknown for a process that was started by hand.
    pub ending: Option<Ending>,
    /// Its host was lost.
    pub is_cut_off: bool,
}

impl Life {
    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.ended.is_none()
    }
}

#[derive(Clone)]
pub struct Meter {
    counts: [u64; 5],
    taken: Instant,
    pub rates: Rates,
}

impl Meter {
    pub fn read(&mut self, status: &ObjectStatus, now: Instant) {
        let time = now - self.taken;
        if time < RATE_TIME {
            return;
        }
        let counts = [status.puts, status.takes, status.reads, status.bytes_in, status.bytes_out];
        let [puts, takes, reads, bytes_in, bytes_out] = std::array::from_fn(|index| {
            counts[index].saturating_sub(self.counts[index]) as f64 / time.as_secs_f64()
        });
        let rates = Rates { puts, takes, reads, bytes_in, bytes_out };
        *self = Self { counts, taken: now, rates };
    }
}

pub struct Ledger {
    /// Under the plan's indexes, like the meters.
    pub lives: Vec<Life>,
    pub meters: Vec<Meter>,
    pub latencies: Latencies,
    pub recoveries: VecDeque<Recovery>,
    /// Those who wait for the survey under way. Dropping one wakes it.
    pub refreshing: Vec<Sender<Answer>>,
}

impl Ledger {
    pub fn new(plan: &Plan, now: Instant) -> Self {
        let meter = Meter { counts: [0; 5], taken: now, rates: Rates::default() };
        let lives = vec![Life::default(); plan.processes.len()];
        Self {
            lives,
            meters: vec![meter; plan.objects.len()],
            latencies: Latencies::default(),
            recoveries: VecDeque::new(),
            refreshing: Vec::new(),
        }
    }

    pub fn recovered(&mut self, recovery: Recovery) {
        if self.recoveries.len() == RECOVERIES_SHOWN {
            self.recoveries.pop_front();
        }
        self.recoveries.push_back(recovery);
    }

    pub fn started(&mut self, module: u32, pid: u32, now: Instant) {
        if let Some(life) = self.lives.get_mut(module as usize) {
            *life = Life { pid: Some(pid), started: Some(now), ..Life::default() };
        }
    }

    pub fn cut_off(&mut self, process: usize, now: Instant) {
        let life = &mut self.lives[process];
        if life.is_running() {
            (life.ended, life.is_cut_off) = (Some(now), true);
        }
    }

    pub fn ended(&mut self, module: u32, ending: Option<Ending>, now: Instant) {
        if let Some(life) = self.lives.get_mut(module as usize) {
            (life.ended, life.ending) = (Some(now), ending);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_rate_covers_the_last_interval_that_was_long_enough() {
        let start = Instant::now();
        let mut meter = Meter { counts: [0; 5], taken: start, rates: Rates::default() };
        let mut read = |puts, millis| {
            let status = ObjectStatus { puts, bytes_in: puts * 8, ..ObjectStatus::default() };
            meter.read(&status, start + Duration::from_millis(millis));
            (meter.rates.puts, meter.rates.bytes_in)
        };
        assert_eq!(read(100, 2000), (50.0, 400.0));
        assert_eq!(read(101, 2001), (50.0, 400.0));
        assert_eq!(read(130, 3000), (30.0, 240.0));
        assert_eq!(read(130, 4000), (0.0, 0.0));
    }
}
