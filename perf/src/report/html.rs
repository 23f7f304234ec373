//! A report as one page.

use maud::html;
use sng_record::Histogram;

use super::Report;
use super::calls::Group;
use super::findings::Cause;
use super::tables::{PARTS, parts, stretches};
use super::timeline::{RECOVERY, Strip};
use crate::page::{Axis, Block, Markup, Plot, Series, document, percentile_plot};
use crate::{Worker, units};

/// The most rows of a table, and of the timeline. Past it, a row of that stands for several threads.
const ROWS: usize = 320;

/// The rows of one figure, and of a table that is not folded away.
const FIGURE_ROWS: usize = 40;

/// The columns of all the timeline's rows together, which bounds the page's size.
const CELLS: usize = 16_000;

/// As many as there are colours.
const LINES: usize = 8;

fn time_axis(title: &str) -> Axis {
    Axis::linear(title).format(units::time)
}

impl Report {
    /// A page that opens offline.
    pub fn html(&self) -> String {
        let summary = &self.summary;
        let threads = summary.workers.len() + summary.others.len();
        let body = html! {
            (self.answer())
            @if threads > 0 {
                h2 { "Where the time went" }
                (self.split_plot())
                details open[threads <= FIGURE_ROWS] {
                    summary { "Each row adds up to " (units::time(summary.wall)) }
                    (self.time_table(ROWS))
                }
                h2 { "Timeline" }
                (self.timeline("What each did when", summary.wall))
            }
            @if summary.tasks > 0 {
                h2 { "Tasks" }
                (self.task_table())
                (percentile_plot("Task time", [(String::new(), &summary.task_times)]))
                (self.position_plot())
                (self.efficiency_plot())
            }
            h2 { "Hosts" }
            p.note { "Speed compares tasks that began at about the same time. The median worker has 1." }
            (self.host_table(ROWS))
            (self.speed_plot())
            @if summary.calls > 0 {
                h2 { "Calls" }
                p.note { "Latency is what the caller saw. Transfer leaves out any wait for a tuple, a message or room." }
                (self.call_plot("Latency", Group::latency))
                (self.call_plot("Transfer", Group::transfer))
                @for (title, by) in self.groupings() { h3 { (title) } (self.call_table(by, ROWS)) }
            }
        };
        document(&format!("A run of {}", self.profile.run.application), &body)
    }

    pub(super) fn answer(&self) -> Markup {
        html! {
            @for finding in &self.findings {
                div.answer {
                    p { strong { (finding.headline) } " " (finding.evidence) }
                    @if !finding.advice.is_empty() { p { (finding.advice) } }
                }
            }
            p.note { (self.settings()) }
        }
    }

    /// The threads in at most `most` rows, none of which mixes workers with others.
    fn rows(&self, most: usize) -> Vec<&[Worker]> {
        let [others, workers] = [&self.summary.others, &self.summary.workers];
        let each = (others.len() + workers.len()).div_ceil(most - 1).max(1);
        others.chunks(each).chain(workers.chunks(each)).collect()
    }

    fn split_plot(&self) -> Markup {
        let rows = self.rows(FIGURE_ROWS);
        let mean = |row: &&[Worker]| {
            let part = |at: usize| row.iter().map(|it| parts(&it.split)[at]).sum::<f64>();
            (row_name(row), std::array::from_fn(|at| part(at) / row.len() as f64))
        };
        stacked("Time by its use", rows.iter().map(mean).collect())
    }

    /// On a scale that runs to `until`.
    pub(super) fn timeline(&self, caption: &str, until: f64) -> Markup {
        let rows = self.rows(ROWS);
        let columns = (CELLS / rows.len().max(1)).min(375);
        let figure = |rows: &[&[Worker]]| {
            let strips = rows.iter().map(|row| Strip::new(row, self.summary.wall, columns));
            let mut blocks: Vec<_> =
                strips.enumerate().flat_map(|(row, it)| it.blocks(row)).collect();
            blocks.push(Block { x: (until, until), y: (0.0, 0.0), kind: 0 });
            let names = Axis::names("", rows.iter().map(|row| row_name(row)));
            let is_marked = blocks.iter().any(|block| block.kind == PARTS.len());
            let legend = Vec::from_iter(PARTS.into_iter().chain(is_marked.then_some(RECOVERY)));
            Plot::new(caption, time_axis(""), names).blocks(&legend, &blocks)
        };
        let each = rows.len().div_ceil(rows.len().div_ceil(FIGURE_ROWS).max(1)).max(1);
        html! { @for rows in rows.chunks(each) { (figure(rows)) } }
    }

