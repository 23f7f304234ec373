//! Plots, as inline SVG.

use maud::{Markup, PreEscaped, html};
use plotters::coord::cartesian::Cartesian2d;
use plotters::prelude::{
    ChartBuilder, ChartContext, Circle, Color, DrawingAreaErrorKind, IntoDrawingArea, LineSeries,
    RGBColor, Rectangle, SVGBackend, Text,
};
use sng_record::Histogram;

use super::Axis;
use crate::units;

/// They can be told apart on white and on black, and by most who are colour-blind.
const COLORS: [RGBColor; 8] = [
    RGBColor(0x2f, 0x7e, 0xd8),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0xd6, 0x45, 0x50),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0x9a, 0xa0, 0xa6),
    RGBColor(0xa5, 0x6c, 0xd6),
    RGBColor(0x56, 0xc4, 0xe9),
    RGBColor(0x9c, 0x6b, 0x3f),
];
const GREY: RGBColor = RGBColor(0x88, 0x88, 0x88);
const FONT: (&str, u32) = ("sans-serif", 16);
const WIDTH: u32 = 920;
const HEIGHT: u32 = 320;

/// A line of up to this many points shows each of them.
const DOTTED_POINTS: usize = 24;

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// Points that belong together.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    points: Vec<(f64, f64)>,
}

impl Series {
    /// An empty name stays out of the legend.
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: name.into(), points: points.into_iter().collect() }
    }
}

/// A rectangle of [`Plot::blocks`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    /// Its left and right.
    pub x: (f64, f64),
    /// Its two other sides.
    pub y: (f64, f64),
    /// An index into the legend.
    pub kind: usize,
}

/// A caption and two axes, to draw data on.
#[derive(Clone, Debug)]
pub struct Plot {
    caption: String,
    x: Axis,
    y: Axis,
    marks: Vec<(String, (f64, f64))>,
}

impl Plot {
    /// An empty plot.
    pub fn new(caption: &str, x: Axis, y: Axis) -> Self {
        Self { caption: caption.into(), x, y, marks: Vec::new() }
    }

    /// Rings one point, and labels it.
    #[must_use]
    pub(crate) fn mark(mut self, label: &str, point: (f64, f64)) -> Self {
        if self.can_show(point) {
            self.marks.push((label.into(), point));
        }
        self
    }

    /// A line for each series.
    pub fn lines(&self, series: &[Series]) -> Markup {
        let all: Vec<_> = series.iter().flat_map(|it| self.shown(it)).collect();
        self.figure(&all, series.iter().map(|it| it.name.as_str()), |chart| {
            for (series, color) in series.iter().zip(COLORS.iter().cycle()) {
                chart.draw_series(LineSeries::new(self.shown(series), color.stroke_width(2)))?;
                if series.points.len() <= DOTTED_POINTS {
                    let dot = |point| Circle::new(point, 3, color.filled());
                    chart.draw_series(self.shown(series).map(dot))?;
                }
            }
            Ok(())
        })
    }

    /// Upright bars, the series side by side. The x axis should be [`Axis::names`].
    pub fn bars(&self, series: &[Series]) -> Markup {
        let all: Vec<_> = series.iter().flat_map(|it| self.shown(it)).collect();
        let width = 0.8 / series.len() as f64;
        self.figure(&all, series.iter().map(|it| it.name.as_str()), |chart| {
            let floor = chart.y_range().start.max(0.0);
            for (at, (series, color)) in series.iter().zip(COLORS.iter().cycle()).enumerate() {
                chart.draw_series(self.shown(series).map(|(x, y)| {
                    let left = x - 0.4 + width * at as f64;
                    Rectangle::new([(left, y), (left + width * 0.92, floor)], color.filled())
                }))?;
            }
            Ok(())
        })
    }

    /// Coloured rectangles, for timelines and stacked bars.
    pub(crate) fn blocks(&self, legend: &[&str], blocks: &[Block]) -> Markup {
        let corners = |block: &Block| [(block.x.0, block.y.0), (block.x.1, block.y.1)];
        let shown = || blocks.iter().filter(|it| corners(it).iter().all(|&at| self.can_show(at)));
        let all: Vec<_> = shown().flat_map(corners).collect();
        self.figure(&all, legend.iter().copied(), |chart| {
            for block in shown() {
                let [from, to] = corners(block).map(|corner| chart.backend_coord(&corner));
                if from.0 != to.0 && from.1 != to.1 {
                    let style = COLORS[block.kind % COLORS.len()].filled();
                    chart.plotting_area().draw(&Rectangle::new(corners(block), style))?;
                }
            }
            Ok(())
        })
    }

