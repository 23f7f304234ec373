//! Drawing a graph. Its colours come from the style sheet.

use dagre::Point;
use maud::{Markup, html};

use super::layout::{HEIGHT, WIDTH};
use super::{Direction, Graph, Layouts, Node, Shape};
use crate::limits::{ARROWS, NODES, PREVIEW_PARTS};

/// Characters that fit in a line of a box, and in its bolder first line.
const LINE_CHARACTERS: usize = 27;
const TITLE_CHARACTERS: usize = 19;

/// Pixels from which a picture is better drawn downwards.
const WIDEST: f64 = 1400.0;

/// Pixels from which a downward picture scrolls, since shrinking it would make it unreadable.
const BROAD: f64 = 640.0;

impl Graph {
    /// Across on a wide window if it fits, and otherwise downwards.
    pub fn draw_to_fit(&self, layouts: &Layouts) -> Markup {
        let fits = layouts.of(self, Direction::Right).is_some_and(|it| it.size.x <= WIDEST);
        html! {
            @if fits { .when-wide { (self.draw(layouts, Direction::Right)) } }
            .when-narrow[fits] { (self.draw(layouts, Direction::Down)) }
        }
    }

    /// For a list.
    pub fn draw_small(&self, layouts: &Layouts) -> Markup {
        match (self.nodes.len(), self.arrows.len()) {
            (nodes, arrows) if nodes + arrows > PREVIEW_PARTS => {
                html! { p.note { (nodes) " boxes and " (arrows) " arrows" } }
            }
            _ => self.draw(layouts, Direction::Right),
        }
    }

    pub fn draw(&self, layouts: &Layouts, direction: Direction) -> Markup {
        let Some(layout) = layouts.of(self, direction) else {
            return html! { p.note {
                "The graph has " (self.nodes.len()) " boxes and " (self.arrows.len()) " arrows. "
                "The console draws up to " (NODES) " and " (ARROWS) "; see "
                code { "sng conf --dot" } " and " code { "sng pcheck" } "."
            } };
        };
        let Point { x: width, y: height } = layout.size;
        html! {
            .graph.broad[direction == Direction::Down && width > BROAD] { svg width=(width) height=(height)
                viewBox={ (layout.corner.x) " " (layout.corner.y) " " (width) " " (height) }
                role="img" aria-label="Modules and objects" {
                @for (node, centre) in self.nodes.iter().zip(&layout.centres) { (node.draw(centre)) }
                @for (arrow, route) in self.arrows.iter().zip(&layout.routes) {
                    g.arrow.busy[arrow.is_busy] { (draw_arrow(route)) }
                }
            } }
        }
    }
}

impl Shape {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Module | Self::Copies => "module",
            Self::Space => "space",
            Self::Pipe => "pipe",
            Self::File => "file",
        }
    }
}

impl Node {
    fn draw(&self, centre: &Point) -> Markup {
        let (left, top) = (centre.x - WIDTH / 2.0, centre.y - HEIGHT / 2.0);
        let radius = if self.shape.word() == "module" { 4 } else { 18 };
        let room = TITLE_CHARACTERS.saturating_sub(self.badge.chars().count());
        let class =
            format!("node {}{}", self.shape.word(), if self.has_failed { " bad" } else { "" });
        html! {
            g class=(class) transform={ "translate(" (left) " " (top) ")" } {
                title { (self.name) "\n" (self.lines.join("\n")) }
                @if self.shape == Shape::Copies {
                    rect x="5" y="-5" width=(WIDTH) height=(HEIGHT) rx=(radius) {}
                }
                rect width=(WIDTH) height=(HEIGHT) rx=(radius) {}
                text.name x="14" y="23" { (shorten(&self.name, room)) }
                text.badge x=(WIDTH - 14.0) y="23" { (self.badge) }
                @for (line, y) in self.lines.iter().zip([42, 59]) {
                    text x="14" y=(y) { (shorten(line, LINE_CHARACTERS)) }
                }
            }
        }
    }
}

/// A curve that rounds each bend of `route`, and a head at its end.
fn draw_arrow(route: &[Point]) -> Markup {
    let ([first, ..], [.., before, last]) = (route, route) else { return html! {} };
    let bends = route[1..].windows(2).map(|pair| {
        let (x, y) = (pair[0].x.midpoint(pair[1].x), pair[0].y.midpoint(pair[1].y));
        format!("Q{:.1} {:.1} {x:.1} {y:.1}", pair[0].x, pair[0].y)
    });
    let [start, end] = [first, last].map(|point| format!("{:.1} {:.1}", point.x, point.y));
    let after_start =
        format!("{:.1} {:.1}", first.x.midpoint(route[1].x), first.y.midpoint(route[1].y));
    let angle = (last.y - before.y).atan2(last.x - before.x).to_degrees().round();
    html! {
        path d={ "M" (start) "L" (after_start) (bends.collect::<String>()) "L" (end) } {}
        polygon points="0,0 -9,-4.5 -9,4.5" transform={ "translate(" (end) ") rotate(" (angle) ")" } {}
    }
}

fn shorten(text: &str, room: usize) -> String {
    match text.chars().nth(room) {
        Some(_) => text.chars().take(room.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}