    fn position_plot(&self) -> Markup {
        let stretches = stretches(&self.summary.positions, 400);
        let points = stretches.iter().map(|(first, it)| {
            (*first as f64 + (it.tasks - 1) as f64 / 2.0, it.work / it.tasks as f64)
        });
        let order = Axis::linear("tasks, in the order in which they began");
        let order = order.format(|it| {
            if it.fract() == 0.0 { units::count(crate::numbers::whole(it)) } else { String::new() }
        });
        Plot::new("Task cost by position, on a worker of speed 1", order, time_axis(""))
            .lines(&[Series::new("", points)])
    }

    /// Calls cost in proportion to the number of tasks, and the last task in proportion to its length.
    fn efficiency_plot(&self) -> Markup {
        let Self { summary, losses, .. } = self;
        if matches!(self.findings[0].cause, Cause::NoFarm | Cause::Incomplete) {
            return html! {};
        }
        let workers = summary.workers.len() as f64;
        let work = summary.total().computing / workers;
        let length = work * workers / summary.tasks as f64;
        // The bytes are the same, however they are cut up.
        let has_payloads = self.findings.iter().any(|it| it.cause == Cause::LargePayloads);
        let overhead = if has_payloads { 0.0 } else { losses.overhead() };
        let efficiency = |ratio: f64| {
            let longer = length * (ratio - 1.0) * (workers - 1.0) / workers / 2.0;
            let straggling = (losses.straggling * (ratio - 1.0)).max(if ratio > 1.0 {
                longer
            } else {
                f64::MIN
            });
            work / (summary.wall + overhead * (1.0 / ratio - 1.0) + straggling)
        };
        let low = (overhead / work / 10.0).clamp(1e-5, 0.1);
        let high = (work / length).max(2.0);
        let ratios = (0..=100).map(|step| low * (high / low).powf(f64::from(step) / 100.0));
        let curve = Series::new("", ratios.map(|ratio| (ratio * length, efficiency(ratio))));
        let x = Axis::log("mean task length").format(units::time);
        let plot =
            Plot::new("Efficiency against task length", x, Axis::linear("").format(units::percent));
        html! {
            (plot.mark("this run", (length, summary.efficiency())).lines(&[curve]))
            p.note {
                "An estimate for the same work, cut differently: calls cost what they did for each "
                "task, and the wait for the last task grows with its length."
            }
        }
    }

    fn speed_plot(&self) -> Markup {
        let hosts = self.summary.hosts.iter().filter_map(|it| Some((&it.name, it.speed?)));
        let mut hosts: Vec<_> = hosts.collect();
        if hosts.len() < 2 {
            return html! {};
        }
        hosts.sort_by(|a, b| a.1.total_cmp(&b.1));
        hosts.truncate(FIGURE_ROWS);
        let bar = |(row, host): (u32, &(_, f64))| Block {
            x: (0.0, host.1),
            y: (f64::from(row) - 0.4, f64::from(row) + 0.4),
            kind: 0,
        };
        let names = Axis::names("", hosts.iter().map(|host| host.0));
        Plot::new("Relative speed, the slowest first", Axis::linear(""), names)
            .blocks(&[], &Vec::from_iter((0..).zip(&hosts).map(bar)))
    }

    fn call_plot<'a>(&'a self, caption: &str, times: fn(&Group<'a>) -> Histogram) -> Markup {
        let lines = self.commonest_calls(LINES).into_iter().map(|it| (it.name(), times(&it)));
        let lines: Vec<_> = lines.collect();
        percentile_plot(caption, lines.iter().map(|(name, times)| (name.clone(), times)))
    }
}

fn row_name(row: &[Worker]) -> String {
    match row.len() {
        1 => row[0].name.clone(),
        count => format!("{} +{}", row[0].name, count - 1),
    }
}

/// A bar for each name, made of the [`PARTS`].
pub(super) fn stacked(caption: &str, rows: Vec<(String, [f64; 5])>) -> Markup {
    let mut blocks = Vec::new();
    for (row, (_, parts)) in (0_u32..).zip(&rows) {
        let (mut left, y) = (0.0, (f64::from(row) - 0.4, f64::from(row) + 0.4));
        for (kind, part) in parts.iter().enumerate() {
            blocks.push(Block { x: (left, left + part), y, kind });
            left += part;
        }
    }
    let names = Axis::names("", rows.into_iter().map(|row| row.0));
    Plot::new(caption, time_axis(""), names).blocks(&PARTS, &blocks)
}
