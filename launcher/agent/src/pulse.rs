//! Signs of life, for a launcher on another host: a dead host closes no connection.

use std::io;
use std::time::{Duration, Instant};

use crate::limits::BEATS_MISSED;
use crate::protocol::Report;

/// It counts beats and not time, so that a pause of this process is not held against the launcher.
#[derive(Default)]
pub struct Pulse {
    /// The interval, and the next beat.
    rhythm: Option<(Duration, Instant)>,
    missed: u32,
    /// The launcher may be stopped along with its run.
    pub suspended: bool,
    /// It may be stopped with no warning.
    pub persists: bool,
}

impl Pulse {
    pub fn start(&mut self, interval: Duration, now: Instant) {
        self.rhythm.get_or_insert((interval, now + interval));
    }

    pub fn heard(&mut self) {
        self.missed = 0;
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.rhythm.filter(|_| !self.suspended).map(|rhythm| rhythm.1)
    }

    /// Sends a beat if one is due. It fails when the launcher has been silent for too long.
    pub fn beat(&mut self, now: Instant, reports: &mut Vec<Report>) -> io::Result<()> {
        if let Some((interval, due)) = &mut self.rhythm
            && *due <= now
            && !self.suspended
        {
            *due = now + *interval;
            self.missed += u32::from(!self.persists);
            reports.push(Report::Beat);
        }
        if self.missed > BEATS_MISSED {
            return Err(io::Error::other("it heard nothing from prun for too long"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_launchers_own_silence_counts() {
        let (mut pulse, mut now, mut reports) = (Pulse::default(), Instant::now(), Vec::new());
        pulse.start(Duration::from_secs(1), now);
        let mut survives = |pulse: &mut Pulse, turns: u32| {
            (0..turns).all(|_| {
                now += Duration::from_secs(3600);
                pulse.beat(now, &mut reports).is_ok()
            })
        };
        assert!(survives(&mut pulse, BEATS_MISSED));
        pulse.suspended = true;
        assert!(survives(&mut pulse, 100));
        pulse.suspended = false;
        pulse.heard();
        assert!(survives(&mut pulse, BEATS_MISSED));
        assert!(!survives(&mut pulse, 1));
    }
}
