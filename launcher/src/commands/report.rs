//! `sng report`.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sng_perf::report::{Comparison, Report};
use sng_record::Profile;

use super::output::print;

#[derive(clap::Args)]
pub struct Explain {
    /// A profile, from `sng prun APP --profile FILE`
    file: PathBuf,
    /// A second profile, to compare with the first
    other: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Also write a page with plots, which opens offline
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Also write the histograms, as an HdrHistogram log
    #[arg(long, value_name = "OUT", conflicts_with = "other")]
    hlog: Option<PathBuf>,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        for path in self.html.iter().chain(&self.hlog).filter(|path| path.is_file()) {
            let name = path.display();
            ensure!(Profile::open(path).is_err(), "{name} is a profile, so it is not replaced");
        }
        let report = Report::new(Profile::open(&self.file)?);
        if let Some(path) = &self.hlog {
            let written = File::create(path).and_then(|it| report.write_log(BufWriter::new(it)));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        let Some(other) = &self.other else {
            return self.show(&report, Report::json, Report::html);
        };
        let names = [&self.file, other].map(|path| path.display().to_string());
        let both = Comparison::new(names, [report, Report::new(Profile::open(other)?)]);
        self.show(&both, Comparison::json, Comparison::html)
    }

    fn show<T: Display>(
        &self,
        report: &T,
        json: fn(&T) -> Value,
        html: fn(&T) -> String,
    ) -> Result<ExitCode> {
        if let Some(path) = &self.html {
            let written = fs::write(path, html(report));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        print(|out| match self.json {
            true => writeln!(out, "{:#}", json(report)),
            false => write!(out, "{report}"),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
