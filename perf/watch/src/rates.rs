//! How fast an object's counts grow.

use std::time::Instant;

use sng_wire::control::ObjectStatus;

use crate::limits::RATE_TIME;
use crate::snapshot::Rates;

/// Follows one object.
#[derive(Clone)]
pub struct Meter {
    counts: [u64; 5],
    taken: Instant,
    /// Over the last interval that was long enough.
    pub rates: Rates,
}

impl Meter {
    /// For an object that is unused at this time.
    pub fn new(now: Instant) -> Self {
        Self { counts: [0; 5], taken: now, rates: Rates::default() }
    }

    /// Takes its latest counts.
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_rate_covers_the_last_interval_that_was_long_enough() {
        let start = Instant::now();
        let mut meter = Meter::new(start);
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
