//! Two runs, side by side.

use std::fmt;

use maud::html;
use serde_json::{Value, json};
use sng_record::Histogram;

use super::calls::By;
use super::html::stacked;
use super::tables::PARTS;
use super::text::{paragraph, section};
use super::{JSON_FORMAT, Report};
use crate::Summary;
use crate::page::{Table, document, percentile_plot};
use crate::units::{bytes, count, number, percent, time};

/// One run of each cannot tell a smaller difference from noise.
const NOISE: f64 = 0.03;

const CALL_ROWS: usize = 32;

/// Two named runs. It displays as text.
pub struct Comparison {
    names: [String; 2],
    reports: [Report; 2],
}

impl Comparison {
    /// The second run is judged against the first.
    pub fn new(names: [String; 2], reports: [Report; 2]) -> Self {
        Self { names, reports }
    }

    fn each<T>(&self, figure: impl Fn(&Report) -> T) -> [T; 2] {
        self.reports.each_ref().map(figure)
    }

    fn named(&self) -> impl Iterator<Item = (&String, &Report)> {
        self.names.iter().zip(&self.reports)
    }

    /// The first run's time over the second's, if both completed.
    fn speedup(&self) -> Option<f64> {
        let [before, after] = self.each(|it| it.summary.wall);
        let completed = self.reports.iter().all(|it| it.profile.run.failure.is_none());
        (completed && before > 0.0 && after > 0.0).then(|| before / after)
    }

    fn verdict(&self) -> String {
        let ([first, second], [before, after]) =
            (&self.names, self.each(|it| time(it.summary.wall)));
        let verdict = match self.speedup() {
            None => return "A run did not complete, so their times cannot be compared.".into(),
            Some(it) if it.ln().abs() < NOISE => format!("{second} is about as fast as {first}"),
            Some(it) if it > 1.0 => format!("{second} is {} times as fast as {first}", number(it)),
            Some(it) => format!("{second} takes {} times as long as {first}", number(1.0 / it)),
        };
        format!("{verdict}: {after} against {before}.")
    }

    /// The settings that differ, and the part of a worker's time that changed most.
    fn explanation(&self) -> String {
        let [before, after] = self.each(|it| {
            let (factor, threshold) = it.chunking().unwrap_or_default();
            [
                ("the application", it.profile.run.application.clone()),
                ("factor", factor.to_string()),
                ("threshold", threshold.to_string()),
                ("the processor count", it.profile.run.processors.to_string()),
                ("the number of hosts", it.profile.hosts.len().to_string()),
                ("the flags", it.flags()),
                ("the drivers", it.drivers()),
                ("the release", it.profile.run.release.clone()),
            ]
        });
        let changes = before.iter().zip(after).filter(|(before, after)| before.1 != after.1);
        let changes = changes.map(|((name, from), (_, to))| format!("{name} from {from} to {to}"));
        let settings = match Vec::from_iter(changes).join("; ") {
            none if none.is_empty() => "Their settings are the same.".into(),
            changes => format!("Changed: {changes}."),
        };
        let [before, after] = self.each(mean_parts);
        let change = |&part: &usize| (before[part] - after[part]).abs();
        let differs = self.are_farms() && self.speedup().is_some_and(|it| it.ln().abs() >= NOISE);
        match (0..PARTS.len()).max_by(|a, b| change(a).total_cmp(&change(b))).filter(|_| differs) {
            Some(part) => format!(
                "{settings} The greatest difference is in {}, from {} to {} for each worker.",
                PARTS[part],
                time(before[part]),
                time(after[part])
            ),
            None => settings,
        }
    }

    fn are_farms(&self) -> bool {
        self.reports.iter().all(|it| it.summary.is_farm)
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["", &self.names[0], &self.names[1], "ratio"], 1);
        let mut row = |name: &str, [before, after]: [f64; 2], show: fn(f64) -> String| {
            let ratio = if before > 0.0 { number(after / before) } else { "-".into() };
            table.row([name.into(), show(before), show(after), ratio]);
        };
        let of = |figure: &dyn Fn(&Summary) -> f64| self.each(|it| figure(&it.summary));
        let whole = |it| count(crate::numbers::whole(it));
        row("time", of(&|it| it.wall), time);
        if self.are_farms() {
            row("workers", of(&|it| it.workers.len() as f64), whole);
            row("efficiency", of(&Summary::efficiency), percent);
            for (part, name) in PARTS.iter().enumerate() {
                row(&format!("{name}, each"), self.each(|it| mean_parts(it)[part]), time);
            }
            row("tasks", of(&|it| it.tasks as f64), whole);
            for at in [50.0, 99.0] {
                row(&format!("task p{at}"), of(&|it| it.task_times.seconds(at)), time);
            }
        }
        row("calls", of(&|it| it.calls as f64), whole);
        row("bytes", of(&|it| it.bytes as f64), bytes);
        let theirs = self.reports[1].calls(By::Object);
        for ours in self.reports[0].commonest_calls(CALL_ROWS / 2) {
            let Some(theirs) = theirs.iter().find(|it| it.name() == ours.name()) else { continue };
            let times = [ours.latency(), theirs.latency()];
            for at in [50.0, 99.0] {
                row(
                    &format!("{} p{at}", ours.name()),
                    times.each_ref().map(|it| it.seconds(at)),
                    time,
                );
            }
        }
        table
    }

    /// Both reports, and the verdict.
    pub fn json(&self) -> Value {
        json!({
            "format": JSON_FORMAT,
            "verdict": format!("{} {}", self.verdict(), self.explanation()),
            "speedup": self.speedup(),
            "runs": self.each(Report::json),
        })
    }

    /// A page that opens offline.
    pub fn html(&self) -> String {
        let longest = self.reports.iter().fold(0.0, |most, it| it.summary.wall.max(most));
        let plot = |caption, times: fn(&Summary) -> &Histogram| {
            percentile_plot(
                caption,
                self.named().map(|(name, it)| (name.clone(), times(&it.summary))),
            )
        };
        let body = html! {
            div.answer { p { strong { (self.verdict()) } } p { (self.explanation()) } }
            (self.table())
            @if self.are_farms() {
                @let rows = self.named().map(|(name, it)| (name.clone(), mean_parts(it)));
                (stacked("The average worker's time", rows.collect()))
            }
            @for (name, report) in self.named() {
                h2 { (name) }
                (report.answer())
                (report.timeline("Timeline", longest))
            }
            h2 { "Distributions" }
            @if self.are_farms() { (plot("Task time", |it| &it.task_times)) }
            (plot("Latency of all calls", |it| &it.call_times))
            (plot("The same, less any wait for a tuple", |it| &it.transfer_times))
        };
        document(&format!("Two runs of {}", self.reports[0].profile.run.application), &body)
    }
}

fn mean_parts(report: &Report) -> [f64; 5] {
    report.shares().map(|share| share * report.summary.wall)
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        paragraph(f, "", &self.verdict())?;
        paragraph(f, "  ", &self.explanation())?;
        section(f, "Side by side", &self.table())?;
        self.named().try_for_each(|(name, report)| {
            writeln!(f)?;
            paragraph(f, "", &format!("{name}: {}", report.settings()))?;
            report.write_answer(f)
        })
    }
}
