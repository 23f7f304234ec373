//! One client and one space.

use anyhow::Result;

use crate::child::{Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::module;
use crate::lab::Lab;
use crate::modules;
use crate::payload::MIB;
use crate::peers::redis::Flavour::{Redis, Valkey};
use crate::verdict::{Target, Unit};

pub fn pipelined() -> Contest {
    let args = |lab: &Lab| format!("64 {}", lab.size(2_000, 20));
    let work = "64 B put and get, pipelined 64 deep: calls";
    Contest::new("pipelined")
        .side(OURS, move |lab| {
            alone(lab, &modules::item("client", &format!("pipelined {}", args(lab))))
        })
        .side("Redis", move |lab| Redis.run(lab, &["pipelined_redis"], &[&args(lab)]))
        .side("Valkey", move |lab| Valkey.run(lab, &["pipelined_redis"], &[&args(lab)]))
        .row(work, "rate", Unit::PerSecond, Target::AtLeast(4.0))
}

pub fn large() -> Contest {
    let args = |lab: &Lab| format!("{MIB} {}", lab.size(300, 5));
    Contest::new("large-tuples")
        .side(OURS, move |lab| {
            alone(lab, &module("client", &lab.cc(&["put_get", "queue_space"])?, &args(lab)))
        })
        .side("Redis", move |lab| Redis.run(lab, &["put_get", "queue_redis"], &[&args(lab)]))
        .side("Valkey", move |lab| Valkey.run(lab, &["put_get", "queue_redis"], &[&args(lab)]))
        .row("1 MiB put and get: calls", "rate", Unit::PerSecond, Target::AtLeast(1.6))
}

pub fn get_among_tuples() -> Contest {
    let crowded = |lab: &Lab| lookup(lab, lab.size(500_000, 2_000), 0);
    gets(Contest::new("get-tuples").side("Crowded", crowded), "among 500,000 other tuples")
}

pub fn get_among_waiters() -> Contest {
    let crowded = |lab: &Lab| lookup(lab, 0, 1_000);
    gets(Contest::new("get-waiters").side("Crowded", crowded), "with 1,000 waiters on other names")
}

fn gets(crowded: Contest, setting: &str) -> Contest {
    let mut contest = crowded.side("Empty", |lab| lookup(lab, 0, 0));
    for (by, figure) in [("name", "name"), ("prefix", "prefix"), ("`*`", "any")] {
        let work = format!("A get by {by} {setting}");
        contest = contest.row(&work, figure, Unit::Seconds, Target::AtMost(1.5));
    }
    contest
}

fn lookup(lab: &Lab, tuples: usize, waiters: usize) -> Result<Figures> {
    let crowd = modules::item("crowd", &format!("crowd {tuples} {waiters}"));
    let args = format!("{tuples} {}", lab.size(2_000, 50));
    let client = module("client", &lab.cc(&["lookup"])?, &args);
    run(lab.prun(&format!("{crowd} -> f: store (type = ts), signals -> {client};"))?)
}

fn alone(lab: &Lab, client: &str) -> Result<Figures> {
    run(lab.prun(&format!("{client} -> f: store (type = ts);"))?)
}
