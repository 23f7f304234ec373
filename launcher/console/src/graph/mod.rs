//! An application as a picture of its modules and objects.

mod describe;
mod layout;
mod svg;

pub use layout::{Direction, Layouts};

/// The modules come first, then the objects.
pub struct Graph {
    nodes: Vec<Node>,
    arrows: Vec<Arrow>,
}

struct Node {
    shape: Shape,
    name: String,
    /// Beside the name: the number of copies, or the kind of object.
    badge: String,
    lines: [String; 2],
    has_failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Module,
    /// A module that runs as several copies.
    Copies,
    Space,
    Pipe,
    File,
}

struct Arrow {
    from: usize,
    to: usize,
    /// Items pass along it now.
    is_busy: bool,
}
