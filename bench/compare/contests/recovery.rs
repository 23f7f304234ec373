//! What `--ft` costs a farm, and how soon it has a dead worker's task running again.

use std::process::Stdio;

use anyhow::Result;

use super::{OURS, farms, memory};
use crate::child::Figures;
use crate::contest::Contest;
use crate::farm::System::Synergy;
use crate::farm::{BATCH_TCP, Farm, PLAIN, TCP};
use crate::lab::{Lab, module, run, slave};
use crate::verdict::{Target, Unit};

pub fn all() -> Vec<Contest> {
    let mut contests =
        Vec::from([cost("ft-plain", PLAIN), cost("ft-tcp", TCP), cost("ft-batch-tcp", BATCH_TCP)]);
    let work = "From a worker's death to its task running again";
    contests.extend([
        Contest::new("ft-revival")
            .side(OURS, revival)
            .row(work, "delay", Unit::Seconds, Target::Ceiling(0.1))
            .row("The same: the longest of 20", "longest", Unit::Seconds, Target::Ceiling(0.1)),
        memory::growth("ft-growth", "A farm with `--ft`", peaks),
    ]);
    contests
}

fn cost(name: &'static str, flags: &'static [&'static str]) -> Contest {
    let farm = |lab: &Lab| Farm::new(lab, "rate", 2);
    let work = format!("Empty tasks and no fault: {}", farms::describe(flags).to_lowercase());
    // The differences are small beside the noise.
    Contest::new(name)
        .rounds(25)
        .side("`--ft`", move |lab| run(farm(lab).prun(lab, &[flags, &["--ft"]].concat())?))
        .side("Without", move |lab| farm(lab).run(lab, Synergy(flags)))
        .row(&work, "rate", Unit::PerSecond, Target::AtLeast(0.9))
}

fn revival(lab: &Lab) -> Result<Figures> {
    let (program, tasks) = (lab.cc(&["revival"])?, lab.size(20, 2));
    let master = module("master", &program, &format!("master {tasks}"));
    let worker = slave("worker", &program, &format!("worker {tasks}"));
    let chain = format!(
        "{master} -> f: tasks (type = ts) -> {worker} -> f: results (type = ts) -> m: master;"
    );
    let mut prun = lab.prun_with(&chain, &["--ft", "-n", "2"])?;
    // Each recovery has its line.
    prun.stderr(Stdio::null());
    run(prun)
}

/// Waves of one size follow each other for longer, so that only the journals could grow. The spaces
/// take several waves to reach their peak.
fn peaks(lab: &Lab, multiple: usize) -> Result<Figures> {
    let farm = Farm { milliseconds: multiple * lab.size(1000, 20), ..Farm::new(lab, "rate", 2) };
    memory::private_peaks(farm.prun(lab, &["--ft"])?)
}
