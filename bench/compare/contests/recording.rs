//! What `--profile` costs a farm.

use anyhow::{Result, ensure};
use sng_record::Profile;

use crate::child::{Figures, run};
use crate::contest::Contest;
use crate::csl::PLAIN;
use crate::farm::System::Synergy;
use crate::farm::{EMPTY, Farm, SHORT, Tasks};
use crate::lab::Lab;
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

pub fn all() -> Vec<Contest> {
    vec![contest("recording-empty", EMPTY, 0.9), contest("recording-100us", SHORT, 0.98)]
}

fn contest(name: &'static str, (work, farm): Tasks, least: f64) -> Contest {
    // The differences are small beside the noise.
    Contest::new(name)
        .rounds(25)
        .side("`--profile`", move |lab| recorded(lab, farm(lab)))
        .side("Unrecorded", move |lab| farm(lab).run(lab, Synergy(PLAIN)))
        .row(work, "rate", Unit::PerSecond, AtLeast(least))
}

fn recorded(lab: &Lab, farm: Farm) -> Result<Figures> {
    let figures = run(farm.prun(lab, &["--profile", "farm.profile"])?)?;
    let profile = Profile::open(&lab.path("farm.profile"))?;
    let threads = profile.modules.iter().flat_map(|module| &module.threads);
    let tasks: u64 = threads.flat_map(|thread| &thread.tasks).map(|tasks| tasks.count).sum();
    // The warm-up's tasks are recorded too.
    ensure!(figures.get("tasks").is_some_and(|&done| tasks as f64 > done), "tasks went unrecorded");
    Ok(figures)
}
