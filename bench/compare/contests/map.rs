//! `sng map` against the other ways to run a command for each item.

use std::process::Command;

use anyhow::Result;

use crate::child::{Child, Figures, run, timed};
use crate::contest::{Contest, OURS};
use crate::lab::Lab;
use crate::observe;
use crate::peers::{python, tools};
use crate::verdict::{Target, Unit};

const JOBS: &str = "2";

pub fn all() -> Vec<Contest> {
    vec![trivial_commands(), memory()]
}

/// A line of bash in which `"$0"` is `sng`, and which reads the numbers up to `count`.
fn fed(lab: &Lab, count: usize, line: &str) -> Command {
    let mut command = lab.command("bash");
    command.args(["-o", "pipefail", "-c", &format!("seq {count} | {line}")]).arg(&lab.sng);
    command
}

fn rate(lab: &Lab, count: usize, line: &str) -> Result<Figures> {
    let count = lab.size(count, 20);
    Ok([("rate".into(), count as f64 / timed(fed(lab, count, line))?.0)].into())
}

fn trivial_commands() -> Contest {
    const PEERS: [(&str, f64); 3] =
        [("`xargs -P`", 0.9), ("GNU parallel", 5.0), ("HyperQueue", 1.0)];
    // The slower get fewer items, so that all take about as long.
    let contest = Contest::new("map-true")
        .rounds(5)
        .side(OURS, |lab| rate(lab, 10_000, &format!("\"$0\" map --local -j {JOBS} /bin/true")))
        .side(PEERS[0].0, |lab| rate(lab, 10_000, &format!("xargs -n 1 -P {JOBS} /bin/true")))
        .side(PEERS[1].0, |lab| {
            tools::version("parallel")?;
            rate(lab, 1_500, &format!("parallel -j {JOBS} /bin/true"))
        })
        .side(PEERS[2].0, |lab| {
            let mut command = lab.command("python3");
            command.arg(python::script(lab, "hyperqueue_true.py", &["hyperqueue"])?);
            command.args([&lab.size(3_000, 20).to_string(), JOBS]).env("TQDM_DISABLE", "1");
            run(command)
        });
    PEERS.into_iter().fold(contest, |contest, (peer, ratio)| {
        let work = "`sng map` of `/bin/true`, two at a time";
        contest.row(work, "rate", Unit::PerSecond, Target::AtLeast(ratio)).between(OURS, peer)
    })
}

fn memory() -> Contest {
    let peaks = |lab: &Lab, count: usize| {
        let line = format!("\"$0\" map -j {JOBS} --dry-run true | wc -l | grep -qx {count}");
        observe::total_peak(Child::start(&mut fed(lab, count, &line))?)
    };
    let work = "`sng map --dry-run`: peak memory of all its processes";
    Contest::new("map-memory")
        .rounds(3)
        .side("Ten million items", move |lab| peaks(lab, lab.size(10_000_000, 20_000)))
        .side("One million", move |lab| peaks(lab, lab.size(1_000_000, 2_000)))
        .row(work, "total", Unit::Bytes, Target::AtMost(1.2))
}
