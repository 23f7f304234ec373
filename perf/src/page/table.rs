//! Every table that `sng` shows, on a terminal or in a page.

use std::fmt;

use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

/// A wider cell shifts the rest of its own row, and does not widen the others.
const WIDEST_COLUMNS: usize = 48;

/// Rows of text under headings. It displays as aligned plain text, and renders as HTML.
#[derive(Clone, Debug)]
pub struct Table {
    headings: Vec<String>,
    labels: usize,
    /// The least width of each of the first columns.
    least: Vec<usize>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// The first `labels` columns are set to the left, and the others, for numbers, to the right.
    pub fn new(headings: &[&str], labels: usize) -> Self {
        let headings = headings.iter().map(|&it| it.into()).collect();
        Self { headings, labels, least: Vec::new(), rows: Vec::new() }
    }

    /// These rows, with every column set to the left.
    pub fn of<const N: usize>(
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self { rows: rows.into_iter().map(Vec::from).collect(), ..Self::new(&headings, N) }
    }

    /// No headings, and the first columns at least this wide, so that several tables line up. A
    /// first column that is empty indents the rest.
    pub fn without_headings(least: &[usize]) -> Self {
        Self { least: least.into(), ..Self::new(&[], usize::MAX) }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The headings and each row as a line of aligned text.
    pub fn lines(&self) -> Vec<String> {
        let headings = Some(&self.headings).filter(|it| !it.is_empty());
        let rows = headings.into_iter().chain(&self.rows);
        let rows =
            Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().map(|it| printable(it)))));
        let mut widths = self.least.clone();
        for row in &rows {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                if cell.width() <= WIDEST_COLUMNS {
                    *width = cell.width().max(*width);
                }
            }
        }
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (text, width))| {
                let room = " ".repeat(width.saturating_sub(text.width()));
                if column < self.labels { format!("{text}{room}") } else { room + text }
            });
            Vec::from_iter(cells).join("  ").trim_end().to_owned()
        };
        rows.iter().map(line).collect()
    }

    /// The table as Markdown.
    pub fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            let cells = row.iter().map(|cell| printable(cell).replace('|', "\\|"));
            format!("| {} |\n", Vec::from_iter(cells).join(" | "))
        };
        let rule = vec!["---".into(); self.headings.len()];
        [&self.headings, &rule].into_iter().chain(&self.rows).map(line).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl maud::Render for Table {
    fn render(&self) -> Markup {
        let cells = |row: &[String], is_heading: bool| {
            html! {
                tr { @for (column, text) in row.iter().enumerate() {
                    @let is_label = column < self.labels;
                    @if is_heading { th.label[is_label] { (text) } }
                    @else { td.label[is_label] { (text) } }
                } }
            }
        };
        html! {
            div.table { table {
                thead { (cells(&self.headings, true)) }
                tbody { @for row in &self.rows { (cells(row, false)) } }
            } }
        }
    }
}

/// Text that cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_go_left_and_numbers_right() {
        let mut table = Table::new(&["name", "n"], 1);
        table.row(["a\x1b".into(), "100".into()]);
        assert_eq!(table.to_string(), "name    n\na\u{fffd}    100\n");
    }

    #[test]
    fn a_wide_letter_takes_two_columns_and_a_long_cell_shifts_only_its_row() {
        let long = "x".repeat(WIDEST_COLUMNS + 1);
        let table =
            Table::of(["a", "b"], ["\u{8a08}\u{7b97}", &long].map(|it| [it.into(), "1".into()]));
        assert_eq!(table.lines(), ["a     b", "\u{8a08}\u{7b97}  1", &format!("{long}  1")]);
    }

    #[test]
    fn rows_without_headings_keep_their_least_widths() {
        let mut table = Table::without_headings(&[0, 4]);
        table.row(["", "ok", "login"].map(String::from));
        assert_eq!(table.to_string(), "  ok    login\n");
    }

    #[test]
    fn a_bar_in_a_cell_is_no_border_in_markdown() {
        let table = Table::of(["a"], [["x|y".into()]]);
        assert_eq!(table.markdown(), "| a |\n| --- |\n| x\\|y |\n");
    }
}
