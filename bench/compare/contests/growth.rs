//! How cost grows with workers and hosts, and how many workers one space can feed.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::farms::describe;
use crate::child::Figures;
use crate::cluster::Way;
use crate::contest::{Contest, Grid};
use crate::farm::{self, BATCH, BATCH_TCP, Farm, PLAIN, TCP};
use crate::lab::{Lab, run};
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
            farm::watch(timed.arg(prun.get_program()).args(prun.get_args()), |prun| {
                Ok([("memory".into(), observe::launcher_bytes(prun)?)].into())
            })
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

/// Over TCP, a space keeps `length / cost` workers busy before its daemon has used up a core.
pub fn feeding() -> Contest {
    const FED: [(&str, f64); 3] = [("fed.10us", 1e-5), ("fed.1ms", 1e-3), ("fed.100ms", 0.1)];
    let columns = &[
        RATE,
        CPU,
        ("Workers fed with tasks of 10 µs", FED[0].0, Unit::Number),
        ("1 ms", FED[1].0, Unit::Number),
        ("100 ms", FED[2].0, Unit::Number),
    ];
    let side = |contest: Contest, flags: &'static [&str]| {
        contest.side(&describe(flags), move |lab| {
            let mut prun = Farm::new(lab, "watched", WORKERS_ON_A_HOST).prun(lab, flags)?;
            let mut figures = farm::watch(&mut prun, |_| Ok(Figures::new()))?;
            let cost = figures["cpu"];
            figures.extend(FED.map(|(name, length)| (name.into(), length / cost)));
            Ok(figures)
        })
    };
    let contest = Contest::new("feeding").rounds(3).grid(Grid { corner: "16 workers", columns });
    [TCP, BATCH_TCP].into_iter().fold(contest, side)
}

fn spread(lab: &Lab, hosts: usize) -> Result<Figures> {
    let (hosts, each) = (lab.size(hosts, hosts.min(2)), lab.size(WORKERS_ON_A_HOST, 2));
    let cluster = lab.cluster(hosts)?;
    if cluster.is_first(&format!("farm on {hosts}")) {
        let rehearsal = Farm { wave: 1, milliseconds: 0, ..Farm::new(lab, "rate", hosts) };
        run(cluster.prun(lab, &rehearsal.application(lab)?, (hosts, 1), Way::Ssh)?)?;
    }
    let application = Farm::new(lab, "watched", hosts * each).application(lab)?;
    let mut prun = cluster.prun(lab, &application, (hosts, each), Way::Ssh)?;
    farm::watch(prun.args(BATCH).args(["-n", &(hosts * each).to_string()]), |prun| {
        let roots: Vec<_> = cluster.fixture.iter().map(|it| it.pid()).chain([prun]).collect();
        let pause = |milliseconds| Duration::from_millis(lab.size(milliseconds, 10) as u64);
        thread::sleep(pause(200));
        // The largest matters most, so it is watched for a whole beat of the hosts' signs of life.
        let idle = observe::cpu_percent(&roots, pause(if hosts < 64 { 1_000 } else { 5_000 }))?;
        Ok([("idle".into(), idle), ("memory".into(), observe::launcher_bytes(prun)?)].into())
    })
}
