//! A report for a terminal.

use std::fmt;

use super::Report;
use super::tables::PARTS;
use super::timeline::{RECOVERY, Strip};
use crate::page::{Table, printable};

/// The most rows of a table. The page and the JSON have more.
const ROWS: usize = 32;

const LINE_CHARS: usize = 100;
const COLUMNS: usize = 72;

/// One for each of [`PARTS`].
const MARKS: [char; 5] = ['#', '=', '-', ':', '.'];

/// Writes a paragraph, broken at blanks.
pub(super) fn paragraph(f: &mut fmt::Formatter<'_>, indent: &str, text: &str) -> fmt::Result {
    let mut line = String::new();
    for word in printable(text).split_whitespace() {
        if !line.is_empty() && indent.len() + line.len() + word.len() > LINE_CHARS {
            writeln!(f, "{indent}{}", std::mem::take(&mut line).trim_end())?;
        }
        line.extend([word, " "]);
    }
    if line.is_empty() { Ok(()) } else { writeln!(f, "{indent}{}", line.trim_end()) }
}

pub(super) fn section(f: &mut fmt::Formatter<'_>, title: &str, table: &Table) -> fmt::Result {
    if table.is_empty() { Ok(()) } else { write!(f, "\n{title}\n{table}") }
}

impl Report {
    pub(super) fn write_answer(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| {
            paragraph(f, "", &finding.headline)?;
            paragraph(f, "  ", &finding.evidence)?;
            paragraph(f, "  ", &finding.advice)
        })
    }

    fn timeline_table(&self) -> Table {
        let legend = MARKS.iter().zip(PARTS).map(|(mark, part)| format!("{mark} {part}"));
        let is_marked = self.profile.modules.iter().any(|module| !module.recoveries.is_empty());
        let legend = legend.chain(is_marked.then(|| format!("X {RECOVERY}")));
        let mut table = Table::new(&["", &Vec::from_iter(legend).join("  ")], 2);
        let mark = |shares: &[f64; 5]| {
            shares.iter().zip(MARKS).max_by(|a, b| a.0.total_cmp(b.0)).map_or(' ', |it| it.1)
        };
        let [others, workers] = [&self.summary.others, &self.summary.workers];
        for thread in others.iter().take(ROWS).chain(workers.iter().take(ROWS)) {
            let strip = Strip::new(std::slice::from_ref(thread), self.summary.wall, COLUMNS);
            let columns = strip.columns.iter().zip(&strip.recoveries);
            let marks =
                columns.map(|(shares, &is_marked)| if is_marked { 'X' } else { mark(shares) });
            table.row([thread.name.clone(), marks.collect()]);
        }
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_answer(f)?;
        writeln!(f)?;
        paragraph(f, "", &format!("{}: {}", self.profile.run.application, self.settings()))?;
        section(f, "Where the time went", &self.time_table(ROWS))?;
        section(f, "Timeline", &self.timeline_table())?;
        section(f, "Task time", &self.task_table())?;
        section(f, "Task cost by position", &self.position_table())?;
        section(f, "Hosts", &self.host_table(ROWS))?;
        let mut groupings = self.groupings().into_iter();
        groupings.try_for_each(|(title, by)| section(f, title, &self.call_table(by, ROWS)))
    }
}
