//! A run's waits, latencies and recoveries.

use maud::{Markup, html};
use sng_perf::page::Table;
use sng_perf::units::{clock, count, time};
use sng_watch::{Latency, Snapshot};

use crate::limits::ROWS;

pub fn waits(run: &Snapshot) -> Markup {
    let waits = run.objects.iter().flat_map(|object| {
        object.waits().into_iter().map(|wait| [wait.who(), wait.what(), object.name.clone()])
    });
    let waits = Vec::from_iter(waits);
    html! { section #waits {
        @if run.summary.ending.is_none() || !waits.is_empty() {
            h2 { "Who waits for what" }
            @if waits.is_empty() { p.note { "Nobody is waiting." } }
            (first_rows(["Who", "For", "On"], 3, waits))
        }
    } }
}

pub fn latencies(run: &Snapshot) -> Markup {
    let row = |latency: &Latency| {
        let &Latency { p50_us, p90_us, p99_us, max_us, of, .. } = latency;
        let [p50, p90, p99, max] = [p50_us, p90_us, p99_us, max_us].map(|us| time(us / 1e6));
        [of.to_string(), latency.module.clone(), latency.object.clone(), p50, p90, p99, max]
    };
    let measures = std::collections::BTreeSet::from_iter(run.latencies.iter().map(|it| it.of));
    let headings = ["Time of", "Module", "At", "p50", "p90", "p99", "Max"];
    html! { section #latencies {
        h2 { "Latency" }
        (first_rows(headings, 3, run.latencies.iter().map(row)))
        p.note {
            @if measures.is_empty() { "No times have been sampled." }
            @for measure in measures { b { (measure) } ": " (measure.meaning()) ". " }
        }
    } }
}

pub fn recoveries(run: &Snapshot) -> Markup {
    let rows = run.recoveries.iter().rev().map(|it| [clock(it.at_s), it.text.clone()]);
    html! { section #recoveries {
        @if run.recovery_count > 0 {
            h2 { "Recoveries: " (count(run.recovery_count)) }
            (first_rows(["After", "What happened"], 2, rows))
        }
    } }
}

/// Nothing if there are no rows. The first `labels` columns hold words, and the others numbers.
pub fn first_rows<const N: usize>(
    headings: [&str; N],
    labels: usize,
    rows: impl IntoIterator<Item = [String; N]>,
) -> Markup {
    let (mut table, mut rows) = (Table::new(&headings, labels), rows.into_iter());
    rows.by_ref().take(ROWS).for_each(|row| table.row(row));
    let more = rows.count();
    html! {
        @if !table.is_empty() { (table) }
        @if more > 0 { p.note { "And " (count(more as u64)) " more." } }
    }
}
