//! The formats in which a sweep is written.

use std::io::{self, Write};

use sng_perf::page::printable;

use super::{answer, csv, html, tables};
use crate::Bench;
use crate::results::{Case, Results, Traffic};

/// A way to write what was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The answer, and then tables.
    Text,
    /// [`Results`].
    Json,
    /// A row for each measurement.
    Csv,
    /// One page with plots, which opens offline.
    Html,
    /// The standard HdrHistogram log, with a tagged interval for each measurement.
    Histograms,
}

impl Bench {
    /// Writes what has been measured so far.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let results = self.results();
        match format {
            Format::Text => text(&results, out),
            Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&results)?),
            Format::Csv => csv::write(&results, out),
            Format::Html => out.write_all(html::page(&results, &self.series).as_bytes()),
            Format::Histograms => {
                let named = self.series.iter().map(|it| (tag(&it.case), &it.latencies));
                let length = self.started.elapsed().unwrap_or_default();
                sng_record::write_log(out, self.started, length, named)
            }
        }
    }
}

fn text(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let answer: String = answer::lines(results).iter().map(|it| printable(it) + "\n").collect();
    let tables = [tables::links(results), tables::measurements(results), tables::hosts(results)];
    let tables = tables.iter().filter(|it| !it.is_empty()).map(ToString::to_string);
    let parts = [answer].into_iter().filter(|it| !it.is_empty()).chain(tables);
    out.write_all(Vec::from_iter(parts).join("\n").as_bytes())
}

fn tag(Case { host, transport, io, traffic }: &Case) -> String {
    let Traffic { object, direction, bytes, depth, clients, rate, .. } = traffic;
    let (host, rate) = (host.as_deref().unwrap_or("all"), rate.map(|it| format!("/rate:{it}")));
    let rate = rate.unwrap_or_default();
    format!(
        "{host}/{transport}/{io}/{object}/{direction}/bytes:{bytes}/depth:{depth}/clients:{clients}{rate}"
    )
}
