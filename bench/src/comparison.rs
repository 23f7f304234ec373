//! What changed between two results, and whether that is more than noise.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Serialize;
use sng_perf::page::{Table, printable};
use sng_perf::statistics::median;
use sng_perf::units::number;

use crate::output::{Labels, describe_host};
use crate::results::{
    Case, Driver, Host, Measurement, Repeat, Results, Traffic, Transport, Verdict,
};
use crate::statistics::{FEWEST_REPEATS, judge, percent_change};
use crate::units::time;

const JSON_FORMAT: u32 = 1;

/// Two results side by side. It displays as a table.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    format: u32,
    /// How the hosts and the software differ, a sentence each.
    differences: Vec<String>,
    only_before: usize,
    only_after: usize,
    changes: Vec<Pair>,
}

#[derive(Clone, Debug, Serialize)]
struct Pair {
    /// As the later result has it.
    #[serde(flatten)]
    case: Case,
    p50_us: Change,
    p99_us: Change,
    mb_per_s: Change,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Change {
    before: f64,
    after: f64,
    percent: f64,
    verdict: Verdict,
}

/// A case, less what is to be compared.
type Key<'a> = (Option<&'a Option<String>>, Transport, Option<Driver>, Traffic);

impl Comparison {
    /// Of the results in two files, which must have a measurement in common.
    pub fn of_files(before: &Path, after: &Path) -> anyhow::Result<Self> {
        let read = |path: &Path| {
            Results::read(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let comparison = Self::new(&read(before)?, &read(after)?);
        ensure!(
            !comparison.is_empty(),
            "the two have no measurement in common; take both with the same flags and hosts"
        );
        Ok(comparison)
    }

    /// Pairs the measurements. A result with one driver, or one host of clients, is compared with
    /// another such whatever that driver or host is.
    pub fn new(before: &Results, after: &Results) -> Self {
        let by_host = [before, after].iter().any(|it| distinct(it, |it| &it.host).len() > 1);
        let has_both = |results| {
            distinct(results, |it| (it.traffic.object, it.io)).len()
                > distinct(results, |it| it.traffic.object).len()
        };
        let by_driver = has_both(before) || has_both(after);
        let earlier = before.results.iter().map(|it| (key(&it.case, by_host, by_driver), it));
        let earlier: HashMap<_, _> = earlier.collect();
        let pair = |it: &Measurement| {
            Some(Pair::new(earlier.get(&key(&it.case, by_host, by_driver))?, it))
        };
        let changes: Vec<_> = after.results.iter().filter_map(pair).collect();
        Self {
            format: JSON_FORMAT,
            differences: differences(before, after),
            only_before: before.results.len().saturating_sub(changes.len()),
            only_after: after.results.len() - changes.len(),
            changes,
        }
    }

    /// Whether the two have no measurement in common.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

fn key(case: &Case, by_host: bool, by_driver: bool) -> Key<'_> {
    // The rates of a ramp follow from what each result reached.
    let rate = case.traffic.rate.filter(|_| case.traffic.load_percent.is_none());
    let (host, driver) = (by_host.then_some(&case.host), by_driver.then_some(case.io));
    (host, case.transport, driver, Traffic { rate, ..case.traffic })
}

fn distinct<'a, T: Eq + std::hash::Hash>(
    results: &'a Results,
    of: fn(&'a Case) -> T,
) -> HashSet<T> {
    results.results.iter().map(|it| of(&it.case)).collect()
}

fn differences(before: &Results, after: &Results) -> Vec<String> {
    let drivers = |results| {
        let mut names = Vec::from_iter(distinct(results, |it| it.io.to_string()));
        names.sort();
        names.join(" and ")
    };
    let mut pairs = vec![
        ("The release".to_owned(), before.release.clone(), after.release.clone()),
        ("The driver".to_owned(), drivers(before), drivers(after)),
        ("The home".to_owned(), before.home.clone(), after.home.clone()),
    ];
    let names =
        |hosts: &[Host]| Vec::from_iter(hosts.iter().skip(1).map(|it| &*it.name)).join(", ");
    pairs.push(("The clients' host".to_owned(), names(&before.hosts), names(&after.hosts)));
    let earlier: HashMap<_, _> = before.hosts.iter().map(|it| (&it.name, it)).collect();
    for host in &after.hosts {
        let pair = |old: &&Host| (host.name.clone(), describe_host(old), describe_host(host));
        pairs.extend(earlier.get(&host.name).map(pair));
    }
    let changed = pairs.into_iter().filter(|(_, old, new)| old != new);
    changed.map(|(what, old, new)| format!("{what} was [{old}] and is [{new}].")).collect()
}

impl Pair {
    fn new(before: &Measurement, after: &Measurement) -> Self {
        let change = |of: fn(&Repeat) -> f64, more_is_better| {
            let [old, new] = [before, after].map(|it| Vec::from_iter(it.repeats.iter().map(of)));
            Change {
                percent: percent_change(&old, &new),
                verdict: judge(&old, &new, more_is_better),
                before: median(old),
                after: median(new),
            }
        };
        Self {
            case: after.case.clone(),
            p50_us: change(|it| it.p50_us, false),
            p99_us: change(|it| it.p99_us, false),
            mb_per_s: change(|it| it.mb_per_s, true),
        }
    }

    fn has(&self, verdict: Verdict) -> bool {
        [self.p50_us, self.p99_us, self.mb_per_s].iter().any(|it| it.verdict == verdict)
    }
}

impl Change {
    fn cells(self, show: fn(f64) -> String) -> [String; 2] {
        let verdict = match self.verdict {
            Verdict::Better => "better",
            Verdict::Worse => " WORSE",
            Verdict::Noise => " noise",
            Verdict::TooFewRepeats => "     ?",
        };
        let values = format!("{} -> {}", show(self.before), show(self.after));
        [values, format!("{:+.0}% {verdict}", self.percent)]
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |verdict| self.changes.iter().filter(|it| it.has(verdict)).count();
        let all = self.changes.len();
        match (count(Verdict::Better), count(Verdict::Worse), count(Verdict::TooFewRepeats)) {
            (0, 0, unjudged) if unjudged == all => {}
            (0, 0, _) => writeln!(f, "None of {all} measurements changed by more than noise.")?,
            (better, worse, _) => writeln!(
                f,
                "Of {all} measurements, {better} got better and {worse} got worse by more than noise."
            )?,
        }
        if let unjudged @ 1.. = count(Verdict::TooFewRepeats) {
            writeln!(
                f,
                "{unjudged} of {all} cannot be judged: that takes {FEWEST_REPEATS} repeats."
            )?;
        }
        if let (first @ 1.., second) | (first, second @ 1..) = (self.only_before, self.only_after) {
            writeln!(f, "Left out: {first} that only the first has, and {second} of the second.")?;
        }
        self.differences.iter().try_for_each(|it| writeln!(f, "{}", printable(it)))?;
        let labels = Labels::of(self.changes.iter().map(|it| &it.case));
        let mut table: Table = labels.table(&["p50", "change", "p99", "change", "MB/s", "change"]);
        for Pair { case, p50_us, p99_us, mb_per_s } in &self.changes {
            let figures = [p50_us.cells(time), p99_us.cells(time), mb_per_s.cells(number)];
            table.row(labels.cells(case).chain(figures.into_iter().flatten()));
        }
        write!(f, "\n{table}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{link, results};

    #[test]
    fn a_change_is_told_from_noise_even_on_another_host_and_driver() {
        let noise = [1.0, 1.02, 0.98, 1.01, 0.99];
        let before = results(link("a", 100.0, 100.0, &noise));
        let mut after = results(link("b", 200.0, 103.0, &noise));
        after.results.iter_mut().for_each(|it| it.case.io = Driver::Epoll);
        let comparison = Comparison::new(&before, &after);
        assert_eq!(comparison.changes.len(), 8);
        for Pair { case, p50_us, mb_per_s, .. } in &comparison.changes {
            let wanted = if case.traffic.bytes == 64 { Verdict::Worse } else { Verdict::Noise };
            assert_eq!((p50_us.verdict, mb_per_s.verdict), (wanted, wanted));
        }
        let text = comparison.to_string();
        assert!(text.starts_with("Of 8 measurements, 0 got better and 4 got worse"), "{text}");
        assert!(text.contains("The driver was [uring] and is [epoll]."), "{text}");
    }

    #[test]
    fn wide_spreads_and_single_repeats_prove_nothing() {
        let text = |noise: &[f64]| {
            let [before, after] = [100.0, 130.0].map(|it| results(link("a", it, 100.0, noise)));
            Comparison::new(&before, &after).to_string()
        };
        assert!(text(&[0.6, 1.0, 1.5]).starts_with("None of 8 measurements changed"));
        assert!(text(&[1.0]).starts_with("8 of 8 cannot be judged"));
    }
}
