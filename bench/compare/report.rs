//! The results, as Markdown tables or as JSON.

use anyhow::{Context, Result};
use nix::sys::utsname::uname;
use procfs::{CpuInfo, Current, Meminfo};
use serde::Serialize;
use sng_perf::page::Table;
use sng_perf::statistics::Spread;

use crate::contest::{Contest, Grid, Record, Row};
use crate::lab::Lab;
use crate::peers;
use crate::verdict::{Target, Unit, three_digits};

const HEADINGS: [&str; 8] =
    ["Row", "Work", "Ours", "Against", "Rounds", "Ratio (quartiles)", "Target", "Result"];

#[derive(Serialize)]
pub struct Report {
    format: u32,
    quick: bool,
    machine: String,
    versions: Vec<String>,
    hosts: &'static str,
    sections: Vec<Section>,
    pub failures: Vec<String>,
}

#[derive(Serialize)]
struct Section {
    title: &'static str,
    rows: Vec<Line>,
    grids: Vec<GridLines>,
}

#[derive(Serialize)]
struct GridLines {
    name: &'static str,
    corner: &'static str,
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct Column {
    heading: &'static str,
    figure: &'static str,
    unit: Unit,
    sides: Vec<Side>,
}

#[derive(Serialize)]
struct Line {
    name: &'static str,
    work: String,
    figure: String,
    unit: Unit,
    /// The judged side first.
    sides: Vec<Side>,
    /// The best of the other sides.
    against: Option<String>,
    ratio: Option<Spread>,
    target: Target,
    met: Option<bool>,
}

#[derive(Serialize)]
struct Side {
    name: String,
    skipped: Option<String>,
    spread: Option<Spread>,
    rounds: Vec<f64>,
}

impl Report {
    pub fn new(lab: &Lab) -> Result<Self> {
        let processors = CpuInfo::current()?;
        let machine = format!(
            "{} cores of {}, {} GiB, Linux {}",
            std::thread::available_parallelism()?,
            processors.model_name(0).unwrap_or(std::env::consts::ARCH),
            Meminfo::current()?.mem_total >> 30,
            uname()?.release().display(),
        );
        let (quick, versions) = (lab.quick, peers::versions(lab));
        let hosts = match lab.hosts {
            Some(_) => "those of the hosts file, on their own network",
            None => "namespaces of this machine, on virtual links",
        };
        let (sections, failures) = Default::default();
        Ok(Self { format: 1, quick, machine, versions, hosts, sections, failures })
    }

    pub fn add(
        &mut self,
        section: &'static str,
        contest: &Contest,
        records: &[Record],
    ) -> Result<()> {
        if self.sections.last().is_none_or(|last| last.title != section) {
            self.sections.push(Section { title: section, rows: Vec::new(), grids: Vec::new() });
        }
        let section = self.sections.last_mut().context("no section")?;
        for row in &contest.rows {
            let line = Line::worst(contest.name, row, &compared(row, records))?;
            section.rows.push(Line { met: line.met.filter(|_| !self.quick), ..line });
        }
        if let Some(grid) = &contest.grid {
            section.grids.push(GridLines::new(contest.name, grid, records)?);
        }
        Ok(())
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("Machine: {}.\n", self.machine);
        if !self.versions.is_empty() {
            text += &format!("Peers: {}.\n", self.versions.join(", "));
        }
        text += &format!("Other hosts: {}.\n", self.hosts);
        if self.quick {
            text += "A quick run: the sizes are tiny, so the figures mean nothing.\n";
        }
        for Section { title, rows, grids } in &self.sections {
            text += &format!("\n### {title}\n");
            let rows = Table::of(HEADINGS, rows.iter().map(Line::cells));
            let tables = std::iter::once(rows).chain(grids.iter().map(GridLines::table));
            text.extend(
                tables.filter(|it| !it.is_empty()).map(|it| format!("\n{}", it.markdown())),
            );
        }
        text.extend(self.failures.iter().map(|failure| format!("\n{failure}\n")));
        text
    }
}

/// The records that a row compares, the judged one first.
fn compared<'a>(row: &Row, records: &'a [Record]) -> Vec<&'a Record> {
    let candidates = records.iter().filter(|record| row.judged.contains(&record.side));
    match candidates.min_by(|a, b| a.badness(row).total_cmp(&b.badness(row))) {
        Some(best) => {
            let others = records.iter().filter(|record| row.others.contains(&record.side));
            std::iter::once(best).chain(others).collect()
        }
        None => records.iter().collect(),
    }
}

impl GridLines {
    fn new(name: &'static str, grid: &Grid, records: &[Record]) -> Result<Self> {
        let column = |&(heading, figure, unit)| {
            let sides = records.iter().map(|record| Side::new(record, figure));
            Ok(Column { heading, figure, unit, sides: sides.collect::<Result<_>>()? })
        };
        let columns = grid.columns.iter().map(column).collect::<Result<_>>()?;
        Ok(Self { name, corner: grid.corner, columns })
    }

