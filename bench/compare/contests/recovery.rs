//! What recovery costs a run with no fault, and how soon a dead worker's task runs again.

use std::process::Stdio;

use anyhow::Result;

use super::{memory, pipes};
use crate::child::{Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::{BATCH_TCP, PLAIN, TCP, chain, describe};
use crate::disk;
use crate::farm::System::{RedisLogged, Synergy};
use crate::farm::{BY_HAND, EMPTY, Farm, SINGLY, Tasks};
use crate::lab::Lab;
use crate::payload::SMALL;
use crate::verdict::Target::{self, AtLeast};
use crate::verdict::Unit;

type Flags = &'static [&'static str];

const FT: Flags = &["--ft"];
const STATELESS: Flags = &["--stateless"];
const JOURNAL: Flags = &["--stateless", "--journal"];

const STEADY: Tasks = ("Tasks of 100 µs", |lab| lasting(lab, Farm::steady(lab, 2)));

pub fn all() -> Vec<Contest> {
    let work = "From a worker's death to its task running again";
    vec![
        cost("stateless-plain", EMPTY, (STATELESS, PLAIN), AtLeast(0.75)),
        cost("stateless-batch-tcp", EMPTY, (STATELESS, BATCH_TCP), AtLeast(0.75)),
        cost("ft-tcp", EMPTY, (STATELESS, TCP), AtLeast(0.9)),
        cost("ft-empty", EMPTY, (FT, PLAIN), Target::None),
        cost("ft-steady", STEADY, (FT, PLAIN), AtLeast(0.97)).rounds(9),
        cost("journal-steady", STEADY, (JOURNAL, PLAIN), AtLeast(0.97)).rounds(9),
        against_redis(),
        pipe(),
        Contest::new("ft-revival")
            .side(OURS, revival)
            .row(work, "delay", Unit::Seconds, Target::Ceiling(0.1))
            .row("The same: the longest of 20", "longest", Unit::Seconds, Target::Ceiling(0.1)),
        memory::growth("ft-growth", "A farm with `--ft`", peaks),
    ]
}

/// Long enough for either side to sync its disk several times.
fn lasting(lab: &Lab, farm: Farm) -> Farm {
    Farm { milliseconds: lab.size(3000, 0), ..farm }
}

fn recovering(lab: &Lab, farm: Farm, (recovery, route): (Flags, Flags)) -> Result<Figures> {
    let mut prun = farm.prun(lab, route)?;
    let journal = (recovery == JOURNAL).then(disk::directory).transpose()?;
    prun.args(recovery).args(journal.as_ref().map(|it| it.path()));
    run(prun)
}

fn cost(
    name: &'static str,
    (tasks, farm): Tasks,
    flags: (Flags, Flags),
    target: Target,
) -> Contest {
    let work = format!("{tasks} and no fault: {}", describe(flags.1).to_lowercase());
    // The differences are small beside the noise.
    Contest::new(name)
        .rounds(25)
        .side(&describe(flags.0), move |lab| recovering(lab, farm(lab), flags))
        .side("Without", move |lab| farm(lab).run(lab, Synergy(flags.1)))
        .row(&work, "rate", Unit::PerSecond, target)
}

fn against_redis() -> Contest {
    let farm = |lab: &Lab| lasting(lab, EMPTY.1(lab));
    let (ours, singly, by_hand) =
        (&describe(JOURNAL), "Redis, pipelined", "Redis, 16 tasks a message");
    let work = "Empty tasks, kept on disk. Redis syncs its append-only file each second";
    Contest::new("journal-redis")
        .rounds(5)
        .side(ours, move |lab| recovering(lab, farm(lab), (JOURNAL, PLAIN)))
        .side(singly, move |lab| farm(lab).run(lab, RedisLogged(SINGLY)))
        .side(by_hand, move |lab| farm(lab).run(lab, RedisLogged(BY_HAND)))
        .row(work, "rate", Unit::PerSecond, AtLeast(10.0))
        .between(ours, singly)
        .row("The same, batched by hand", "rate", Unit::PerSecond, Target::None)
        .between(ours, by_hand)
}

fn pipe() -> Contest {
    let rate =
        |flags| move |lab: &Lab| run(pipes::stream(lab, flags, SMALL, lab.size(2_000_000, 5_000))?);
    let contest = Contest::new("ft-pipe").side("`--ft`", rate(FT)).side("Without", rate(PLAIN));
    contest.row("A pipe of 64 B messages, and no fault", "rate", Unit::PerSecond, Target::None)
}

fn revival(lab: &Lab) -> Result<Figures> {
    let (program, tasks) = (lab.cc(&["revival"])?, lab.size(20, 2));
    let chain = chain(&program, |role| format!("{role} {tasks}"));
    let mut prun = lab.prun_with(&chain, &["--stateless", "-n", "2"])?;
    // Each recovery has its line.
    prun.stderr(Stdio::null());
    run(prun)
}

/// Waves of one size follow each other for longer, so that only the journals could grow. The spaces
/// take several waves to reach their peak.
fn peaks(lab: &Lab, multiple: usize) -> Result<Figures> {
    let farm = Farm { milliseconds: multiple * lab.size(1000, 20), ..Farm::new(lab, "rate", 2) };
    memory::private_peaks(farm.prun(lab, FT)?)
}
