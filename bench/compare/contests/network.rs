//! Work that crosses links between hosts.

use std::process::Command;

use anyhow::{Result, ensure};

use super::{files, pipes, start};
use crate::child::{Child, Figures, run};
use crate::cluster::{Cluster, Way};
use crate::contest::{Contest, OURS};
use crate::csl::{PLAIN, module, slave};
use crate::farm::System::{Mpi, Synergy};
use crate::farm::{Farm, SINGLY};
use crate::lab::Lab;
use crate::payload::MIB;
use crate::peers::iperf;
use crate::peers::mpi::Installation;
use crate::peers::mpi::Transport::Tcp;
use crate::verdict::{Target, Unit};

pub fn exact_calls() -> Contest {
    let side = |system| {
        move |lab: &Lab| Farm::new(lab, "rate", lab.size(16, 2)).run_across(lab, system, 1)
    };
    Contest::new("cluster-exact")
        .rounds(5)
        .side(OURS, side(Synergy(PLAIN)))
        .mpi_side("MPI, TCP, 1 in flight", |mpi| side(Mpi(mpi, Tcp, SINGLY)))
        .row("No flag, 16 workers on another host", "rate", Unit::PerSecond, Target::AtLeast(1.5))
}

pub fn link() -> Contest {
    let mib = |lab: &Lab| lab.size(100, 4);
    let work = "1 MiB at a time between two hosts (a test link is shaped to 1 Gbit/s)";
    Contest::new("cluster-link")
        .rounds(3)
        .side("Tuples", move |lab| {
            let program = lab.cc(&["stream", "queue_space"])?;
            let [consumer, producer] = pipes::ends(MIB, mib(lab));
            let consumer = module("consumer", &program, &consumer);
            let producer = slave("producer", &program, &producer);
            let spaces = format!("f: data (type = ts) -> {consumer} -> f: go (type = ts)");
            let application = (program, format!("{producer} -> {spaces} -> m: producer;"));
            shaped(lab, |cluster| run(cluster.prun(lab, &application, (1, 1), Way::Ssh)?))
        })
        .side("A file", move |lab| {
            let program = lab.cc(&["read_file"])?;
            let reader = slave("reader", &program, &format!("{MIB} {}", mib(lab)));
            let input = files::stamped_pieces(lab, mib(lab))?;
            lab.cluster(1)?.install(lab, &input, 0)?;
            let application = (program, format!("f: input = {input} -> {reader};"));
            shaped(lab, |cluster| run(cluster.prun(lab, &application, (1, 1), Way::Ssh)?))
        })
        .side("iperf3", move |lab| shaped(lab, |cluster| iperf::across(cluster, mib(lab))))
        .row(work, "bandwidth", Unit::BytesPerSecond, Target::AtLeast(0.95))
        .between("Tuples", "iperf3")
        .row("The same", "bandwidth", Unit::BytesPerSecond, Target::AtLeast(0.95))
        .between("A file", "iperf3")
}

pub fn broadcast() -> Contest {
    let size = |lab: &Lab| lab.size(64, 1) * MIB;
    let work = "A 64 MiB tuple read by 8 workers on another host";
    Contest::new("cluster-broadcast")
        .rounds(3)
        .side("On the link", move |lab| {
            let (cluster, program) = (lab.cluster(1)?, lab.cc(&["broadcast"])?);
            let master = module("master", &program, &format!("master {}", size(lab)));
            let worker = slave("worker", &program, &format!("worker {}", size(lab)));
            let spaces = format!("f: store (type = ts) -> {worker} -> f: reports (type = ts)");
            let application = (program, format!("{master} -> {spaces} -> m: master;"));
            let mut prun = Child::start(&mut cluster.prun(lab, &application, (1, 8), Way::Ssh)?)?;
            let before = prun.at_checkpoint(|_| cluster.received(0))?;
            let after = prun.at_checkpoint(|_| cluster.received(0))?;
            prun.figures()?;
            // The busiest interface alone, since a bond or a bridge counts the same bytes again.
            let bytes = after.iter().filter_map(|(name, after)| Some(after - before.get(name)?));
            Ok([("bytes".into(), bytes.fold(0.0, f64::max))].into())
        })
        .side("Its size", move |lab| Ok([("bytes".into(), size(lab) as f64)].into()))
        .row(work, "bytes", Unit::Bytes, Target::AtMost(1.1))
}

pub fn start() -> Contest {
    let ours = |way| {
        move |lab: &Lab, cluster: &Cluster, hosts| {
            cluster.prun(lab, &start::application(lab)?, (hosts, 1), way)
        }
    };
    let mpirun = |mpi: Installation| {
        move |lab: &Lab, cluster: &Cluster, hosts| {
            mpi.across(lab, cluster, &mpi.build(lab, "hello_mpi", &[])?, (hosts, 1))
        }
    };
    Contest::new("cluster-start")
        .rounds(5)
        .side("Over ssh", greet("ssh".into(), ours(Way::Ssh)))
        .side("Standing agents", greet("agents".into(), ours(Way::Agents)))
        .mpi_side("mpirun", |mpi| greet(format!("mpirun {mpi:?}"), mpirun(mpi)))
        .row("Start to exit on 16 hosts", "time", Unit::Seconds, Target::AtMost(0.4))
        .between("Over ssh", "mpirun")
        .row("The same", "time", Unit::Seconds, Target::AtMost(0.1))
        .between("Standing agents", "mpirun")
}

/// Times a run in which every host greets the console. The first, which stages files, is dropped.
fn greet(
    name: String,
    command: impl Fn(&Lab, &Cluster, usize) -> Result<Command>,
) -> impl Fn(&Lab) -> Result<Figures> {
    move |lab| {
        let hosts = lab.size(16, 2);
        let cluster = lab.cluster(hosts)?;
        if cluster.is_first(&name) {
            run(command(lab, &cluster, hosts)?)?;
        }
        let figures = run(command(lab, &cluster, hosts)?)?;
        ensure!(figures.get("heard") == Some(&(hosts as f64)), "not every host was heard");
        Ok(figures)
    }
}

fn shaped(lab: &Lab, work: impl FnOnce(&Cluster) -> Result<Figures>) -> Result<Figures> {
    let cluster = lab.cluster(1)?;
    let _shaping = cluster.fixture.as_ref().map(|fixture| fixture.shape()).transpose()?;
    work(&cluster)
}
