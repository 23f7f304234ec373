//! Runs as lines of text, for printing once and for the live view.

use sng_perf::page::{Table, printable};
use sng_perf::units::{bytes, clock, local_time, time};
use sng_watch::{Control, Latency, Object, Process, Snapshot, Summary};

/// The latest recoveries that are listed.
const RECOVERIES_LISTED: usize = 5;

/// A heading, then one line for each run.
pub fn list(runs: &[Summary]) -> Vec<String> {
    if runs.is_empty() {
        return vec!["You have no runs on this machine.".into()];
    }
    let row = |run: &Summary| {
        let known = |text: String| if run.started == 0 { "-".into() } else { text };
        [
            run.id.clone(),
            known(run.application.clone()),
            run.state.to_string(),
            known(run.hosts.len().to_string()),
            known(format!("{} of {}", run.running, run.modules)),
            known(local_time(run.started)),
            known(clock(run.elapsed_s)),
            run.pid.to_string(),
        ]
    };
    let heading = ["ID", "APPLICATION", "STATE", "HOSTS", "RUNNING", "STARTED", "ELAPSED", "PID"];
    Table::of(heading, runs.iter().map(row)).lines()
}

/// The last lines are the processes, one each.
pub fn details(run: &Snapshot) -> Vec<String> {
    let mut lines = list(std::slice::from_ref(&run.summary));
    let heading =
        ["OBJECT", "KIND", "HOST", "ITEMS", "SIZE", "PUTS/S", "TAKES/S", "READS/S", "IN+OUT"];
    lines.extend(section(heading, run.objects.iter().map(object)));
    lines.extend(section(["WAITING ON", "FOR", "WHO"], run.objects.iter().flat_map(waits)));
    let heading = ["TIME OF", "MODULE", "AT", "P50", "P90", "P99", "MAX", "SAMPLES"];
    lines.extend(section(heading, run.latencies.iter().map(latency)));
    let latest = run.recoveries.iter().rev().take(RECOVERIES_LISTED).rev();
    let heading = ["AFTER", &format!("RECOVERIES: {}", run.recovery_count)];
    lines.extend(section(heading, latest.map(|it| [clock(it.at_s), it.text.clone()])));
    let heading = ["PROCESS", "STATE", "HOST", "PID", "ELAPSED", "PROGRAM", ""];
    lines.extend(section(heading, run.processes.iter().map(process)));
    lines
}

pub fn done(control: &Control, run: &Summary) -> String {
    let done = match control {
        Control::Suspend => "suspended".into(),
        Control::Resume => "resumed".into(),
        Control::KillProcess(name) => format!("killed {name} of"),
        Control::Kill => "killed".into(),
    };
    format!("{done} {}", title(run))
}

pub fn title(run: &Summary) -> String {
    printable(format!("{} {}", run.application, run.id).trim_start())
}

fn object(object: &Object) -> [String; 9] {
    let rates = &object.per_second;
    [
        object.name.clone(),
        object.kind.to_string(),
        object.host.clone(),
        object.items.to_string(),
        bytes(object.bytes as f64),
        format!("{:.0}", rates.puts),
        format!("{:.0}", rates.takes),
        format!("{:.0}", rates.reads),
        format!("{}/s", bytes(rates.bytes_in + rates.bytes_out)),
    ]
}

/// One row for each distinct wait.
fn waits(object: &Object) -> impl Iterator<Item = [String; 3]> {
    object.waits().into_iter().map(|wait| [object.name.clone(), wait.what(), wait.who()])
}

fn latency(latency: &Latency) -> [String; 8] {
    let &Latency { p50_us, p90_us, p99_us, max_us, count, of, .. } = latency;
    let [p50, p90, p99, max] = [p50_us, p90_us, p99_us, max_us].map(|us| time(us / 1e6));
    let (module, object) = (latency.module.clone(), latency.object.clone());
    [of.to_string(), module, object, p50, p90, p99, max, count.to_string()]
}

fn process(process: &Process) -> [String; 7] {
    [
        process.name.clone(),
        process.state.to_string(),
        process.host.clone(),
        process.pid.map_or("-".into(), |pid| pid.to_string()),
        clock(process.elapsed_s),
        process.program.clone(),
        process.ending.clone().unwrap_or_default(),
    ]
}

/// A blank line and a table, if there are any rows.
fn section<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let table = Table::of(heading, rows);
    if table.is_empty() { Vec::new() } else { [vec![String::new()], table.lines()].concat() }
}
