//! One run: watching and controlling it.

mod processes;
mod tables;

use anyhow::{Result, bail};
use maud::{Markup, html};
use sng_perf::units::{clock, local_time};
use sng_watch::{self as watch, Control, RunState};

use super::frame::frame;
use super::{output, runs};
use crate::console::Console;
use crate::graph::Graph;
use crate::request::{Fields, Reply};
use crate::runs::Run;

pub fn page(console: &Console, fields: &Fields) -> Result<Reply> {
    let run = console.runs.inspect(fields.get("run"))?;
    let is_live = !run.is_over();
    let action = console.link("/run", &[("run", &run.key)]);
    let body = html! {
        form #run data-live[is_live] method="post" action=(action) {
            header {
                h1 { (run.name()) } (runs::state(&run))
                span.note { (facts(&run)) }
                .actions { (actions(console, &run)) }
            }
            #ending { (ending(console, &run)) }
            @if let Some(snapshot) = run.snapshot.as_deref().filter(|it| !it.processes.is_empty()) {
                (Graph::of_run(snapshot, is_live).draw_to_fit(&console.layouts))
                .columns {
                    div { (processes::by_host(snapshot, is_live)) (tables::waits(snapshot)) }
                    div { (tables::latencies(snapshot)) (tables::recoveries(snapshot)) }
                }
            }
        }
        (output::pane(console, &run))
    };
    Ok(Reply::Html(frame(console, "/", run.name(), &body)))
}

pub fn control(console: &Console, fields: &Fields) -> Result<Reply> {
    let run = console.runs.get(fields.get("run"))?;
    let control = match (fields.get("action"), fields.find("process")) {
        (_, Some(name)) => Control::KillProcess(name.into()),
        ("suspend", _) => Control::Suspend,
        ("resume", _) => Control::Resume,
        ("kill", _) => Control::Kill,
        _ => bail!("A run can be suspended, resumed or killed."),
    };
    watch::control(&run.summary.id, control)?;
    Ok(Reply::done())
}

fn facts(run: &Run) -> String {
    let summary = &run.summary;
    let times = [clock(summary.elapsed_s), format!("started {}", local_time(summary.started))];
    let times = times.into_iter().filter(|_| summary.started > 0);
    let id = Some(summary.id.clone()).filter(|id| !id.is_empty());
    Vec::from_iter(times.chain(id)).join(" · ")
}

fn actions(console: &Console, run: &Run) -> Markup {
    let is_paused = matches!(run.summary.state, RunState::Suspended | RunState::Stopped);
    html! {
        @if run.is_over() {
            @if let Some(launch) = &run.launch {
                a.button href=(console.link("/application", &[("file", &launch.file)])) {
                    "Edit or run again"
                }
            }
            @if let Some(file) = console.runs.report_of(run) {
                a.button.main href=(console.link("/report", &[("file", &file)])) { "Report" }
            }
        } @else if !run.summary.id.is_empty() {
            @if is_paused { button name="action" value="resume" { "Resume" } }
            @else { button name="action" value="suspend" { "Suspend" } }
            button.danger name="action" value="kill" data-confirm={ "Kill " (run.name()) "?" } {
                "Kill"
            }
        }
    }
}

fn ending(console: &Console, run: &Run) -> Markup {
    let summary = &run.summary;
    let is_unreported = run.is_over() && console.runs.report_of(run).is_none();
    html! {
        @if let Some(ending) = summary.ending.as_ref().filter(|it| it.status != 0) {
            p.problem { "Exit status " (ending.status) ": " (ending.text) }
        }
        @if let Some(path) = run.profile_path().filter(|_| is_unreported) {
            p.note {
                "It was recorded in " code { (path.display()) } ", which is outside the console's directory, "
                "is empty or has changed since. " code { "sng report" } " opens any profile."
            }
        }
    }
}
