//! What stored tuples cost in memory, and whether memory grows with the data that passes through.

use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use nix::unistd::Pid;

use crate::child::{Child, Figures};
use crate::contest::{Contest, OURS};
use crate::csl::PLAIN;
use crate::lab::Lab;
use crate::peers::redis::Flavour;
use crate::verdict::{Target, Unit};
use crate::{modules, observe};

pub fn tuples() -> Contest {
    let peer = |flavour: Flavour| {
        move |lab: &Lab| {
            let server = flavour.start(lab)?;
            let client = server.client(&["hoard_redis"], &[], &count(lab).to_string())?;
            hoard(lab, client, |_| Ok(server.pid()))
        }
    };
    let held =
        "10 million tuples, 12 B names and 64 B values: memory of each, shared pages included";
    let kept = "The same: the share still resident 2 s after all are taken";
    Contest::new("memory-tuples")
        .rounds(1)
        .side(OURS, |lab| {
            let client = modules::item("client", &format!("hoard {}", count(lab)));
            let mut prun = lab.prun_with(&format!("{client} -> f: store (type = ts);"), PLAIN)?;
            hoard(lab, Child::start(&mut prun)?, observe::daemon)
        })
        .side("Redis", peer(Flavour::Redis))
        .side("Valkey", peer(Flavour::Valkey))
        .row(held, "each", Unit::Bytes, Target::Ceiling(128.0))
        .row(kept, "kept", Unit::Percent, Target::Ceiling(5.0))
}

/// Compares every process's private memory under ten times the data with that under the usual.
/// `peaks` runs the work at the given multiple of its size, through [`private_peaks`].
pub fn growth(
    name: &'static str,
    work: &str,
    peaks: fn(&Lab, usize) -> Result<Figures>,
) -> Contest {
    let work = format!("{work}: private memory of the process that grows most");
    Contest::new(name)
        .rounds(1)
        .side("Tenfold", move |lab| peaks(lab, 10))
        .side("Usual", move |lab| peaks(lab, 1))
        .row(&work, "private.*", Unit::Bytes, Target::AtMost(1.1))
}

pub fn private_peaks(mut prun: Command) -> Result<Figures> {
    observe::private_peaks(Child::start(&mut prun)?)
}

fn count(lab: &Lab) -> usize {
    lab.size(10_000_000, 20_000)
}

/// `server` finds the process that holds the tuples, given the client's.
fn hoard(lab: &Lab, mut client: Child, server: impl Fn(Pid) -> Result<Pid>) -> Result<Figures> {
    let resident = |client| observe::held_bytes(server(client)?);
    let empty = client.at_checkpoint(resident)?;
    let growth = client.at_checkpoint(resident)? - empty;
    let emptied = client.at_checkpoint(|client| {
        thread::sleep(Duration::from_millis(lab.size(2_000, 0) as u64));
        resident(client)
    })?;
    client.figures()?;
    let kept = 100.0 * (emptied - empty).max(0.0) / growth;
    Ok([("each".into(), growth / count(lab) as f64), ("kept".into(), kept)].into())
}
