//! The other languages against C, and Python against what its users have already.

use anyhow::{Result, ensure};

use crate::child::{Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::{PLAIN, chain, module};
use crate::farm::Farm;
use crate::farm::System::Synergy;
use crate::lab::Lab;
use crate::missing::Missing;
use crate::modules;
use crate::paths::source;
use crate::payload::MIB;
use crate::peers::mpi::{Installation, Transport};
use crate::peers::python::script;
use crate::verdict::{Target, Unit};

pub fn all() -> Vec<Contest> {
    let rust = |lab: &Lab| prun(lab, modules::PROGRAM, &format!("{} farm", modules::MARKER));
    let fortran = |lab: &Lab| prun(lab, build_fortran(lab)?, "");
    vec![
        against_c("rust-farm", "Rust", rust),
        against_c("fortran-farm", "Fortran", fortran),
        python_farm(),
        arrays(),
    ]
}

fn farm(lab: &Lab) -> Farm {
    Farm::new(lab, "rate", 2)
}

/// `first` are arguments that come before the farm's.
fn prun(lab: &Lab, program: &str, first: &str) -> Result<Figures> {
    let args = |role: &str| format!("{first} {}", farm(lab).args(role));
    let chain = chain(program, args);
    run(lab.prun_with(&chain, &["-n", &farm(lab).workers.to_string()])?)
}

fn against_c(name: &'static str, language: &str, round: fn(&Lab) -> Result<Figures>) -> Contest {
    // The differences are small beside the noise.
    Contest::new(name)
        .rounds(25)
        .side(language, round)
        .side("C", |lab| farm(lab).run(lab, Synergy(PLAIN)))
        .row(&format!("Empty tasks in {language}"), "rate", Unit::PerSecond, Target::AtLeast(0.9))
}

fn build_fortran(lab: &Lab) -> Result<&'static str> {
    const PROGRAM: &str = "fortran-farm";
    if !lab.path(PROGRAM).exists() {
        let is_there = lab.command("gfortran").arg("--version").output().is_ok();
        ensure!(is_there, Missing("no `gfortran`".into()));
        let mut compiler = lab.command(&lab.sng);
        compiler.args(["cc", "-O2", "-o", PROGRAM]).arg(source("fortran/farm.f90"));
        compiler.env("SNG_CC", "gfortran");
        run(compiler)?;
    }
    Ok(PROGRAM)
}

fn python_farm() -> Contest {
    const POOL: &str = "`Pool.imap_unordered`";
    const MPI: [&str; 2] = ["mpi4py", "mpi4py, 16 tasks in flight"];
    let mpi = |role: &'static str| {
        move |lab: &Lab| {
            // mpi4py is built for one MPI.
            let mpi = Installation::OnPath;
            mpi.release(lab)?;
            let program = script(lab, "farm.py", &["mpi4py"])?;
            let mut command = mpi.here(lab, program, 1 + farm(lab).workers, Transport::Memory)?;
            command.args(farm(lab).args(role).split(' '));
            run(command)
        }
    };
    let work = "Empty tasks in Python";
    Contest::new("python-farm")
        .side(OURS, |lab| prun(lab, script(lab, "farm.py", &["sng"])?, ""))
        .side(POOL, |lab| {
            run(lab.program(script(lab, "farm.py", &["multiprocessing"])?, &farm(lab).args("pool")))
        })
        .side(MPI[0], mpi("mpi1"))
        .side(MPI[1], mpi("mpi16"))
        .row(work, "rate", Unit::PerSecond, Target::AtLeast(5.0))
        .between(OURS, POOL)
        .row(work, "rate", Unit::PerSecond, Target::Ahead)
        .between(OURS, MPI[0])
        .row(work, "rate", Unit::PerSecond, Target::AtLeast(2.0))
        .between(OURS, MPI[1])
}

fn arrays() -> Contest {
    let put_and_get = |lab: &Lab, program: &str| {
        let args = format!("{} {}", lab.size(64, 1) * MIB, lab.size(10, 2));
        let chain = format!("{} -> f: store (type = ts);", module("client", program, &args));
        run(lab.prun_with(&chain, PLAIN)?)
    };
    Contest::new("numpy")
        .side("NumPy", move |lab| put_and_get(lab, script(lab, "put_get.py", &["sng", "numpy"])?))
        .side("C", move |lab| put_and_get(lab, &lab.cc(&["put_get", "queue_space"])?))
        .row("64 MiB arrays, put and get: calls", "rate", Unit::PerSecond, Target::AtLeast(0.8))
}
