//! The flags that say where results go.

use std::path::PathBuf;

use sng_bench::{Destinations, Format};

use crate::commands::writable;

const STANDARD_OUTPUT: &str = Destinations::STANDARD_OUTPUT;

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
    /// Finds a file that cannot be written before the sweep, and changes none.
    pub fn destinations(self) -> anyhow::Result<Destinations> {
        let formats = [Format::Json, Format::Csv, Format::Html, Format::Histograms].into_iter();
        let paths = formats.zip([self.json, self.csv, self.html, self.hlog]);
        let destinations = Destinations::new(paths.filter_map(|it| Some((it.0, it.1?))).collect())?;
        destinations.files().try_for_each(|(_, path)| writable::check(path))?;
        Ok(destinations)
    }
}
