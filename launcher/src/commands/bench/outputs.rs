//! The flags that say where results go.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sng_bench::{Bench, Format};

use crate::commands::planning::print;
use crate::commands::writable;

const STANDARD_OUTPUT: &str = "-";

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// Write JSON to this file, or else print it in place of the table
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    json: Option<PathBuf>,
    /// The same as CSV
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    csv: Option<PathBuf>,
    /// Write a page with plots, which opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the histograms in the standard HdrHistogram log format
    #[arg(long, value_name = "FILE")]
    hlog: Option<PathBuf>,
}

impl Outputs {
    fn chosen(&self) -> impl Iterator<Item = (Format, &Path)> {
        let formats = [Format::Json, Format::Csv, Format::Html, Format::Histograms].into_iter();
        let paths = [&self.json, &self.csv, &self.html, &self.hlog];
        formats.zip(paths).filter_map(|(format, path)| Some((format, path.as_deref()?)))
    }

    /// Finds a file that cannot be written before the sweep, and changes none.
    pub fn check(&self) -> anyhow::Result<()> {
        for (at, (_, path)) in self.chosen().enumerate() {
            let is_printed = path == STANDARD_OUTPUT;
            let place = if is_printed { Path::new("standard output") } else { path }.display();
            let is_shared = self.chosen().take(at).any(|it| it.1 == path);
            ensure!(!is_shared, "two formats would go to {place}; give each a file of its own");
            if !is_printed {
                writable::check(path)?;
            }
        }
        Ok(())
    }

    /// One that fails does not keep the others from being written.
    pub fn write(&self, bench: &Bench) -> anyhow::Result<()> {
        let save = |(format, path): (Format, &Path)| {
            let mut file = BufWriter::new(File::create(path)?);
            bench.write(format, &mut file).and_then(|()| file.flush())
        };
        let files = self.chosen().filter(|it| it.1 != STANDARD_OUTPUT);
        let saved =
            files.map(|it| save(it).with_context(|| format!("cannot write {}", it.1.display())));
        let saved: Vec<_> = saved.collect();
        let printed = self.chosen().find(|it| it.1 == STANDARD_OUTPUT);
        print(|out| bench.write(printed.map_or(Format::Text, |it| it.0), out))?;
        saved.into_iter().collect()
    }
}
