//! From rounds of figures to a verdict: units and targets.

use std::fmt;

use serde::Serialize;
use sng_perf::statistics::Spread;

/// How far from the median the quartiles of a steady ratio may lie.
const STEADY_PERCENT: f64 = 20.0;

/// What a figure counts.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    PerSecond,
    BytesPerSecond,
    Seconds,
    Bytes,
    Percent,
    /// A plain number, of which more is better.
    Number,
    /// A whole number that is neither good nor bad, such as a setting.
    Count,
}

impl Unit {
    /// Orders figures from the best to the worst.
    pub(crate) fn badness(self, value: f64) -> f64 {
        if matches!(self, Self::PerSecond | Self::BytesPerSecond | Self::Number) {
            -value
        } else {
            value
        }
    }

    /// Three significant digits, with a prefix.
    pub(crate) fn show(self, value: f64) -> String {
        let scales: &[(f64, &str)] = match self {
            Self::PerSecond => &[(1.0, "/s"), (1e3, "k/s"), (1e6, "M/s")],
            Self::BytesPerSecond => &[(1e6, " MB/s"), (1e9, " GB/s")],
            Self::Seconds => &[(1e-9, " ns"), (1e-6, " µs"), (1e-3, " ms"), (1.0, " s")],
            Self::Bytes => &[(1.0, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")],
            Self::Percent => &[(1.0, "%")],
            Self::Number => &[(1.0, ""), (1e3, "k"), (1e6, "M")],
            Self::Count => return format!("{value:.0}"),
        };
        let (scale, suffix) =
            scales.iter().rfind(|(scale, _)| value >= *scale).unwrap_or(&scales[0]);
        format!("{}{suffix}", three_digits(value / scale))
    }
}

/// Three significant digits, or three decimals for the smallest.
pub(crate) fn three_digits(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&bound| value.abs() < bound).count();
    format!("{value:.decimals$}")
}

/// What a row must reach. All but `Ceiling` concern the ratio of the first side to the best other.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The same, with quartiles close to the median.
    SteadilyAtMost(f64),
    /// Better, by any margin.
    Ahead,
    /// A bound on the first side's own figure.
    Ceiling(f64),
    /// The row only informs.
    None,
}

impl Target {
    /// `None` if there is no target, or no ratio to hold against it.
    pub(crate) fn is_met(self, unit: Unit, ours: f64, ratio: Option<f64>) -> Option<bool> {
        match self {
            Self::AtLeast(bound) => Some(ratio? >= bound),
            Self::AtMost(bound) | Self::SteadilyAtMost(bound) => Some(ratio? <= bound),
            Self::Ahead => Some(unit.badness(ratio?) < unit.badness(1.0)),
            Self::Ceiling(bound) => Some(ours <= bound),
            Self::None => None,
        }
    }

    /// Whether the rounds differ too much for the target to count as met.
    pub(crate) fn is_too_wide(self, Spread { lower, median, upper }: Spread) -> bool {
        let percent = 100.0 * (upper - median).max(median - lower) / median;
        matches!(self, Self::SteadilyAtMost(_)) && percent > STEADY_PERCENT
    }

    pub(crate) fn show(self, unit: Unit) -> impl fmt::Display {
        match self {
            Self::AtLeast(bound) => format!("≥ {bound}"),
            Self::AtMost(bound) => format!("≤ {bound}"),
            Self::SteadilyAtMost(bound) => format!("≤ {bound}, quartiles within {STEADY_PERCENT}%"),
            Self::Ahead => if unit.badness(1.0) < 0.0 { "> 1" } else { "< 1" }.into(),
            Self::Ceiling(bound) => format!("≤ {}", unit.show(bound)),
            Self::None => String::new(),
        }
    }
}

/// The shortest task from which on efficiency is 50% or more, given lengths that rise and the
/// percentage at each. Between two lengths, the time lost for each task is taken to move evenly.
pub(crate) fn shortest_efficient(curve: &[(f64, f64)]) -> Option<f64> {
    // At 50%, a task loses as much time as it takes.
    let excess = |(length, percent): (f64, f64)| length * (100.0 / percent - 2.0);
    let Some(last_poor) = curve.iter().rposition(|&point| excess(point) > 0.0) else {
        return curve.first().map(|&point| point.0 + excess(point));
    };
    let (poor, good) = (curve[last_poor], *curve.get(last_poor + 1)?);
    Some(poor.0 + (good.0 - poor.0) * excess(poor) / (excess(poor) - excess(good)))
}

#[test]
fn the_shortest_efficient_task_is_as_long_as_a_constant_overhead() {
    let with_overhead = |overhead: f64| {
        shortest_efficient(&[1.0, 2.0, 4.0, 8.0].map(|it| (it, 100.0 * it / (it + overhead))))
    };
    for overhead in [0.25, 1.0, 3.0, 7.5] {
        assert!(with_overhead(overhead).is_some_and(|found| (found - overhead).abs() < 1e-9));
    }
    assert_eq!(with_overhead(9.0), None);
}

#[test]
fn targets_know_which_way_is_better() {
    assert_eq!(Target::Ahead.is_met(Unit::PerSecond, 5.0, Some(1.1)), Some(true));
    assert_eq!(Target::Ahead.is_met(Unit::Seconds, 5.0, Some(1.1)), Some(false));
    assert_eq!(Target::Ahead.show(Unit::Seconds).to_string(), "< 1");
    assert_eq!(Target::AtLeast(1.2).is_met(Unit::PerSecond, 5.0, Some(1.19)), Some(false));
    assert_eq!(Target::AtLeast(1.2).is_met(Unit::PerSecond, 5.0, None), None);
    assert_eq!(Target::None.is_met(Unit::Seconds, 5.0, Some(2.0)), None);
    assert_eq!(Target::AtMost(2.0).is_met(Unit::Seconds, 5.0, Some(2.0)), Some(true));
    assert_eq!(Target::Ceiling(140.0).is_met(Unit::Bytes, 141.0, None), Some(false));
}

#[test]
fn only_a_steady_target_minds_the_quartiles() {
    let spread = |lower, upper| Spread { lower, median: 0.5, upper };
    assert!(!Target::SteadilyAtMost(0.7).is_too_wide(spread(0.41, 0.59)));
    assert!(Target::SteadilyAtMost(0.7).is_too_wide(spread(0.39, 0.5)));
    assert!(Target::SteadilyAtMost(0.7).is_too_wide(spread(0.5, 0.61)));
    assert!(!Target::AtMost(0.7).is_too_wide(spread(0.1, 0.9)));
}

#[test]
fn figures_have_three_digits_and_a_prefix() {
    assert_eq!(Unit::PerSecond.show(24_680.0), "24.7k/s");
    assert_eq!(Unit::Seconds.show(0.000_123_4), "123 µs");
    assert_eq!(Unit::BytesPerSecond.show(2.2e9), "2.20 GB/s");
    assert_eq!(Unit::Percent.show(0.25), "0.250%");
    assert_eq!(Unit::Number.show(1250.0), "1.25k");
    assert_eq!([Unit::Count.show(1250.0), Unit::Percent.show(-16.24)], ["1250", "-16.2%"]);
}
