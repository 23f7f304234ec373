//! What `--profile` costs a farm.

use std::fs::File;

use anyhow::{Result, ensure};
use sng_record::Profile;

use crate::child::Figures;
use crate::contest::Contest;
use crate::farm::System::Synergy;
use crate::farm::{BATCH, Farm, PLAIN};
use crate::lab::{Lab, run};
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

pub fn empty_tasks() -> Contest {
    let farm = |lab: &Lab| Farm::new(lab, "rate", 2);
    let work = "Empty tasks with `--batch`";
    contest("recording-batch", farm, BATCH).row(work, "rate", Unit::PerSecond, AtLeast(0.9))
}

pub fn short_tasks() -> Contest {
    let farm = |lab: &Lab| Farm { wave: lab.size(4000, 20), ..Farm::new(lab, "steady", 2) };
    let work = "Steps of work, in tasks of 100 µs";
    contest("recording-100us", farm, PLAIN).row(work, "rate", Unit::PerSecond, AtLeast(0.98))
}

fn contest(name: &'static str, farm: fn(&Lab) -> Farm, flags: &'static [&str]) -> Contest {
    // The differences are small beside the noise.
    Contest::new(name)
        .rounds(25)
        .side("`--profile`", move |lab| recorded(lab, farm(lab), flags))
        .side("Unrecorded", move |lab| farm(lab).run(lab, Synergy(flags)))
}

fn recorded(lab: &Lab, farm: Farm, flags: &[&str]) -> Result<Figures> {
    let figures = run(farm.prun(lab, &[flags, &["--profile", "farm.profile"]].concat())?)?;
    let profile = Profile::read(File::open(lab.path("farm.profile"))?)?;
    let threads = profile.modules.iter().flat_map(|module| &module.threads);
    let tasks: u64 = threads.flat_map(|thread| &thread.tasks).map(|tasks| tasks.count).sum();
    // The warm-up's tasks are recorded too.
    ensure!(figures.get("tasks").is_some_and(|&done| tasks as f64 > done), "tasks went unrecorded");
    Ok(figures)
}