    fn can_show(&self, (x, y): (f64, f64)) -> bool {
        self.x.can_show(x) && self.y.can_show(y)
    }

    fn shown(&self, series: &Series) -> impl Iterator<Item = (f64, f64)> {
        series.points.iter().copied().filter(|&point| self.can_show(point))
    }

    fn figure<'a>(
        &self,
        points: &[(f64, f64)],
        legend: impl Iterator<Item = &'a str>,
        draw: impl FnOnce(&mut Chart) -> Drawn,
    ) -> Markup {
        let mut svg = String::new();
        self.draw(&mut svg, points, draw).expect("drawing into a string cannot fail");
        let legend = legend.zip(COLORS.iter().cycle()).filter(|(name, _)| !name.is_empty());
        html! {
            figure {
                figcaption { (self.caption) }
                ul.legend { @for (name, RGBColor(red, green, blue)) in legend {
                    li { i style={ "background:rgb(" (red) "," (green) "," (blue) ")" } {} (name) }
                } }
                // The backend has escaped all its text.
                div.plot role="img" aria-label=(self.caption) { (PreEscaped(svg)) }
            }
        }
    }

    fn draw(
        &self,
        svg: &mut String,
        points: &[(f64, f64)],
        draw: impl FnOnce(&mut Chart) -> Drawn,
    ) -> Drawn {
        let points = || points.iter().chain(self.marks.iter().map(|mark| &mark.1));
        let x = self.x.over(points().map(|point| point.0), false);
        let y = self.y.over(points().map(|point| point.1), true);
        let rows = y.name_count().map(|rows| u32::try_from(rows).unwrap_or(u32::MAX).min(40));
        let height = rows.map_or(HEIGHT, |rows| 60 + 24 * rows.max(1));
        let area = SVGBackend::with_string(svg, (WIDTH, height)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(10)
            .margin_right(30)
            .x_label_area_size(48)
            .y_label_area_size(if rows.is_some() { 140 } else { 84 })
            .build_cartesian_2d(x, y)?;
        let mut mesh = chart.configure_mesh();
        if rows.is_some() {
            mesh.disable_y_mesh();
        }
        if self.x.name_count().is_some() {
            mesh.disable_x_mesh();
        }
        mesh.x_desc(&self.x.title)
            .y_desc(&self.y.title)
            .x_labels(12)
            .y_labels(if rows.is_some() { 40 } else { 8 })
            .max_light_lines(0)
            .bold_line_style(GREY.mix(0.25))
            .axis_style(GREY)
            .label_style(FONT)
            .draw()?;
        draw(&mut chart)?;
        for (label, point) in &self.marks {
            let (x, y) = chart.backend_coord(point);
            area.draw(&Circle::new((x, y), 7, COLORS[2].stroke_width(3)))?;
            area.draw(&Text::new(label.as_str(), (x.min(800) + 10, y + 10), FONT))?;
        }
        area.present()
    }
}

/// Times against their percentile, with the tail stretched: a line for each named histogram.
pub fn percentile_plot<'a>(
    caption: &str,
    histograms: impl IntoIterator<Item = (String, &'a Histogram)>,
) -> Markup {
    // At x, one value in x is larger.
    let percent = |x: f64| 100.0 - 100.0 / x;
    let line = |(name, histogram): (String, &Histogram)| {
        // One more than there are values reaches the largest.
        let last = (histogram.len() as f64 + 1.0).clamp(2.0, 1e5);
        let steps = (0..=120).map(|step| last.powf(f64::from(step) / 120.0));
        Series::new(name, steps.map(|x| (x, histogram.seconds(percent(x)))))
    };
    let x = Axis::log("percentile").ticks([1.0, 2.0, 10.0, 1e2, 1e3, 1e4, 1e5]);
    let x = x.format(|x| format!("{}%", (1e5 - 1e5 / x).round() / 1e3));
    let series: Vec<_> = histograms.into_iter().map(line).collect();
    Plot::new(caption, x, Axis::log("").format(units::time)).lines(&series)
}
