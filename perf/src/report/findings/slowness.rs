//! Hosts and workers that take longer than others over like tasks.

use super::{Cause, Evidence, Finding, NOTABLE};
use crate::Worker;
use crate::statistics::median;
use crate::units::percent;

/// A host or a worker is slow below this share of the others' speed.
const SLOW: f64 = 0.7;

impl Evidence<'_> {
    pub(super) fn slowness(&self) -> Option<Finding> {
        // Tasks that are shorter than their calls say little of a processor.
        let total = self.summary.total();
        self.slow_host().or_else(|| self.slow_worker()).filter(|_| total.computing > total.transfer)
    }

    fn slow_host(&self) -> Option<Finding> {
        // The logarithm of each host's speed, and its variance.
        let mut sums = vec![(0.0, 0.0); self.summary.hosts.len()];
        for worker in self.summary.workers.iter().filter(|it| it.speed_error.is_finite()) {
            let weight = worker.speed_error.max(1e-6).powi(-2);
            sums[worker.host].0 += weight * worker.speed.ln();
            sums[worker.host].1 += weight;
        }
        let known = sums.iter().enumerate().filter(|(_, sum)| sum.1 > 0.0);
        let known: Vec<_> = known.map(|(host, sum)| (host, sum.0 / sum.1, 1.0 / sum.1)).collect();
        let &(_, fastest, doubt) = known.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let &(host, slowest, variance) = known.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let speed = (slowest - fastest).exp();
        if speed >= SLOW || fastest - slowest < 4.0 * (doubt + variance).sqrt() {
            return None;
        }
        let name = &self.profile.hosts[host].name;
        let crowd = self.crowds().find(|crowd| crowd.0 == host);
        let crowd = crowd.map_or(String::new(), |crowd| format!(" It has {}.", crowd.1));
        let evidence = format!(
            "Its workers do like tasks at {} of the speed of the fastest host's.{crowd}",
            percent(speed)
        );
        let advice = "See what else runs there. Give it fewer workers, or leave it out. While it \
            takes part, keep the last chunks small, so that nobody waits for it.";
        let lost = self.lost_to(speed, |worker| worker.host == host);
        Some(self.finding(
            Cause::SlowHost,
            lost,
            [&format!("Host {name} is slow."), &evidence, advice],
        ))
    }

    fn slow_worker(&self) -> Option<Finding> {
        let is_slow = |it: &Worker| it.speed < SLOW && -it.speed.ln() > 5.0 * it.speed_error;
        let slow: Vec<_> = self.summary.workers.iter().filter(|it| is_slow(it)).collect();
        let slowest = slow.iter().min_by(|a, b| a.speed.total_cmp(&b.speed))?;
        let speed = median(slow.iter().map(|worker| worker.speed));
        let headline = match slow.len() {
            1 => format!("Worker {} is slow.", slowest.name),
            count => format!("{count} workers are slow."),
        };
        let evidence = format!(
            "{} on {} does like tasks at {} of the median worker's speed.",
            slowest.name,
            self.summary.hosts[slowest.host].name,
            percent(slowest.speed)
        );
        let advice = "It may share its core: use fewer workers on that host, or --bind. Keep the \
            last chunks small, so that nobody waits for it.";
        let lost = self.lost_to(speed, is_slow);
        let finding = self.finding(Cause::SlowWorker, lost, [&headline, &evidence, advice]);
        Some(finding).filter(|finding| finding.share >= NOTABLE / 2.0)
    }

    /// What slow workers took too long, and the wait for them if one of them finished last.
    fn lost_to(&self, speed: f64, is_slow: impl Fn(&Worker) -> bool) -> f64 {
        let slow = self.summary.workers.iter().filter(|it| is_slow(it));
        let computing: f64 = slow.map(|worker| worker.split.computing).sum();
        let is_last = self.last_worker().is_some_and(is_slow);
        (computing / self.workers() + if is_last { self.losses.straggling } else { 0.0 })
            * (1.0 - speed)
    }
}
