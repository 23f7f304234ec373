//! An axis: its scale, its ticks and their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::units;

/// The most characters of a name on an axis.
const NAME_CHARS: usize = 18;

#[derive(Clone, Debug)]
enum Kind {
    Linear,
    Log,
    Names(Vec<String>),
}

/// One axis of a plot. It stretches to hold the data.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) title: String,
    kind: Kind,
    format: fn(f64) -> String,
    ticks: Option<Vec<f64>>,
    range: Range<f64>,
}

impl Axis {
    /// An even scale that includes zero.
    pub fn linear(title: &str) -> Self {
        let (kind, format) = (Kind::Linear, units::number);
        Self { title: title.into(), kind, format, ticks: None, range: 0.0..1.0 }
    }

    /// A logarithmic scale. Points that are not above zero are left out.
    pub fn log(title: &str) -> Self {
        Self { kind: Kind::Log, ..Self::linear(title) }
    }

    /// Names, which stand at 0, 1, 2 and so on: from the left, or from the top.
    pub fn names(title: &str, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let kind = Kind::Names(names.into_iter().map(Into::into).collect());
        Self { kind, ..Self::linear(title) }
    }

    /// Labels the ticks with `format`, such as [`units::time`].
    #[must_use]
    pub fn format(self, format: fn(f64) -> String) -> Self {
        Self { format, ..self }
    }

    /// Puts the ticks at these values.
    #[must_use]
    pub fn ticks(self, ticks: impl IntoIterator<Item = f64>) -> Self {
        Self { ticks: Some(ticks.into_iter().collect()), ..self }
    }

    pub(super) fn name_count(&self) -> Option<usize> {
        if let Kind::Names(names) = &self.kind { Some(names.len()) } else { None }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value.abs() < 1e30 && (value > 1e-30 || !matches!(self.kind, Kind::Log))
    }

    /// This axis, stretched over values that it can show.
    pub(super) fn over(&self, values: impl Iterator<Item = f64>, is_upright: bool) -> Self {
        let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), it| {
            (it.min(low), it.max(high))
        });
        let range = match &self.kind {
            Kind::Names(names) if is_upright => names.len().max(1) as f64 - 0.5..-0.5,
            Kind::Names(names) => -0.5..names.len().max(1) as f64 - 0.5,
            Kind::Log if low > high => 1.0..10.0,
            Kind::Log => low / 1.15..high * 1.15,
            Kind::Linear if high.max(0.0) - low.min(0.0) < 1e-30 => 0.0..1.0,
            Kind::Linear => low.min(0.0)..high.max(0.0) * if is_upright { 1.05 } else { 1.0 },
        };
        Self { range, ..self.clone() }
    }

    fn scaled(&self, value: f64) -> f64 {
        if matches!(self.kind, Kind::Log) { value.log10() } else { value }
    }

    /// Powers of ten, with 2 and 5 between them where there is room.
    fn log_ticks(&self, most: usize) -> Vec<f64> {
        let within = |steps: &[f64]| -> Vec<f64> {
            let all =
                (-30..30).flat_map(|power| steps.iter().map(move |it| it * 10f64.powi(power)));
            all.filter(|tick| self.range.contains(tick)).collect()
        };
        match within(&[1.0, 2.0, 5.0]) {
            ticks if ticks.len() < 2 => RangedCoordf64::from(self.range()).key_points(most.min(5)),
            ticks if ticks.len() <= most => ticks,
            _ => within(&[1.0]),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    #[allow(clippy::cast_possible_truncation, reason = "it lies between two pixels")]
    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let [start, end, value] =
            [self.range.start, self.range.end, *value].map(|it| self.scaled(it));
        let share = ((value - start) / (end - start)).clamp(0.0, 1.0);
        first + (f64::from(last - first) * share).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let most = hint.max_num_points();
        if most == 0 {
            return Vec::new();
        }
        let ticks = match (&self.ticks, &self.kind) {
            (Some(ticks), _) => {
                ticks.iter().copied().filter(|it| self.range.contains(it)).collect()
            }
            (None, Kind::Names(names)) => (0..names.len()).map(|at| at as f64).collect(),
            (None, Kind::Log) => self.log_ticks(most),
            (None, Kind::Linear) => RangedCoordf64::from(self.range()).key_points(most),
        };
        ticks.iter().copied().step_by(ticks.len().div_ceil(most).max(1)).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        let Kind::Names(names) = &self.kind else { return (self.format)(*value) };
        let name = (0..).zip(names).find(|(at, _)| f64::from(*at) == *value).map_or("", |it| it.1);
        match name.chars().count().checked_sub(NAME_CHARS + 1) {
            // Copies of a module differ at the end.
            Some(extra) => std::iter::once('…').chain(name.chars().skip(extra + 2)).collect(),
            None => name.into(),
        }
    }
}
