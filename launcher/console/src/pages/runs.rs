//! The list of runs.

use std::cmp::Reverse;

use anyhow::Result;
use maud::{Markup, html};
use sng_perf::units::{clock, local_time};

use super::frame::frame;
use crate::console::Console;
use crate::request::{Fields, Reply};
use crate::runs::Run;

pub fn page(console: &Console, _: &Fields) -> Result<Reply> {
    let mut runs = console.runs.all()?;
    runs.reverse();
    runs.sort_by_cached_key(|run| (run.name().to_lowercase(), Reverse(run.summary.started)));
    let (ended, live): (Vec<_>, Vec<_>) = runs.iter().partition(|run| run.is_over());
    let body = html! {
        h1 { "Runs" }
        #runs data-live {
            @if live.is_empty() {
                p.note {
                    "Nothing is running. Start one of the "
                    a href=(console.link("/applications", &[])) { "applications" }
                    ", or " code { "sng prun" } " in a shell on this machine."
                }
            } @else { (table(console, &live)) }
            @if !ended.is_empty() { h2 { "Ended" } (table(console, &ended)) }
        }
    };
    Ok(Reply::Html(frame(console, "/", "Runs", &body)))
}

fn table(console: &Console, runs: &[&Run]) -> Markup {
    html! { .table { table.wide {
        thead { tr {
            th.label { "Application" } th.label { "State" } th { "Elapsed" }
            th.spare { "Processes" } th.spare { "Hosts" } th.label.spare { "Started" }
            th.label.spare { "Id" } th {}
        } }
        tbody { @for run in runs {
            @let summary = &run.summary;
            tr id={ "run-" (run.key) } {
                td.label { a href=(console.link("/run", &[("run", &run.key)])) { (run.name()) } }
                td.label { (state(run)) }
                td { (clock(summary.elapsed_s)) }
                td.spare { @if !run.is_over() { (summary.running) " of " } (summary.modules) }
                td.spare { (summary.hosts.len()) }
                td.label.spare { @if summary.started > 0 { (local_time(summary.started)) } }
                td.label.spare.note { (summary.id) }
                td { @if let Some(file) = console.runs.report_of(run) {
                    a href=(console.link("/report", &[("file", &file)])) { "Report" }
                } }
            }
        } }
    } } }
}

/// One word, in the colour of its kind.
pub fn state(run: &Run) -> Markup {
    let word = run.state();
    html! { span class={ "state " (word) } { (word) } }
}
