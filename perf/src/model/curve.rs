//! How the work is spread along the loop.

/// The work done up to each place in a loop, whose places run from 0 to 1.
#[derive(Clone, Debug)]
pub struct Curve {
    /// Places and sums, both rising from zero. It is straight between them.
    points: Vec<(f64, f64)>,
}

impl Curve {
    /// Every item costs the same.
    pub fn even(total: f64) -> Self {
        Self::of([(1.0, total)])
    }

    /// From the length, in any unit but above zero, and the work of each stretch.
    pub(super) fn of(stretches: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut points = vec![(0.0, 0.0)];
        let (mut place, mut sum) = (0.0, 0.0);
        for (length, work) in stretches {
            (place, sum) = (place + length, sum + work);
            points.push((place, sum));
        }
        points.iter_mut().skip(1).for_each(|point| point.0 /= place);
        Self { points }
    }

    /// All the work.
    pub fn total(&self) -> f64 {
        self.points.last().map_or(0.0, |point| point.1)
    }

    pub(super) fn up_to(&self, place: f64) -> f64 {
        let after = self.points.partition_point(|point| point.0 <= place).max(1);
        let Some(&(end, high)) = self.points.get(after) else { return self.total() };
        let (start, low) = self.points[after - 1];
        low + (high - low) * (place - start) / (end - start)
    }
}
