//! The time from start to exit.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::child::{Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::{module, slave};
use crate::lab::Lab;
use crate::missing::Missing;
use crate::peers::mpi::Transport;
use crate::verdict::{Target, Unit};

pub fn trivial_run() -> Contest {
    let work = "Start to exit of a trivial run of three processes";
    Contest::new("start")
        .side(OURS, |lab| time(hello(lab)?))
        .mpi_side("mpirun", |mpi| {
            move |lab| {
                time(mpi.here(lab, &mpi.build(lab, "hello_mpi", &[])?, 3, Transport::Memory)?)
            }
        })
        .row(work, "time", Unit::Seconds, Target::AtMost(0.1))
}

/// Skips a side where `prun`, left to choose, says that it has to do without io_uring.
pub fn require_uring(lab: &Lab) -> Result<()> {
    let output = hello(lab)?.env_remove("SNG_IO").output()?;
    let refused = String::from_utf8_lossy(&output.stderr).contains("epoll");
    ensure!(!refused, Missing("it is refused here".into()));
    Ok(())
}

fn hello(lab: &Lab) -> Result<Command> {
    lab.prun_with(&application(lab)?.1, &["-n", "2"])
}

/// The program's name, and the chain of CSL that runs it.
pub fn application(lab: &Lab) -> Result<(String, String)> {
    let program = lab.cc(&["hello"])?;
    let (master, worker) =
        (module("master", &program, "master"), slave("worker", &program, "worker"));
    Ok((program, format!("{worker} -> f: greetings (type = ts) -> {master};")))
}

fn time(command: Command) -> Result<Figures> {
    let start = Instant::now();
    let mut figures = run(command)?;
    figures.insert("time".into(), start.elapsed().as_secs_f64());
    ensure!(figures.get("heard") == Some(&2.0), "the master did not hear from both workers");
    Ok(figures)
}
