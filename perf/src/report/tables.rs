//! The tables that the text and the page share. Each has at most `most` rows, and says so.

use sng_record::{Histogram, Percentiles};

use super::Report;
use super::calls::By;
use crate::page::Table;
use crate::units::{bytes, count, number, percent, time};
use crate::{Position, Split, Worker};

/// The parts of a [`Split`], in the order of their colours.
pub(super) const PARTS: [&str; 5] =
    ["computing", "transfer", "waiting", "start-up", "final idling"];

pub(super) fn parts(split: &Split) -> [f64; 5] {
    [split.computing, split.transfer, split.waiting, split.startup, split.idle]
}

fn percentiles(times: &Histogram) -> [String; 5] {
    let it = Percentiles::from(times);
    let show = |micros: f64| if times.is_empty() { "-".into() } else { time(micros / 1e6) };
    [it.p50_us, it.p90_us, it.p99_us, it.p999_us, it.max_us].map(show)
}

fn fill(table: &mut Table, most: usize, rows: impl ExactSizeIterator<Item = Vec<String>>) {
    let more = rows.len().saturating_sub(most);
    rows.take(most).for_each(|row| table.row(row));
    if more > 0 {
        table.row([format!("{} more", count(more as u64))]);
    }
}

/// Neighbouring positions, joined into at most `most`, each with the number of its first task.
pub(super) fn stretches(positions: &[Position], most: usize) -> Vec<(u64, Position)> {
    let (mut first, count) = (1_u64, most.min(positions.len()));
    let join = |at: usize| {
        let mut sum = Position::default();
        for it in &positions[at * positions.len() / count..(at + 1) * positions.len() / count] {
            sum.tasks += it.tasks;
            sum.computing += it.computing;
            sum.work += it.work;
        }
        first += sum.tasks;
        (first - sum.tasks, sum)
    };
    (0..count).map(join).collect()
}

impl Report {
    pub(super) fn time_table(&self, most: usize) -> Table {
        let summary = &self.summary;
        let mut table = Table::new(&[&["module", "host", "tasks"], &PARTS[..]].concat(), 2);
        let row = |it: &Worker| {
            let tasks = if it.tasks > 0 { count(it.tasks) } else { "-".into() };
            let labels = [it.name.clone(), summary.hosts[it.host].name.clone(), tasks];
            labels.into_iter().chain(parts(&it.split).map(time)).collect()
        };
        fill(&mut table, most, summary.others.iter().map(row));
        fill(&mut table, most, summary.workers.iter().map(row));
        if summary.is_farm {
            let labels = ["all workers".into(), String::new(), count(summary.tasks)];
            table.row(labels.into_iter().chain(self.shares().map(percent)));
        }
        table
    }

    /// Each part's share of all the workers' time.
    pub(super) fn shares(&self) -> [f64; 5] {
        let all = (self.summary.wall * self.summary.workers.len() as f64).max(1e-9);
        parts(&self.summary.total()).map(|part| part / all)
    }

    pub(super) fn task_table(&self) -> Table {
        let mut table = Table::new(&["tasks", "p50", "p90", "p99", "p99.9", "max"], 0);
        if self.summary.tasks > 0 {
            let times = percentiles(&self.summary.task_times);
            table.row([count(self.summary.tasks)].into_iter().chain(times));
        }
        table
    }

    pub(super) fn position_table(&self) -> Table {
        let mut table = Table::new(&["from task", "cost of each"], 0);
        for (first, it) in stretches(&self.summary.positions, 10) {
            table.row([count(first), time(it.work / it.tasks as f64)]);
        }
        table
    }

    pub(super) fn host_table(&self, most: usize) -> Table {
        let mut table = Table::new(&["host", "drivers", "cores", "workers", "tasks", "speed"], 2);
        let rows = self.profile.hosts.iter().zip(&self.summary.hosts).map(|(host, it)| {
            let [cores, workers] = [host.cores, it.workers].map(|it| it.to_string());
            let speed = it.speed.map_or("-".into(), number);
            vec![host.name.clone(), host.drivers.join(", "), cores, workers, count(it.tasks), speed]
        });
        fill(&mut table, most, rows);
        table
    }

    pub(super) fn call_table(&self, by: By, most: usize) -> Table {
        let label = match by {
            By::Object => "object",
            By::Host => "host",
            By::Size => "payload",
        };
        let figures = ["count", "bytes", "p50", "p90", "p99", "p99.9", "max", "transfer p50"];
        let mut table = Table::new(&[&[label, "call"], &figures[..]].concat(), 2);
        let groups = self.calls(by);
        let rows = groups.iter().map(|it| {
            let [transfer, ..] = percentiles(&it.transfer());
            let (calls, bytes) = (count(it.count()), bytes(it.bytes() as f64));
            let labels = [it.label.clone(), it.operation.into(), calls, bytes];
            labels.into_iter().chain(percentiles(&it.latency())).chain([transfer]).collect()
        });
        fill(&mut table, most, rows);
        table
    }

    /// The ways to group the calls that show something.
    pub(super) fn groupings(&self) -> Vec<(&'static str, By)> {
        let calls = &self.profile.calls;
        let mut all = vec![("Calls by object", By::Object)];
        if calls.iter().any(|it| it.size_class != calls[0].size_class) {
            all.push(("Calls by payload", By::Size));
        }
        if calls.iter().any(|it| it.host != calls[0].host) {
            all.push(("Calls by the caller's host", By::Host));
        }
        all
    }
}
