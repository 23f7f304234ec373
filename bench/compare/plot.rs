//! Efficiency against task length, as SVG.

use std::path::Path;

use anyhow::{Context, Result};
use plotters::prelude::*;
use sng_perf::statistics::Spread;

use crate::child::Figures;
use crate::contest::Record;
use crate::verdict::Unit;

/// Told apart with any colour vision.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(86, 180, 233), RGBColor(213, 94, 0), RGBColor(230, 159, 0)];

/// A round's task lengths in seconds, rising, with the efficiency at each.
pub fn curve(round: &Figures) -> Vec<(f64, f64)> {
    let point = |(name, percent): (&String, &f64)| {
        Some((name.strip_prefix("efficiency.")?.parse::<f64>().ok()? / 1e9, *percent))
    };
    let mut points: Vec<_> = round.iter().filter_map(point).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

/// Draws the sides that have a curve, if any: those over TCP on the right, the others on the left.
pub fn draw(records: &[Record], path: &Path) -> Result<()> {
    let sides = records.iter().map(|record| (record.side.as_str(), medians(record)));
    let sides: Vec<_> = sides.filter(|(_, points)| !points.is_empty()).collect();
    if sides.is_empty() {
        return Ok(());
    }
    let page = SVGBackend::new(path, (960, 400)).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, is_tcp) in page.split_evenly((1, 2)).iter().zip([false, true]) {
        let mut chart = ChartBuilder::on(panel)
            .caption(if is_tcp { "TCP" } else { "Shared memory" }, ("sans-serif", 20))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(56)
            .build_cartesian_2d((1e-7..6e-4).log_scale(), 0.0..105.0)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .x_labels(5)
            .label_style(("sans-serif", 15))
            .x_desc("Task length")
            .y_desc("Efficiency")
            .x_label_formatter(&|&length| Unit::Seconds.show(length * 1.0001))
            .y_label_formatter(&|percent| format!("{percent:.0}%"))
            .draw()?;
        chart.draw_series(LineSeries::new([(1e-7, 50.0), (6e-4, 50.0)], BLACK))?;
        let own = sides.iter().filter(|(name, _)| name.to_lowercase().contains("tcp") == is_tcp);
        for ((name, points), colour) in own.zip(COLOURS) {
            let style = colour.stroke_width(2);
            chart
                .draw_series(LineSeries::new(points.iter().copied(), style))?
                .label(name.replace('`', ""))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let corner = [SeriesLabelPosition::LowerRight, SeriesLabelPosition::UpperLeft];
        chart
            .configure_series_labels()
            .position(corner[usize::from(is_tcp)].clone())
            .label_font(("sans-serif", 14))
            .background_style(WHITE.mix(0.8))
            .draw()?;
    }
    page.present().with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("The plot is in {}", path.display());
    Ok(())
}

fn medians(record: &Record) -> Vec<(f64, f64)> {
    let rounds: Vec<_> = record.rounds.iter().map(curve).collect();
    let median = |(index, &(length, _)): (usize, &(f64, f64))| {
        let percents: Vec<_> = rounds.iter().filter_map(|it| Some(it.get(index)?.1)).collect();
        Some((length, Spread::of(&percents)?.median))
    };
    rounds.first().into_iter().flatten().enumerate().filter_map(median).collect()
}
