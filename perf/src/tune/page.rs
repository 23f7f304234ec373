//! A search's report, as one HTML page.

use maud::html;
use sng_record::Histogram;

use super::guide::Guide;
use super::tried::Tried;
use super::tuning::Tuning;
use crate::page::{Axis, Block, Markup, Plot, Series, document};
use crate::units;

/// The bars of a histogram in each factor of ten.
const BARS: f64 = 12.0;

impl Tuning {
    /// A page that opens offline.
    pub fn html(&self) -> String {
        let answer = self.answer();
        let body = html! {
            div.answer {
                p { strong { (answer[0]) } }
                @for line in &answer[1..] { p { (line) } }
            }
            @if !self.csl.is_empty() { pre { (self.csl.join("\n")) } }
            @for knob in 0..self.history.knobs.len() { (self.time_along(knob)) }
            h2 { "Tasks and calls" }
            p.note {
                "A row for each setting."
                @if self.history.tried.iter().any(|tried| tried.sample.is_some()) {
                    " Tasks should be far longer than calls, and far shorter than the run."
                }
            }
            (self.histograms("Task time", 0, |tried| &tried.task_times))
            (self.histograms("Call latency, with any wait for a tuple", 1, |tried| &tried.call_times))
            h2 { "The settings tried" }
            (self.table())
            ul { @for failure in self.failures() { li { (failure) } } }
        };
        document(&format!("Tuning {}", self.application), &body)
    }

    fn time_along(&self, knob: usize) -> Markup {
        let Some((best, time)) = self.history.best() else { return html! {} };
        let line = self.history.line(&best.setting, knob);
        let measured = line.iter().filter_map(|it| Some((it.setting[knob] as f64, it.time()?)));
        let mut series = vec![Series::new("measured", measured.clone())];
        if let Some(guide) = Guide::new(&self.history).filter(|guide| guide.covers(knob)) {
            // Far from the best, the model's times would flatten all that matters.
            let ceiling = measured.fold(time * 2.0, |most, point| point.1.max(most)) * 1.1;
            let predicted = guide.along(&best.setting, knob);
            let stretches = predicted.split(|it| it.1 > ceiling);
            let shown = stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default();
            series.insert(
                0,
                Series::new("the model", shown.iter().map(|it| (it.0[knob] as f64, it.1))),
            );
        }
        let name = self.history.knobs[knob].name();
        Plot::new(
            &format!("Run time by {name}"),
            Axis::log(&name),
            Axis::linear("").format(units::time),
        )
        .mark("best", (best.setting[knob] as f64, time))
        .lines(&series)
    }

    /// One histogram under another, on the same scale of time.
    fn histograms(&self, caption: &str, colour: usize, of: fn(&Tried) -> &Histogram) -> Markup {
        let rows: Vec<_> = self.in_order().into_iter().filter(|it| !of(it).is_empty()).collect();
        if rows.is_empty() {
            return html! {};
        }
        let mut blocks = Vec::new();
        for (row, tried) in rows.iter().enumerate() {
            let mut bars: Vec<(f64, f64)> = Vec::new();
            for (time, count) in of(tried).buckets() {
                let bar = (units::seconds(time.max(1)).log10() * BARS).floor();
                match bars.last_mut() {
                    Some(last) if last.0 == bar => last.1 += count as f64,
                    _ => bars.push((bar, count as f64)),
                }
            }
            let tallest = bars.iter().fold(1.0, |most, bar| bar.1.max(most));
            let (edge, floor) = (|bar: f64| 10f64.powf(bar / BARS), row as f64 + 0.45);
            // Even one value shows, since a lone long task is what ends a run late.
            let top = |count: f64| floor - 0.1 - 0.75 * count / tallest;
            blocks.extend(bars.into_iter().map(|(bar, count)| Block {
                x: (edge(bar), edge(bar + 1.0)),
                y: (top(count), floor),
                kind: colour,
            }));
        }
        let label = |tried: &&Tried| {
            let values: Vec<_> = tried.setting.iter().map(u64::to_string).collect();
            let mark = match tried.failure {
                Some(_) => "bad: ",
                None if self.best() == Some(&tried.setting) => "best: ",
                None => "",
            };
            format!("{mark}{}", values.join(", "))
        };
        let names: Vec<_> = self.history.knobs.iter().map(super::Knob::name).collect();
        let settings = Axis::names(&names.join(", "), rows.iter().map(label));
        Plot::new(caption, Axis::log("").format(units::time), settings).blocks(&[], &blocks)
    }
}
