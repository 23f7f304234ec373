//! Calls, summed by what they have in common.

use std::collections::BTreeMap;

use sng_record::{Calls, Histogram};

use super::Report;
use crate::units::bytes;

/// What tells groups of calls apart, besides their operation.
#[derive(Clone, Copy)]
pub(super) enum By {
    Object,
    Host,
    Size,
}

pub(super) struct Group<'a> {
    pub operation: &'static str,
    /// Its object, host or size.
    pub label: String,
    members: Vec<&'a Calls>,
}

impl Group<'_> {
    pub fn name(&self) -> String {
        format!("{} {}", self.operation, self.label)
    }

    pub fn count(&self) -> u64 {
        self.members.iter().map(|calls| calls.count).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.members.iter().map(|calls| calls.bytes).sum()
    }

    pub fn latency(&self) -> Histogram {
        let mut sum = Histogram::default();
        self.members.iter().for_each(|calls| calls.latency.add_to(&mut sum));
        sum
    }

    pub fn transfer(&self) -> Histogram {
        let mut sum = Histogram::default();
        self.members.iter().for_each(|calls| calls.transfer.add_to(&mut sum));
        sum
    }
}

impl Report {
    /// In the order of the objects, hosts or sizes.
    pub(super) fn calls(&self, by: By) -> Vec<Group<'_>> {
        let mut groups = BTreeMap::new();
        for calls in &self.profile.calls {
            let (place, label) = match by {
                By::Object => (
                    calls.object.map_or(u64::MAX, |it| it as u64),
                    self.object_name(calls.object).into(),
                ),
                By::Host => (calls.host as u64, self.profile.hosts[calls.host].name.clone()),
                By::Size if calls.size_class == u64::MAX => (u64::MAX, "larger".into()),
                By::Size => (calls.size_class, format!("up to {}", bytes(calls.size_class as f64))),
            };
            let group = Group { operation: calls.operation.name(), label, members: Vec::new() };
            groups.entry((place, calls.operation)).or_insert(group).members.push(calls);
        }
        groups.into_values().collect()
    }

    /// The `most` groups by object that have most calls.
    pub(super) fn commonest_calls(&self, most: usize) -> Vec<Group<'_>> {
        let mut groups = self.calls(By::Object);
        groups.retain(|group| group.members[0].operation != sng_record::Operation::Other);
        groups.sort_by_key(|group| std::cmp::Reverse(group.count()));
        groups.truncate(most);
        groups
    }
}
