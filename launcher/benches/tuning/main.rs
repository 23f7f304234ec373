//! Checks the tuner and the model against real runs, and compares the schedules. `docs/tuning.md`
//! has the method.

mod accuracy;
mod farm;
mod schedules;
mod timing;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::farm::Farm;

const SHAPES: [&str; 4] = ["even", "skewed", "heavy-tailed", "slow-host"];

/// Measures the tuner, the model and the schedules, and prints Markdown tables.
#[derive(Parser)]
#[command(name = "tuning")]
struct Options {
    /// What to measure [default: all]
    parts: Vec<Part>,
    /// The kinds of work for the tuner and the model
    #[arg(long, value_delimiter = ',', value_parser = SHAPES, default_values = SHAPES)]
    work: Vec<String>,
    /// The `sng` to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_sng"))]
    sng: PathBuf,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The tuner's choice against a sweep
    Tuner,
    /// The model's predictions against runs
    Model,
    /// The schedules in the Mandelbrot example
    Mandelbrot,
    /// The schedules on the same costs, with workers that sleep
    Sleepers,
}

fn main() -> Result<()> {
    let Options { parts, work, sng, bench } = Options::parse();
    if !bench {
        return Ok(());
    }
    let table = |headings: &str, row: fn(&Farm) -> Result<String>| {
        print_headings(&format!("Work | {headings}"));
        work.iter().try_for_each(|shape| {
            row(&Farm::of_shape(&sng, shape)?).map(|row| println!("| {shape} | {row} |"))
        })
    };
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        match part {
            Part::Tuner => table(accuracy::TUNER_HEADINGS, accuracy::tuner),
            Part::Model => table(accuracy::MODEL_HEADINGS, accuracy::model),
            Part::Mandelbrot => schedules::computing(&sng),
            Part::Sleepers => schedules::sleeping(&sng),
        }?;
    }
    Ok(())
}

fn print_headings(headings: &str) {
    println!("\n| {headings} |\n|{}", " --- |".repeat(headings.split('|').count()));
}
