//! Telling, by their names alone, which tuples may be taken in any order.
//!
//! Names are of one kind while they differ only in digits. A farm whose names change all the time
//! would never be dealt by that rule, so two such ways of naming count as one kind too.

/// The oldest names that a kind is learnt from.
pub(super) const SAMPLE: usize = 64;

/// Names count in hexadecimal if they differ only in such digits, and a sample has so many shapes,
/// which change so often. Phases that are named by letters change less.
const HEXADECIMAL_SHAPES: usize = 6;
const HEXADECIMAL_CHANGES: usize = 16;

/// The most shapes that take turns, and how many turns each must have in a sample. A turn is one
/// tuple, since two alike may be the markers of a barrier.
const MIXED_SHAPES: usize = 4;
const TURNS: usize = 4;

/// A hash of what is left of a name without its digits.
type Shape = u64;

#[inline]
fn shape(name: &[u8], is_digit: impl Fn(&u8) -> bool) -> Shape {
    let kept = name.iter().filter(|byte| !is_digit(byte));
    kept.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[inline]
fn decimal(name: &[u8]) -> Shape {
    shape(name, u8::is_ascii_digit)
}

#[inline]
fn hexadecimal(name: &[u8]) -> Shape {
    shape(name, u8::is_ascii_hexdigit)
}

pub(super) enum Kind {
    Decimal(Shape),
    Hexadecimal(Shape),
    /// With the last shape.
    Mixed(Vec<Shape>, Option<Shape>),
}

/// The oldest names, as they are shown.
#[derive(Default)]
pub(super) struct Sample {
    shapes: Vec<(Shape, Shape)>,
}

impl Sample {
    /// False if it is full.
    pub(super) fn add(&mut self, name: &[u8]) -> bool {
        let has_room = !self.is_full();
        self.shapes.extend(has_room.then(|| (decimal(name), hexadecimal(name))));
        has_room
    }

    pub(super) fn is_full(&self) -> bool {
        self.shapes.len() == SAMPLE
    }

    /// Whether all its names differ only in digits.
    pub(super) fn is_uniform(&self) -> bool {
        self.shapes.windows(2).all(|pair| pair[0].0 == pair[1].0)
    }

    /// The kind of its first name.
    pub(super) fn kind(&self) -> Option<Kind> {
        let &(first, in_hexadecimal) = self.shapes.first()?;
        let changes = self.shapes.windows(2).filter(|pair| pair[0].0 != pair[1].0).count();
        let mut shapes = Vec::from_iter(self.shapes.iter().map(|it| it.0));
        shapes.sort_unstable();
        let fewest_turns = shapes.chunk_by(Shape::eq).map(<[_]>::len).min()?;
        shapes.dedup();
        let counts_in_hexadecimal = self.is_full()
            && shapes.len() >= HEXADECIMAL_SHAPES
            && changes >= HEXADECIMAL_CHANGES
            && self.shapes.iter().all(|it| it.1 == in_hexadecimal);
        Some(if counts_in_hexadecimal {
            Kind::Hexadecimal(in_hexadecimal)
        } else if changes == SAMPLE - 1 && shapes.len() <= MIXED_SHAPES && fewest_turns >= TURNS {
            Kind::Mixed(shapes, None)
        } else {
            Kind::Decimal(first)
        })
    }
}

impl Kind {
    /// Whether the next name is still of it.
    #[inline]
    pub(super) fn admits(&mut self, name: &[u8]) -> bool {
        match self {
            Self::Decimal(shape) => decimal(name) == *shape,
            Self::Hexadecimal(shape) => hexadecimal(name) == *shape,
            Self::Mixed(shapes, last) => {
                let shape = decimal(name);
                last.replace(shape) != Some(shape) && shapes.contains(&shape)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of these names, from the first on, are of one kind.
    fn run_of(names: impl Iterator<Item = String> + Clone) -> usize {
        let mut sample = Sample::default();
        names.clone().all(|name| sample.add(name.as_bytes()));
        let mut kind = sample.kind().unwrap();
        names.take_while(|name| kind.admits(name.as_bytes())).count()
    }

    fn then_markers(
        name: fn(usize) -> String,
        marker: &str,
    ) -> impl Iterator<Item = String> + Clone {
        (0..1000)
            .map(name)
            .chain((0..4).map(move |it| format!("{marker}{it}")))
            .chain((0..1000).map(name))
    }

    #[test]
    fn tasks_are_one_kind_however_they_count_and_markers_are_another() {
        assert_eq!(run_of(then_markers(|it| format!("t{}_{it}", it / 100), "mark")), 1000);
        assert_eq!(run_of(then_markers(|it| format!("task{it:x}"), "end")), 1000);
        assert_eq!(run_of(then_markers(|it| format!("{:08X}", it * 40_503), "end")), 1000);
        assert_eq!(
            run_of(then_markers(|it| format!("{}{it}", ["row", "col"][it % 2]), "end")),
            1000
        );
    }

    #[test]
    fn letters_are_no_digits_unless_the_names_count_in_them() {
        assert_eq!(run_of(then_markers(|it| format!("a{it}"), "b")), 1000);
        assert_eq!(run_of((0..70).map(|it| format!("t{:X}{}", 10 + it / 11 % 6, it % 11))), 11);
    }

    #[test]
    fn short_phases_are_not_taken_for_kinds_that_take_turns() {
        for (workers, tasks, start) in
            [(2, 1, 0), (4, 3, 0), (4, 3, 5), (16, 5, 19), (256, 30, 266)]
        {
            let name = move |it: usize| if it % (tasks + workers) < tasks { "t" } else { "mark" };
            let alike = (start..).take_while(|&it| name(it) == name(start)).count();
            assert_eq!(run_of((start..5000).map(move |it| format!("{}{it}", name(it)))), alike);
        }
    }
}
