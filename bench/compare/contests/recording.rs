//! What `--profile` costs a farm.

use std::fs::File;

use anyhow::{Result, ensure};
use sng_record::Profile;

use crate::child::Figures;
use crate::contest::Contest;
use crate::farm::System::Synergy;
use crate::farm::{Farm, PLAIN};
use crate::lab::{Lab, run};
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

pub fn empty_tasks() -> Contest {
    let farm = |lab: &Lab| Farm::new(lab, "rate", 2);
    let work = "Empty tasks";
    contest("recording-empty", farm).row(work, "rate", Unit::PerSecond, AtLeast(0.9))
}

pub fn short_tasks() -> Contest {
    let farm = |lab: &Lab| Farm::steady(lab, 2);
    let work = "Steps of work, in tasks of 100 µs";
    contest("recording-100us", farm).row(work, "rate", Unit::PerSecond, AtLeast(0.98))
}

fn contest(name: &'static str, farm: fn(&Lab) -> Farm) -> Contest {
    // The differences are small beside the noise.
    Contest::new(name)
        .rounds(25)
        .side("`--profile`", move |lab| recorded(lab, farm(lab)))
        .side("Unrecorded", move |lab| farm(lab).run(lab, Synergy(PLAIN)))
}

fn recorded(lab: &Lab, farm: Farm) -> Result<Figures> {
    let figures = run(farm.prun(lab, &["--profile", "farm.profile"])?)?;
    let profile = Profile::read(File::open(lab.path("farm.profile"))?)?;
    let threads = profile.modules.iter().flat_map(|module| &module.threads);
    let tasks: u64 = threads.flat_map(|thread| &thread.tasks).map(|tasks| tasks.count).sum();
    // The warm-up's tasks are recorded too.
    ensure!(figures.get("tasks").is_some_and(|&done| tasks as f64 > done), "tasks went unrecorded");
    Ok(figures)
}
