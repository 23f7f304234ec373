//! How cost grows with workers and hosts, and how many workers one space can feed.

use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::start;
use crate::child::{Figures, run};
use crate::contest::{Contest, Grid};
use crate::csl::{BATCH, PLAIN};
use crate::farm::{self, Farm};
use crate::lab::Lab;
use crate::observe;
use crate::verdict::{Target, Unit};

const WORKERS_ON_A_HOST: usize = 16;

const LAUNCH: (&str, &str, Unit) = ("Launch", "launch", Unit::Seconds);
const MEMORY: (&str, &str, Unit) = ("Launcher's memory", "memory", Unit::Bytes);
const RATE: (&str, &str, Unit) = ("Tasks", "rate", Unit::PerSecond);
const CPU: (&str, &str, Unit) = ("Home daemon's CPU per task", "cpu", Unit::Seconds);
const IDLE: (&str, &str, Unit) = ("CPU when idle", "idle", Unit::Percent);

pub fn workers() -> Contest {
    let grid = Grid { corner: "Workers", columns: &[LAUNCH, MEMORY, RATE, CPU] };
    let side = |contest: Contest, workers: usize| {
        contest.side(&workers.to_string(), move |lab| {
            let prun =
                Farm::new(lab, "watched", workers.min(lab.size(workers, 8))).prun(lab, PLAIN)?;
            let mut timed = lab.program(&lab.build(lab.command("cc"), &["stopwatch"], &[])?, "");
            farm::watch(timed.arg(prun.get_program()).args(prun.get_args()), observe::launcher)
        })
    };
    [1, 2, 4, 16, 64, 256].into_iter().fold(Contest::new("workers").rounds(3).grid(grid), side)
}

pub fn hosts() -> Contest {
    let name = |hosts: usize| format!("{hosts} × {WORKERS_ON_A_HOST}");
    let columns = &[LAUNCH, MEMORY, IDLE, RATE, CPU];
    let grid = Grid { corner: "Hosts × workers, `--batch`", columns };
    let side = |contest: Contest, hosts| contest.side(&name(hosts), move |lab| spread(lab, hosts));
    let contest = [1, 4, 16, 64].into_iter().fold(Contest::new("hosts").rounds(3).grid(grid), side);
    let (most, quarter) = (name(64), name(16));
    contest
        .row("Four times the hosts: launch", "launch", Unit::Seconds, Target::AtMost(4.0))
        .between(&most, &quarter)
        .row("The same: the launcher's memory", "memory", Unit::Bytes, Target::AtMost(4.0))
        .between(&most, &quarter)
        .row("The same: all hosts' share of a core when idle", "idle", Unit::Percent, Target::None)
        .between(&most, &quarter)
}

/// A worker on each host, so that only the hosts grow.
pub fn launcher() -> Contest {
    const FIGURES: [(&str, &str, &str, Unit); 3] = [
        ("A launch, for each host", "launch", "launch.each", Unit::Seconds),
        ("The same: the launcher's CPU", "launcher_cpu", "launcher_cpu.each", Unit::Seconds),
        ("The same: its peak memory", "memory", "memory.each", Unit::Bytes),
    ];
    let on = |lab: &Lab, hosts: usize| {
        rehearse(lab, hosts)?;
        let farm = Farm { wave: hosts, milliseconds: 0, ..Farm::new(lab, "watched", hosts) };
        let mut prun = farm.prun_across(lab, hosts, PLAIN, &[])?;
        let mut figures = farm::watch(&mut prun, observe::launcher)?;
        for (_, all, each, _) in FIGURES {
            let all = *figures.get(all).with_context(|| format!("there is no `{all}`"))?;
            figures.insert(each.into(), all / hosts as f64);
        }
        Ok(figures)
    };
    let columns = &[LAUNCH, ("Launcher's CPU", "launcher_cpu", Unit::Seconds), MEMORY];
    let contest = Contest::new("launcher")
        .rounds(5)
        .side("128 hosts", move |lab| on(lab, lab.size(128, 4)))
        .side("16 hosts", move |lab| on(lab, lab.size(16, 2)))
        .grid(Grid { corner: "A worker on each of", columns });
    FIGURES.into_iter().fold(contest, |contest, (work, _, each, unit)| {
        contest.row(work, each, unit, Target::AtMost(1.0))
    })
}

