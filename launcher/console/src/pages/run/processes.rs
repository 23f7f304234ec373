//! A run's processes, as a square each beside their host.

use std::collections::HashMap;

use maud::{Markup, html};
use sng_watch::{Process, ProcessState, Snapshot};

use super::tables::first_rows;
use crate::limits::SQUARES;
use crate::tally::{STATES, tally};

pub fn by_host(run: &Snapshot, is_live: bool) -> Markup {
    let mut on = HashMap::<&str, Vec<&Process>>::new();
    run.processes.iter().for_each(|process| on.entry(&process.host).or_default().push(process));
    let hosts = run.summary.hosts.iter().filter_map(|host| on.remove_entry(host.as_str()));
    let has_squares = run.processes.len() <= SQUARES;
    let seen = STATES.iter().filter(|&&state| run.processes.iter().any(|it| it.state == state));
    let failed = run.processes.iter().filter(|process| process.state == ProcessState::Failed);
    let failed = failed.map(|it| [&it.name, &it.host, it.ending.as_deref().unwrap_or("")]);
    html! { section #processes {
        h2 { "Processes by host" }
        @for (host, processes) in hosts {
            .host {
                b { (host) } span.note { (tally(processes.iter().copied())) }
                @if has_squares { .squares { @for it in processes { (square(it, is_live)) } } }
            }
        }
        @if has_squares {
            ul.legend.note {
                @for state in seen { li { i class=(state) {} (state) } }
                @if is_live { li { "Click one to kill it." } }
            }
        }
        (first_rows(["Failed", "On", "How"], 3, failed.map(|row| row.map(String::from))))
    } }
}

fn square(process: &Process, is_live: bool) -> Markup {
    use ProcessState::{Blocked, Running, Suspended};
    let Process { name, state, .. } = process;
    let is_alive = is_live && matches!(state, Running | Blocked | Suspended);
    let pid = process.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
    html! {
        button class=(state) name="process" value=(name) disabled[!is_alive]
            title={ (name) ": " (state) (pid) } data-confirm={ "Kill " (name) "?" } {}
    }
}
