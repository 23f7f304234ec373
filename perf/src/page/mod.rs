//! HTML pages of one file, which open offline.
//!
//! Everything is [`Markup`], into which `maud::html!` escapes whatever text it is given.

mod axis;
mod plot;
mod table;

pub use axis::Axis;
pub use maud::Markup;
use maud::{DOCTYPE, PreEscaped, html};
pub(crate) use plot::Block;
pub use plot::{Plot, Series, percentile_plot};
pub use table::{Table, printable};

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
}
