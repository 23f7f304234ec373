//! How long one 64-byte call takes.

use anyhow::Result;

use crate::child::{Figures, run};
use crate::contest::{Contest, Grid};
use crate::csl::{PLAIN, TCP, describe, module};
use crate::lab::Lab;
use crate::peers::redis::Flavour::Redis;
use crate::verdict::{Target, Unit};

const BARE: &str = "Bare TCP";
const BARE_POLLED: &str = "Bare TCP, polled";

const COLUMNS: &[(&str, &str, Unit)] = &[
    ("Mean", "mean", Unit::Seconds),
    ("p50", "p50", Unit::Seconds),
    ("p90", "p90", Unit::Seconds),
    ("p99", "p99", Unit::Seconds),
    ("p99.9", "p99.9", Unit::Seconds),
];

pub fn call() -> Contest {
    Contest::new("call")
        .side(&describe(PLAIN), |lab| ours(lab, PLAIN))
        .side(&describe(TCP), |lab| ours(lab, TCP))
        .side(BARE, |lab| bare(lab, &[]))
        .side(BARE_POLLED, |lab| bare(lab, &["-DPOLL"]))
        .side("Redis", |lab| Redis.run(lab, &["calls", "queue_redis"], &[&pairs(lab)]))
        .row("One 64 B call: mean time", "mean", Unit::Seconds, Target::AtMost(1.3))
        .between(&describe(TCP), BARE)
        .row("The same", "mean", Unit::Seconds, Target::None)
        .between(&describe(TCP), BARE_POLLED)
        .grid(Grid { corner: "One 64 B call", columns: COLUMNS })
}

fn pairs(lab: &Lab) -> String {
    lab.size(5_000, 50).to_string()
}

fn bare(lab: &Lab, flags: &[&str]) -> Result<Figures> {
    let program = lab.build(lab.command("cc"), &["calls", "queue_socket"], flags)?;
    run(lab.program(&program, &pairs(lab)))
}

fn ours(lab: &Lab, flags: &[&str]) -> Result<Figures> {
    let client = module("client", &lab.cc(&["calls", "queue_space"])?, &pairs(lab));
    run(lab.prun_with(&format!("{client} -> f: store (type = ts);"), flags)?)
}
