//! How soon a worker that joins a farm is at work, and what a crowd of them costs the first ones.

use std::fs;

use anyhow::{Context, Result};

use crate::child::{Child, Figures, run};
use crate::cluster::Way;
use crate::contest::Contest;
use crate::csl::chain;
use crate::lab::Lab;
use crate::verdict::{Target, Unit};

pub fn first_task() -> Contest {
    const JOINER: &str = "`sng join`";
    const LOCAL: &str = "`prun --local` on that host";
    const REMOTE: &str = "`prun` over ssh";
    let work = "From the command to a worker's first task";
    Contest::new("join-first")
        .side(JOINER, rehearsed(JOINER, join_alone))
        .side(LOCAL, rehearsed(LOCAL, launch_on_host))
        .side(REMOTE, rehearsed(REMOTE, |lab| Joinable::start(lab, 1, 0, 0)?.prun.figures()))
        .row(work, "first_task", Unit::Seconds, Target::AtMost(2.0))
        .between(JOINER, LOCAL)
        .row("The same", "first_task", Unit::Seconds, Target::AtMost(2.0))
        .between(JOINER, REMOTE)
}

pub fn crowd() -> Contest {
    let work = "4 workers on tasks of 20 ms, while 64 join at once: their rate";
    let gap = "The same: the longest that one of them goes without a result";
    Contest::new("join-crowd")
        .rounds(5)
        .side("Joined", rehearsed("crowd", |lab| join_together(lab, lab.size(16, 2))))
        .side("Left alone", |lab| join_together(lab, 0))
        .row(work, "rate", Unit::PerSecond, Target::AtLeast(0.9))
        .row(gap, "gap", Unit::Seconds, Target::Ceiling(0.1))
}

/// The first round stages files, and is dropped.
fn rehearsed(
    name: &'static str,
    round: fn(&Lab) -> Result<Figures>,
) -> impl Fn(&Lab) -> Result<Figures> {
    move |lab| {
        if lab.cluster(1)?.is_first(name) {
            round(lab)?;
        }
        round(lab)
    }
}

fn application(lab: &Lab, joiners: usize, milliseconds: usize) -> Result<(String, String)> {
    let program = lab.cc(&["joined"])?;
    let chains = chain(&program, |role| format!("{role} {joiners} {milliseconds}"));
    Ok((program, chains))
}

/// A run of `c/joined.c` whose first workers are at work on the first host.
struct Joinable {
    prun: Child,
    /// On the console.
    join_file: String,
}

impl Joinable {
    fn start(lab: &Lab, workers: usize, joiners: usize, milliseconds: usize) -> Result<Self> {
        let (cluster, application) = (lab.cluster(1)?, application(lab, joiners, milliseconds)?);
        let join_file = cluster.path(&new_name());
        let mut prun = cluster.prun(lab, &application, (1, workers), Way::Ssh)?;
        let mut prun = Child::start(prun.args(["--stateless", "--join-file", &join_file]))?;
        prun.expect("ready")?;
        Ok(Self { prun, join_file })
    }

    /// Copies the file to the first `hosts`, and returns the command that adds one worker there.
    fn invite(&self, lab: &Lab, hosts: usize) -> Result<String> {
        let (cluster, copy) = (lab.cluster(hosts)?, new_name());
        let text = Child::start(cluster.on_console("cat").arg(&self.join_file))?.output()?;
        fs::write(lab.path(&copy), text)?;
        let [sng, copy] = ["sng", &copy].map(|name| cluster.install(lab, name, hosts));
        Ok(format!("{} join {} -n 1", sng?, copy?))
    }
}

fn new_name() -> String {
    format!("{:08x}.join", fastrand::u32(..))
}

fn launch_on_host(lab: &Lab) -> Result<Figures> {
    let (cluster, (program, chains)) = (lab.cluster(1)?, application(lab, 0, 0)?);
    fs::rename(lab.path(lab.csl(&chains)?), lab.path("joined.csl"))?;
    cluster.install(lab, &program, 1)?;
    let [sng, csl] = ["sng", "joined.csl"].map(|name| cluster.install(lab, name, 1));
    let mut prun = cluster.timed_on_first_host(lab)?;
    prun.args([&sng?, "prun", &csl?, "--local", "--stateless", "-n", "1"]);
    run(prun)
}

/// Both instants are read on the joiner's host.
fn join_alone(lab: &Lab) -> Result<Figures> {
    let farm = Joinable::start(lab, 1, 1, 0)?;
    let mut join = lab.cluster(1)?.timed_on_first_host(lab)?;
    join.arg(farm.invite(lab, 1)?);
    let began = *run(join)?.get("began").context("the joiner was not timed")?;
    let taken = *farm.prun.figures()?.get("last_joined").context("the joiner took no task")?;
    Ok([("first_task".into(), taken - began)].into())
}

/// Each joiner is a command of its own, as in a job array.
fn join_together(lab: &Lab, each: usize) -> Result<Figures> {
    let hosts = lab.size(4, 1);
    let cluster = lab.cluster(hosts)?;
    let farm = Joinable::start(lab, lab.size(4, 2), hosts * each, lab.size(2_000, 50))?;
    if each > 0 {
        let join = farm.invite(lab, hosts)?;
        let line = format!("seq {each} | timeout 300 xargs -P 0 -I % {join}");
        let start = |host| Child::start(cluster.on_host(host).arg(&line));
        for joiners in (0..hosts).map(start).collect::<Result<Vec<_>>>()? {
            joiners.output()?;
        }
    }
    farm.prun.figures()
}