/// A space keeps `length / cost` workers on other hosts busy before its daemon has used up a core.
pub fn feeding() -> Contest {
    const FED: [(&str, f64); 3] = [("fed.10us", 1e-5), ("fed.1ms", 1e-3), ("fed.100ms", 0.1)];
    const ONE_HOST: &str = "1 × 16, `--batch`";
    const OLDER: &str = "1 × 16, `--batch`, the older `sng`";
    const MANY_HOSTS: &str = "16 × 16, `--batch`";
    let columns = &[
        RATE,
        CPU,
        ("Workers fed with tasks of 10 µs", FED[0].0, Unit::Number),
        ("1 ms", FED[1].0, Unit::Number),
        ("100 ms", FED[2].0, Unit::Number),
    ];
    let feed = |lab: &Lab, hosts, flags, wave| {
        let (hosts, usual) = watched_on(lab, hosts);
        let farm = Farm { wave: lab.size(wave, usual.wave), ..usual };
        let mut figures = home_cost(farm.prun_across(lab, hosts, flags, &[])?)?;
        let cost = figures["cpu"];
        figures.extend(FED.map(|(name, length)| (name.into(), length / cost)));
        Ok(figures)
    };
    // Long enough for each of 256 workers to get hundreds of tasks.
    let batched = move |lab: &Lab, hosts| feed(lab, hosts, BATCH, 100_000);
    let work = "The home daemon's CPU for a task";
    Contest::new("feeding")
        .rounds(5)
        .side("1 × 16, no flag", move |lab| feed(lab, 1, PLAIN, 10_000))
        .side(ONE_HOST, move |lab| batched(lab, 1))
        .side(OLDER, move |lab| batched(lab.older()?, 1))
        .side(MANY_HOSTS, move |lab| batched(lab, 16))
        .row(work, "cpu", Unit::Seconds, Target::AtMost(0.25))
        .between(ONE_HOST, OLDER)
        .row("The same", "cpu", Unit::Seconds, Target::AtMost(2.0))
        .between(MANY_HOSTS, ONE_HOST)
        .grid(Grid { corner: "Hosts × workers", columns })
}

pub fn drivers() -> Contest {
    let with = |lab: &Lab, driver: &str| {
        let hosts = lab.size(64, 2);
        home_cost(Farm::new(lab, "watched", hosts).prun_across(lab, hosts, PLAIN, &[driver])?)
    };
    let work = "A worker on each of 64 hosts, no flag: the home daemon's CPU for a task";
    Contest::new("drivers")
        .rounds(5)
        .side("io_uring", move |lab| {
            start::require_uring(lab).and_then(|()| with(lab, "SNG_IO=uring"))
        })
        .side("epoll", move |lab| with(lab, "SNG_IO=epoll"))
        .row(work, "cpu", Unit::Seconds, Target::Ahead)
        .row("The same: tasks", "rate", Unit::PerSecond, Target::None)
}

fn home_cost(mut prun: Command) -> Result<Figures> {
    farm::watch(&mut prun, |_| Ok(Figures::new()))
}

/// A farm that fills `hosts` hosts, and their number, which a quick run lowers.
fn watched_on(lab: &Lab, hosts: usize) -> (usize, Farm) {
    let (hosts, each) = (lab.size(hosts, hosts.min(2)), lab.size(WORKERS_ON_A_HOST, 2));
    (hosts, Farm::new(lab, "watched", hosts * each))
}

/// The first run on a host stages its files, and does not count.
fn rehearse(lab: &Lab, hosts: usize) -> Result<()> {
    if lab.cluster(hosts)?.is_first(&format!("farm on {hosts}")) {
        let rehearsal = Farm { wave: 1, milliseconds: 0, ..Farm::new(lab, "rate", hosts) };
        run(rehearsal.prun_across(lab, hosts, PLAIN, &[])?)?;
    }
    Ok(())
}

fn spread(lab: &Lab, hosts: usize) -> Result<Figures> {
    let (hosts, farm) = watched_on(lab, hosts);
    rehearse(lab, hosts)?;
    let cluster = lab.cluster(hosts)?;
    farm::watch(&mut farm.prun_across(lab, hosts, BATCH, &[])?, |prun| {
        let roots: Vec<_> = cluster.fixture.iter().map(|it| it.pid()).chain([prun]).collect();
        let pause = |milliseconds| Duration::from_millis(lab.size(milliseconds, 10) as u64);
        thread::sleep(pause(200));
        // The largest matters most, so it is watched for a whole beat of the hosts' signs of life.
        let idle = observe::cpu_percent(&roots, pause(if hosts < 64 { 1_000 } else { 5_000 }))?;
        let mut figures = observe::launcher(prun)?;
        figures.insert("idle".into(), idle);
        Ok(figures)
    })
}
