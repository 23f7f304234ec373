//! HTML pages of one file, which open offline.
//!
//! Everything is [`Markup`], into which `maud::html!` escapes whatever text it is given.

mod axis;
mod plot;

pub use axis::Axis;
pub use maud::Markup;
use maud::{DOCTYPE, PreEscaped, html};
pub(crate) use plot::Block;
pub use plot::{Plot, Series, percentile_plot};

/// The style sheet of every page.
pub const STYLE: &str = include_str!("style.css");

/// A whole page, with `title` as its heading. It may load nothing and run nothing.
pub fn document(title: &str, body: &Markup) -> String {
    let policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body { main { h1 { (title) } (body) } }
        }
    };
    page.into_string()
}

/// Rows of text under headings. It displays as aligned plain text, and renders as HTML.
#[derive(Clone, Debug)]
pub struct Table {
    headings: Vec<String>,
    labels: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// The first `labels` columns are set to the left, and the others, for numbers, to the right.
    pub fn new(headings: &[&str], labels: usize) -> Self {
        Self { headings: headings.iter().map(|&it| it.into()).collect(), labels, rows: Vec::new() }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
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

impl std::fmt::Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rows = || std::iter::once(&self.headings).chain(&self.rows);
        let width = |column| {
            rows().filter_map(|row| row.get(column)).map(|it: &String| it.chars().count()).max()
        };
        // The formatter takes no greater width.
        let widths = (0..self.headings.len()).map(|column| width(column).unwrap_or(0).min(200));
        let widths: Vec<_> = widths.collect();
        for row in rows() {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (text, &width))| {
                let text = printable(text);
                if column < self.labels {
                    format!("{text:width$}")
                } else {
                    format!("{text:>width$}")
                }
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// Text that cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "</text></svg><script>alert('&')</script>";

    #[test]
    fn names_stay_text_everywhere() {
        let mut table = Table::new(&[HOSTILE], 1);
        table.row([HOSTILE.to_owned()]);
        let plot = Plot::new(HOSTILE, Axis::names(HOSTILE, [HOSTILE]), Axis::linear(HOSTILE));
        let series = [Series::new(HOSTILE, [(0.0, 1.0)]), Series::new("b", [(0.0, 2.0)])];
        let body = html! { (table) (plot.lines(&series)) (plot.bars(&series)) };
        let page = document(HOSTILE, &body);
        assert!(!page.contains("<script") && page.contains("&lt;script&gt;"));
        assert_eq!(page.matches("</svg>").count(), 2);
    }

    #[test]
    fn any_numbers_can_be_plotted() {
        let odd = [0.0, -1.0, 1e-300, 1e300, f64::NAN, f64::INFINITY];
        for axis in [Axis::linear("x"), Axis::log("x")] {
            let plot = Plot::new("", axis.clone(), axis);
            let all = odd.map(|value| vec![(value, value)]);
            for points in all.iter().cloned().chain([Vec::new(), all.concat()]) {
                let series = [Series::new("", points)];
                assert!(plot.lines(&series).0.contains("</svg>"));
                assert!(plot.bars(&series).0.contains("</svg>"));
            }
        }
    }

    #[test]
    fn a_table_lines_up_as_text() {
        let mut table = Table::new(&["name", "n"], 1);
        table.row(["a\x1b".into(), "100".into()]);
        assert_eq!(table.to_string(), "name    n\na\u{fffd}    100\n");
    }
}
