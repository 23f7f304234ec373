//! Where the boxes and arrows go, as `dagre` decides.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use dagre::graph::GraphOptions;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point, RankDir};

use super::Graph;
use crate::limits::{ARROWS, LAYOUTS, NODES};
use crate::lock::lock;

/// Every box has this size, so that a layout depends on no text.
pub const WIDTH: f64 = 196.0;
pub const HEIGHT: f64 = 72.0;

const MARGIN: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Right,
    Down,
}

pub struct Layout {
    /// The top left of all that is drawn.
    pub corner: Point,
    pub size: Point,
    pub centres: Vec<Point>,
    /// The points that each arrow follows.
    pub routes: Vec<Vec<Point>>,
}

/// All that a layout depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Outline {
    direction: Direction,
    nodes: usize,
    arrows: Vec<(usize, usize)>,
}

/// The layouts made lately.
#[derive(Default)]
pub struct Layouts(Mutex<HashMap<Outline, Arc<Slot>>>);

/// Pages that want a layout while it is being made wait for that one.
type Slot = OnceLock<Option<Arc<Layout>>>;

impl Layouts {
    /// `None` if the graph is too large to draw.
    pub(super) fn of(&self, graph: &Graph, direction: Direction) -> Option<Arc<Layout>> {
        if graph.nodes.len() > NODES || graph.arrows.len() > ARROWS {
            return None;
        }
        let arrows = graph.arrows.iter().map(|arrow| (arrow.from, arrow.to)).collect();
        let outline = Outline { direction, nodes: graph.nodes.len(), arrows };
        let mut kept = lock(&self.0);
        if kept.len() >= LAYOUTS && !kept.contains_key(&outline) {
            kept.clear();
        }
        let slot = Arc::clone(kept.entry(outline.clone()).or_default());
        drop(kept);
        slot.get_or_init(|| outline.lay_out().map(Arc::new)).clone()
    }
}

impl Outline {
    fn lay_out(&self) -> Option<Layout> {
        let kind = GraphOptions { directed: true, multigraph: true, compound: true };
        let mut graph = dagre::graph::Graph::with_options(kind);
        let names = Vec::from_iter((0..self.nodes).map(|node| format!("n{node:03}")));
        for name in &names {
            let size = NodeLabel { width: WIDTH, height: HEIGHT, ..NodeLabel::default() };
            graph.set_node(name, Some(size));
        }
        for &(from, to) in &self.arrows {
            graph.set_edge(&names[from], &names[to], Some(EdgeLabel::default()), None);
        }
        let (rankdir, ranksep) = match self.direction {
            Direction::Right => (RankDir::LR, 64.0),
            Direction::Down => (RankDir::TB, 36.0),
        };
        let options = LayoutOptions { rankdir, ranksep, nodesep: 24.0, ..LayoutOptions::default() };
        dagre::layout(&mut graph, Some(options));

        let centre = |name: &String| graph.node(name).and_then(|it| Some(Point::new(it.x?, it.y?)));
        let route = |&(from, to): &(usize, usize)| {
            graph.edge(&names[from], &names[to], None).map(|edge| edge.points.clone())
        };
        let centres: Vec<Point> = names.iter().map(centre).collect::<Option<_>>()?;
        let routes: Vec<_> = self.arrows.iter().map(route).collect::<Option<_>>()?;
        // Its own size and margins leave out the arrows that go around the boxes.
        let corners = centres.iter().flat_map(|centre| {
            [-0.5, 0.5].map(|half| Point::new(centre.x + half * WIDTH, centre.y + half * HEIGHT))
        });
        let points = Vec::from_iter(corners.chain(routes.iter().flatten().cloned()));
        let bound = |pick: fn(f64, f64) -> f64| {
            points.iter().cloned().reduce(|a, b| Point::new(pick(a.x, b.x), pick(a.y, b.y)))
        };
        let (least, most) = (bound(f64::min)?, bound(f64::max)?);
        let corner = Point::new(least.x - MARGIN, least.y - MARGIN);
        let size = Point::new(most.x + MARGIN - corner.x, most.y + MARGIN - corner.y);
        Some(Layout { corner, size, centres, routes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_never_overlap_and_everything_is_in_view() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            let (modules, objects) = (random.usize(1..6), random.usize(0..6));
            let pairs = (0..modules).flat_map(|module| (0..objects).map(move |it| (module, it)));
            let both_ways = pairs.flat_map(|(m, o)| [(m, modules + o), (modules + o, m)]);
            let arrows = both_ways.filter(|_| random.u8(..4) == 0).collect();
            let direction = [Direction::Right, Direction::Down][round % 2];
            let outline = Outline { direction, nodes: modules + objects, arrows };
            let Layout { corner, size, centres, routes } = outline.lay_out().unwrap();
            for (index, one) in centres.iter().enumerate() {
                let is_apart =
                    |it: &Point| (it.x - one.x).abs() >= WIDTH || (it.y - one.y).abs() >= HEIGHT;
                assert!(centres[..index].iter().all(is_apart), "round {round}");
            }
            let is_in_view = |it: &Point| {
                (0.0..=size.x).contains(&(it.x - corner.x))
                    && (0.0..=size.y).contains(&(it.y - corner.y))
            };
            assert!(routes.iter().flatten().chain(&centres).all(is_in_view), "round {round}");
        }
    }
}
