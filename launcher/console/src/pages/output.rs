//! The output of a run that was started here. The page holds only the lines that are in view.

use std::sync::Arc;

use anyhow::{Context, Result};
use maud::{Markup, html};
use serde_json::json;

use crate::console::Console;
use crate::launch::Launch;
use crate::limits::WINDOW_LINES;
use crate::lock::lock;
use crate::request::{Fields, Reply};
use crate::runs::Run;

pub fn pane(console: &Console, run: &Run) -> Markup {
    let link = |route| console.link(route, &[("run", &run.key)]);
    html! {
        @if let Some(launch) = &run.launch {
            h2 {
                "Output " span #extent.note {}
                a.aside href=(link("/output.txt")) download={ (run.name()) ".txt" } { "Download" }
            }
            p.note { code { (launch.command_line) } }
            #output data-source=(link("/output")) tabindex="0" role="log" aria-live="off" {
                div { pre {} }
            }
        } @else {
            h2 { "Output" }
            p.note {
                "It goes to the shell that started this run"
                @if !run.summary.directory.is_empty() { ", in " code { (run.summary.directory) } }
                "."
            }
        }
    }
}

/// `count` lines, starting at `from` or else ending at the last.
pub fn window(console: &Console, fields: &Fields) -> Result<Reply> {
    let launch = launch(console, fields)?;
    // Before the lines, so that none can come after those of a run that is called over.
    let is_over = launch.exit.get().is_some();
    let output = lock(&launch.output);
    let kept = output.kept();
    let count = fields.get("count").parse().unwrap_or(WINDOW_LINES).min(WINDOW_LINES);
    let from = fields.get("from").parse().unwrap_or(usize::MAX);
    let from = from.min(kept.end.saturating_sub(count)).max(kept.start);
    let lines = Vec::from_iter((from..from + count).map_while(|number| output.line(number)));
    let window = json!({
        "first": kept.start, "end": kept.end, "from": from, "lines": lines, "isOver": is_over,
    });
    Ok(Reply::File("application/json", window.to_string().into()))
}

pub fn whole(console: &Console, fields: &Fields) -> Result<Reply> {
    let bytes = lock(&launch(console, fields)?.output).bytes();
    Ok(Reply::File("text/plain; charset=utf-8", bytes))
}

fn launch(console: &Console, fields: &Fields) -> Result<Arc<Launch>> {
    console.runs.get(fields.get("run"))?.launch.context("This run was started from a shell.")
}
