//! The tables that the text and the page share.

use std::collections::HashMap;
use std::hash::Hash;

use sng_perf::numbers::whole;
use sng_perf::page::Table;
use sng_perf::units::{count, number};

use crate::results::{Case, Host, Interface, Measurement, Results, Traffic, Transport};
use crate::units::{size, time};

/// A column that says what was measured: its heading, its cell, and whether it always shows.
type Label = (&'static str, fn(&Case) -> String, bool);

const LABELS: [Label; 9] = [
    ("host", |it| it.host.clone().unwrap_or("(all)".into()), false),
    ("over", |it| it.transport.to_string(), false),
    ("io", |it| it.io.to_string(), false),
    ("object", |it| it.traffic.object.to_string(), true),
    ("way", |it| it.traffic.direction.to_string(), true),
    ("size", |it| size(it.traffic.bytes), true),
    ("depth", |it| it.traffic.depth.to_string(), false),
    ("clients", |it| it.traffic.clients.to_string(), false),
    ("due/s", |it| it.traffic.rate.map_or("-".into(), count), false),
];

/// The columns that tell some cases apart.
pub(crate) struct Labels(Vec<Label>);

impl Labels {
    pub fn of<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> Self {
        let says_something = |(_, cell, always): &Label| {
            let mut cells = cases.clone().map(cell);
            let first = cells.next().unwrap_or_default();
            let is_a_setting = first != "1" && first.starts_with(|it: char| it.is_ascii_digit());
            *always || is_a_setting || cells.any(|it| it != first)
        };
        Self(LABELS.into_iter().filter(says_something).collect())
    }

    /// An empty table with these columns, and then some for figures.
    pub fn table(&self, figures: &[&str]) -> Table {
        let headings: Vec<_> =
            self.0.iter().map(|it| it.0).chain(figures.iter().copied()).collect();
        Table::new(&headings, headings.iter().take_while(|&&it| it != "size").count())
    }

    pub fn cells(&self, case: &Case) -> impl Iterator<Item = String> {
        self.0.iter().map(|label| label.1(case))
    }
}

/// A link, as a sentence names it.
pub(super) fn way(results: &Results, host: &str, transport: Transport) -> String {
    match transport {
        Transport::SharedMemory => "over shared memory".into(),
        Transport::Loopback => "over loopback".into(),
        Transport::Network => format!("from {host} to {}", results.home),
    }
}

pub(super) fn measurements(results: &Results) -> Table {
    let labels = Labels::of(results.results.iter().map(|it| &it.case));
    let mut table =
        labels.table(&["p50", "+-", "p99", "p99.9", "max", "calls/s", "MB/s", "+-", "CPU/call"]);
    for it in &results.results {
        let spread =
            |percent: f64| if it.repeats.len() > 1 { format!("{percent:.0}%") } else { "-".into() };
        table.row(labels.cells(&it.case).chain([
            time(it.p50_us),
            spread(it.p50_spread_percent),
            time(it.p99_us),
            time(it.p999_us),
            time(it.max_us),
            count(whole(it.calls_per_s)),
            number(it.mb_per_s),
            spread(it.mb_spread_percent),
            time(it.cpu_us_per_call),
        ]));
    }
    table
}

/// Empty for a sole link, of which the answer has said it all.
pub(super) fn links(results: &Results) -> Table {
    let headings =
        ["link", "io", "fixed cost", "bare TCP", "MB/s", "bare TCP", "shortest task", ""];
    let mut table = Table::new(&headings, 2);
    for link in results.links.iter().filter(|_| results.links.len() > 1) {
        let name = match link.transport {
            Transport::Network => link.host.clone(),
            within_a_host => within_a_host.to_string(),
        };
        let show = |figure: Option<f64>, how: fn(f64) -> String| figure.map_or("-".into(), how);
        table.row([
            name,
            link.io.to_string(),
            show(link.fixed_us, time),
            show(link.tcp_fixed_us, time),
            show(link.mb_per_s, number),
            show(link.tcp_mb_per_s, number),
            show(link.shortest_task_us, time),
            if link.stands_out.is_some() { "stands out" } else { "" }.into(),
        ]);
    }
    table
}

pub(super) fn hosts(results: &Results) -> Table {
    let mut table = Table::new(&["host", "kernel, cores and interfaces"], 2);
    results.hosts.iter().for_each(|host| table.row([host.name.clone(), describe_host(host)]));
    table
}

pub(crate) fn describe_host(host: &Host) -> String {
    let describe = |Interface { name, mbit_per_s, mtu }: &Interface| {
        let speed = mbit_per_s.map(|it| format!(" {} Mbit/s", count(it))).unwrap_or_default();
        format!("; {name}{speed}{}", mtu.map(|it| format!(" MTU {it}")).unwrap_or_default())
    };
    let interfaces: String = host.interfaces.iter().map(describe).collect();
    format!("Linux {}; {} cores{interfaces}", host.kernel, host.cores)
}

/// Those that have a key, gathered by it, in the order of their first members.
pub(super) fn grouped<'a, K: Eq + Hash>(
    measurements: impl IntoIterator<Item = &'a Measurement>,
    key: impl Fn(&Case) -> Option<K>,
) -> Vec<Vec<&'a Measurement>> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for measurement in measurements {
        let Some(key) = key(&measurement.case) else { continue };
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(measurement);
    }
    groups
}

/// The measurements at fixed rates, gathered by all but their rate.
pub(super) fn load_curves(results: &Results) -> Vec<Vec<&Measurement>> {
    grouped(&results.results, |case| {
        let traffic = Traffic { rate: None, load_percent: None, ..case.traffic };
        case.traffic.rate.map(|_| Case { traffic, ..case.clone() })
    })
}
