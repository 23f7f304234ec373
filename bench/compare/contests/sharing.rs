//! The example that shares work as it goes, against the static split that it starts from.

use anyhow::{Context, Result};

use super::examples;
use crate::child::{Child, Figures};
use crate::contest::Contest;
use crate::lab::Lab;
use crate::verdict::{Target, Unit};

pub fn queens() -> Contest {
    Contest::new("sharing")
        .rounds(5)
        .side("Shared", |lab| search(lab, &[]))
        .side("Static", |lab| search(lab, &["--factor", "0"]))
        .row("14 queens in uneven parts, one for each core", "time", Unit::Seconds, Target::Ahead)
}

/// The master checks the answer, and times the search.
fn search(lab: &Lab, flags: &[&str]) -> Result<Figures> {
    let mut prun = examples::prun(lab, "sharing")?;
    prun.args(["--threshold", &lab.size(14, 11).to_string()]).args(flags);
    let output = Child::start(&mut prun)?.output()?;
    let time = output.lines().find_map(|line| line.split_once(" s, ")?.0.parse().ok());
    Ok([("time".into(), time.context(output)?)].into())
}
