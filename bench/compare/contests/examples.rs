//! The examples against the same computation in one process.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::child::{Child, Figures, run, timed};
use crate::contest::{Contest, Grid};
use crate::lab::Lab;
use crate::paths::source;
use crate::verdict::Unit;

const COLUMNS: &[(&str, &str, Unit)] = &[
    ("One process", "alone", Unit::Seconds),
    ("A worker for each core", "farmed", Unit::Seconds),
    ("Speed-up", "speed_up", Unit::Number),
];

pub fn speed_up() -> Contest {
    Contest::new("examples")
        .rounds(3)
        .side("Mandelbrot, 600 × 600", |lab| mandelbrot(prun(lab, "mandelbrot")?))
        .side("14 queens", |lab| sized(lab, "queens", lab.size(14, 8)))
        .side("Matrix product, 1,000 × 1,000", |lab| sized(lab, "matrix", lab.size(1000, 50)))
        .side("Knapsack, 50 items", |lab| {
            against_one_process(lab, prun(lab, "knapsack")?, "knapsack", "knapsack/items.txt")
        })
        .grid(Grid { corner: "Example", columns: COLUMNS })
}

/// Its master checks the picture by the sequential loop, so it times both itself.
pub fn mandelbrot(mut prun: Command) -> Result<Figures> {
    let output = Child::start(&mut prun)?.output()?;
    let mut times = output.lines().filter_map(|line| {
        let milliseconds = line.split_once(" ms,")?.0.rsplit(' ').next()?;
        Some(milliseconds.parse::<f64>().ok()? / 1e3)
    });
    let (alone, farmed) = times.next().zip(times.next()).context(output.clone())?;
    Ok(figures(alone, farmed))
}

fn sized(lab: &Lab, example: &str, size: usize) -> Result<Figures> {
    let (mut farm, size) = (prun(lab, example)?, size.to_string());
    farm.args(["--threshold", &size]);
    against_one_process(lab, farm, example, &size)
}

/// From start to exit. Each example checks its own answer, and the one process must agree.
fn against_one_process(lab: &Lab, farm: Command, example: &str, args: &str) -> Result<Figures> {
    let program = lab.cc(&[&format!("{example}_alone")])?;
    let ((alone, answer), (farmed, output)) = (timed(lab.program(&program, args))?, timed(farm)?);
    ensure!(!answer.is_empty() && output.contains(answer.trim()), "{answer} differs from {output}");
    Ok(figures(alone, farmed))
}

fn figures(alone: f64, farmed: f64) -> Figures {
    let figures = [("alone", alone), ("farmed", farmed), ("speed_up", alone / farmed)];
    figures.map(|(name, value)| (name.into(), value)).into()
}

/// Builds a copy of an example, once, by its own Makefile.
pub fn prun(lab: &Lab, example: &str) -> Result<Command> {
    let directory = lab.path(example);
    if !directory.exists() {
        fs::create_dir(&directory)?;
        for file in fs::read_dir(source("../examples").join(example))? {
            let file = file?;
            fs::copy(file.path(), directory.join(file.file_name()))?;
        }
        let mut make = lab.command("make");
        make.args(["--always-make", "-C", example, "CC=\"$$SNG\" cc"]).env("SNG", &lab.sng);
        run(make)?;
    }
    let mut command = Command::new(&lab.sng);
    command.current_dir(directory).args(["prun", example, "--local"]);
    Ok(command)
}