    fn table(&self) -> Table {
        let corner = format!("{} (`{}`)", self.corner, self.name);
        let mut headings = vec![corner.as_str()];
        headings.extend(self.columns.iter().map(|column| column.heading));
        let mut table = Table::new(&headings, 1);
        for (index, side) in self.columns[0].sides.iter().enumerate() {
            let cells = self.columns.iter().map(|column| column.sides[index].value(column.unit));
            table.row(std::iter::once(side.name.clone()).chain(cells));
        }
        table
    }
}

impl Line {
    /// The row's line or, if it names a family of figures, that of the one with the worst ratio.
    fn worst(name: &'static str, row: &Row, records: &[&Record]) -> Result<Self> {
        let first_round = records.first().and_then(|ours| ours.rounds.first());
        let Some((family, figures)) = row.figure.strip_suffix('*').zip(first_round) else {
            return Self::new(name, row, row.figure, records);
        };
        let mut lines = Vec::new();
        for (figure, member) in figures.keys().filter_map(|f| Some((f, f.strip_prefix(family)?))) {
            // A process that lives briefly is not always seen.
            if records.iter().flat_map(|side| &side.rounds).any(|it| !it.contains_key(figure)) {
                continue;
            }
            let work = format!("{} (`{member}`)", row.work);
            lines.push(Self { work, ..Self::new(name, row, figure, records)? });
        }
        let badness = |line: &Self| row.unit.badness(line.ratio.map_or(1.0, |ratio| ratio.median));
        let worst = lines.into_iter().max_by(|a, b| badness(a).total_cmp(&badness(b)));
        worst.with_context(|| format!("no figure matches `{}`", row.figure))
    }

    fn new(name: &'static str, row: &Row, figure: &str, records: &[&Record]) -> Result<Self> {
        let Row { unit, target, .. } = *row;
        let sides = records.iter().map(|record| Side::new(record, figure));
        let sides = sides.collect::<Result<Vec<_>>>()?;
        let (ours, others) = sides.split_first().context("the contest has no side")?;
        let measured = others.iter().filter_map(|side| Some((side, side.spread?.median)));
        let best = measured.min_by(|a, b| unit.badness(a.1).total_cmp(&unit.badness(b.1)));
        let ratio = best.and_then(|(best, _)| Spread::of_ratios(&ours.rounds, &best.rounds));
        let is_steady = !ratio.is_some_and(|ratio| target.is_too_wide(ratio));
        let judge = |ours: Spread| {
            Some(target.is_met(unit, ours.median, ratio.map(|ratio| ratio.median))? && is_steady)
        };
        let (met, against) = (ours.spread.and_then(judge), best.map(|(best, _)| best.name.clone()));
        let (work, figure) = (row.work.clone(), figure.into());
        Ok(Self { name, work, figure, unit, sides, against, ratio, target, met })
    }

    fn cells(&self) -> [String; 8] {
        let sides: Vec<_> = self.sides.iter().map(|side| side.cell(self.unit)).collect();
        let ratio = self.ratio.map(|Spread { lower, median, upper }| {
            let [lower, median, upper] = [lower, median, upper].map(three_digits);
            if self.sides[0].rounds.len() > 1 {
                format!("{median} ({lower}–{upper})")
            } else {
                median
            }
        });
        let result = match self.met {
            Some(true) => "met",
            Some(false) => "**missed**",
            None if self.sides[0].skipped.is_some() => "skipped",
            None if self.against.is_none() && self.sides.len() > 1 => "skipped",
            None => "",
        };
        [
            format!("`{}`", self.name),
            self.work.clone(),
            sides[0].clone(),
            sides[1..].join("; "),
            self.sides[0].rounds.len().to_string(),
            ratio.unwrap_or_default(),
            self.target.show(self.unit).to_string(),
            result.into(),
        ]
    }
}

impl Side {
    fn new(record: &Record, figure: &str) -> Result<Self> {
        let rounds: Option<Vec<_>> = record.rounds.iter().map(|r| r.get(figure).copied()).collect();
        let rounds = rounds.with_context(|| format!("{} gave no `{figure}`", record.side))?;
        let (name, skipped) = (record.name(), record.skipped.clone());
        Ok(Self { name, skipped, spread: Spread::of(&rounds), rounds })
    }

    fn cell(&self, unit: Unit) -> String {
        format!("{}: {}", self.name, self.value(unit))
    }

    /// The median, and half the distance between the quartiles.
    fn value(&self, unit: Unit) -> String {
        let Some(Spread { lower, median, upper }) = self.spread else {
            return format!("skipped, {}", self.skipped.as_deref().unwrap_or(""));
        };
        let mut value = unit.show(median);
        if self.rounds.len() > 1 && median > 0.0 {
            value += &format!(" ±{:.0}%", 50.0 * (upper - lower) / median);
        }
        value
    }
}
