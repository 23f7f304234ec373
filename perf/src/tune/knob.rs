//! What can be turned.

use std::ops::RangeInclusive;

/// A value for each knob.
pub type Setting = Vec<u64>;

/// What a knob sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// What `cnf_getf` returns.
    Factor,
    /// What `cnf_gett` returns.
    Threshold,
    /// P.
    Workers,
}

impl Attribute {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Factor => "factor",
            Self::Threshold => "threshold",
            Self::Workers => "workers",
        }
    }
}

/// One thing to search over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Knob {
    /// What it sets.
    pub attribute: Attribute,
    /// In which module, if not in all.
    pub module: Option<String>,
    /// The values allowed. It is not empty.
    pub range: RangeInclusive<u64>,
    /// The value before tuning, which may be outside them.
    pub current: u64,
}

impl Knob {
    /// Such as `factor` or `master.factor`.
    pub fn name(&self) -> String {
        let attribute = self.attribute.name();
        self.module.as_ref().map_or(attribute.into(), |module| format!("{module}.{attribute}"))
    }

    pub(super) fn clamp(&self, value: u64) -> u64 {
        value.clamp(*self.range.start(), *self.range.end())
    }
}

/// Such as `factor 20, workers 8`.
pub fn describe(knobs: &[Knob], setting: &[u64]) -> String {
    let each = knobs.iter().zip(setting).map(|(knob, value)| format!("{} {value}", knob.name()));
    each.collect::<Vec<_>>().join(", ")
}

/// Where a value lies on the scale of the search, on which equal ratios are equal steps.
pub(super) fn place(value: u64) -> f64 {
    (value as f64).max(0.5).ln()
}

pub(super) fn distance(a: &[u64], b: &[u64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (place(*a) - place(*b)).abs()).sum()
}

/// A setting with one knob turned.
pub(super) fn turned(setting: &[u64], knob: usize, value: u64) -> Setting {
    let mut setting = setting.to_vec();
    setting[knob] = value;
    setting
}
