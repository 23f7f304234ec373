//! The hosts, with their states, to select and deselect.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use maud::{Markup, html};
use sng_hosts::Source;
use sng_hosts::edit::Action;
use sng_hosts::file::Target;
use sng_hosts::fleet::Way;
use sng_perf::units::bytes;
use sng_plan::{Entry, HostsFile, Origin, Pool};

use super::frame::frame;
use crate::console::Console;
use crate::fingerprint::fingerprint;
use crate::limits::SURVEY_AGE;
use crate::request::{Fields, Reply};

pub fn page(console: &Console, fields: &Fields) -> Result<Reply> {
    let pool = pool(console)?;
    // Asking takes a moment of each host's CPU, so a page that stays open does not ask again.
    let age = if fields.find("live").is_some() { Duration::MAX } else { SURVEY_AGE };
    console.survey.renew(pool.clone(), age)?;
    let file = (pool.origin == Origin::HostsFile).then(|| file(console)).transpose()?;
    let entries =
        file.as_ref().map_or_else(|| lines(&pool), |it| it.1.entries().cloned().collect());
    let is_asking = console.survey.is_under_way();
    let body = html! { form #hosts data-live method="post" action=(console.link("/hosts", &[])) {
        header {
            h1 { "Hosts" }
            span.note { @match &file {
                Some((path, _)) => (path.display()),
                None => @match pool.origin.scheduler() {
                    Some(scheduler) => { "This " (scheduler) " allocation" }
                    None => { "There is no hosts file; " code { "sng addhost" } " starts one." }
                },
            } }
            .actions { button formaction=(console.link("/survey", &[])) disabled[is_asking] {
                @if is_asking { "Asking…" } @else { "Ask again" }
            } }
        }
        @if let Some((_, file)) = &file { input type="hidden" name="version" value=(version(file)); }
        .table { table.wide {
            thead { tr {
                th.label { "Host" } @if file.is_some() { th {} } th.label { "State" } th { "Slots" }
                th.spare { "Cores" } th.spare { "Load" } th.spare { "Free" } th.spare { "Speed" }
            } }
            tbody { @for (line, entry) in entries.iter().enumerate() {
                (row(console, entry, file.is_some().then_some(line)))
            } }
        } }
    } };
    Ok(Reply::Html(frame(console, "/hosts", "Hosts", &body)))
}

/// The hosts that a run would use, and those of the deselected lines.
fn pool(console: &Console) -> Result<Pool> {
    Source::from(console.hosts.clone()).pool_of(|_| true)
}

fn file(console: &Console) -> Result<(PathBuf, HostsFile)> {
    let target = Target(console.hosts.clone());
    Ok((target.path()?, target.read()?))
}

fn lines(pool: &Pool) -> Vec<Entry> {
    let entry =
        |&(host, slots)| Entry { host: Clone::clone(&pool.hosts[host]), slots, selected: true };
    pool.lines.iter().map(entry).collect()
}

/// With a button if it is a `line` of the hosts file.
fn row(console: &Console, Entry { host, slots, selected }: &Entry, line: Option<usize>) -> Markup {
    let state = console.survey.state(host);
    html! { tr.deselected[!selected] {
        td.label title=(host.address) { (host.name) }
        @if let Some(line) = line { td.label {
            @if *selected { button name="deselect" value=(line) { "Deselect" } }
            @else { button name="select" value=(line) { "Select" } }
        } }
        td.label.prose { @match &state {
            None => span.state { "asking" },
            Some(Err(cause)) => { span.state.failed { "down" } " " span.note { (cause) } }
            Some(Ok(vitals)) => { span.state.running { "up" } " " span.note { (way(vitals.way)) } }
        } }
        td { (slots) }
        @if let Some(Ok(vitals)) = &state {
            td.spare { (vitals.cores) } td.spare { (format!("{:.2}", vitals.load)) }
            td.spare { (bytes(vitals.free_memory as f64)) } td.spare { (vitals.score) }
        } @else { td.spare colspan="4" {} }
    } }
}

fn way(way: Way) -> &'static str {
    match way {
        Way::Local => "this machine",
        Way::Agent => "through its agent",
        Way::Slurm => "through Slurm",
        Way::Task => "through the scheduler",
        Way::Ssh => "through ssh",
    }
}

fn version(file: &HostsFile) -> String {
    fingerprint(&file.to_bytes())
}

pub fn choose(console: &Console, form: &Fields) -> Result<Reply> {
    let (path, file) = file(console)?;
    let is_as_shown = version(&file) == form.get("version");
    ensure!(is_as_shown, "{} has changed since it was listed; nothing was changed", path.display());
    let select = form.find("select");
    let line = select.unwrap_or(form.get("deselect")).parse()?;
    ensure!(line < file.entries().count(), "there is no such line");
    let action = if select.is_some() { Action::Select } else { Action::Deselect };
    let change = |now: &mut _| action.apply_as_listed(now, &file, &BTreeSet::from([line]));
    Target(console.hosts.clone()).edit_existing(change)?;
    Ok(Reply::done())
}

pub fn survey(console: &Console, _: &Fields) -> Result<Reply> {
    console.survey.renew(pool(console)?, Duration::ZERO)?;
    Ok(Reply::done())
}
