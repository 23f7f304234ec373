//! What encryption costs: a few of a sweep's points are measured again without it.

use sng_perf::statistics::median;

use crate::results::{Encryption, Measurement, Object};
use crate::statistics::judge;
use crate::sweep::Point;

/// The first host's lone tuple calls, of the least and the greatest size.
pub(crate) fn plain_points(sweep: &[Point]) -> Vec<Point> {
    let is_chosen = |it: &Point| {
        it.first_host == 0 && it.traffic.object == Object::Tuple && it.traffic.is_lone()
    };
    let mut points: Vec<_> = sweep.iter().copied().filter(is_chosen).collect();
    let sizes = points.iter().map(|it| it.traffic.bytes);
    let ends = [sizes.clone().min(), sizes.max()];
    points.retain(|it| ends.contains(&Some(it.traffic.bytes)));
    points
}

/// Sets each plain measurement against its twin in the sweep.
pub(crate) fn costs(sweep: &[Measurement], plain: &[Measurement]) -> Vec<Encryption> {
    let cost = |plain: &Measurement| {
        let encrypted = sweep.iter().find(|it| it.case == plain.case)?;
        let [without, with] =
            [plain, encrypted].map(|it| Vec::from_iter(it.repeats.iter().map(|it| it.p50_us)));
        Some(Encryption {
            case: plain.case.clone(),
            verdict: judge(&without, &with, false),
            plain_us: median(without),
            encrypted_us: median(with),
        })
    };
    plain.iter().filter_map(cost).collect()
}
