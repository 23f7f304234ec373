//! Fitting each link's fixed cost and bandwidth, and finding those that are worse than the rest.

use std::collections::HashMap;

use sng_perf::statistics::median;

use crate::results::{Direction, Driver, Link, Measurement, Object, Transport};
use crate::statistics::FEWEST_REPEATS;
use crate::units::{bandwidth, time};

/// A task is efficient enough if it computes for nine times as long as its get and its put take.
const CALLS_IN_SHORTEST_TASK: f64 = 9.0 * 2.0;

/// The largest size must take so many times as long as the smallest, or the slope is mostly noise.
const LEAST_RISE: f64 = 1.5;

/// With no slope to go by, a payload up to this size passes for an empty one.
const SMALL_BYTES: f64 = 1024.0;

/// A link stands out if even its best repeat takes so many times as long as the usual link.
const STANDS_OUT: f64 = 1.5;

/// The same when there are too few repeats to have had a good one.
const STANDS_OUT_AT_A_GLANCE: f64 = 3.0;

/// Waking a sleeping core can cost one host this much more than another, whatever their links.
const JITTER_US: f64 = 50.0;

const FITTED: [Object; 2] = [Object::Tcp, Object::Tuple];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Fit {
    fixed_us: Option<f64>,
    mb_per_s: Option<f64>,
}

/// The lone calls of one link: one client, one call at a time, and no pause.
struct Calls<'a> {
    host: &'a str,
    transport: Transport,
    io: Driver,
    measurements: Vec<&'a Measurement>,
}

pub(crate) fn fit_all(measurements: &[Measurement]) -> Vec<Link> {
    let (mut all, mut places) = (Vec::new(), HashMap::new());
    for measurement in measurements {
        let (case, traffic) = (&measurement.case, measurement.case.traffic);
        let counts = traffic.is_lone() && FITTED.contains(&traffic.object);
        let Some(host) = case.host.as_deref().filter(|_| counts) else { continue };
        let (transport, io) = (case.transport, case.io);
        let place = *places.entry((host, transport, io)).or_insert_with(|| {
            all.push(Calls { host, transport, io, measurements: Vec::new() });
            all.len() - 1
        });
        all[place].measurements.push(measurement);
    }
    let mut links: Vec<_> = all.iter().map(Calls::link).collect();
    for io in [Driver::Uring, Driver::Epoll] {
        let is_peer = |it: &&Calls<'_>| it.io == io && it.transport == Transport::Network;
        let usual = FITTED.map(|object| usual(all.iter().filter(is_peer), object));
        for (calls, link) in all.iter().zip(&mut links).filter(|it| is_peer(&it.0)) {
            link.stands_out = calls.stands_out(usual);
        }
    }
    links
        .retain(|it| it.fixed_us.or(it.mb_per_s).or(it.tcp_fixed_us).or(it.tcp_mb_per_s).is_some());
    links
}

/// The median link or, of two in the middle, the better.
fn usual<'a>(links: impl Iterator<Item = &'a Calls<'a>>, object: Object) -> Fit {
    let fits: Vec<_> = links.map(|it| it.fit(object, |it| it.p50_us)).collect();
    let middle = |cost: fn(&Fit) -> Option<f64>| {
        let mut costs: Vec<_> = fits.iter().filter_map(cost).collect();
        costs.sort_by(f64::total_cmp);
        costs.get(costs.len().checked_sub(2)?.div_ceil(2)).copied()
    };
    Fit {
        fixed_us: middle(|it| it.fixed_us),
        mb_per_s: middle(|it| it.mb_per_s.map(f64::recip)).map(f64::recip),
    }
}

impl Calls<'_> {
    fn link(&self) -> Link {
        let [tcp, tuple] = FITTED.map(|it| self.fit(it, |it| it.p50_us));
        Link {
            host: self.host.into(),
            transport: self.transport,
            io: self.io,
            fixed_us: tuple.fixed_us,
            mb_per_s: tuple.mb_per_s,
            tcp_fixed_us: tcp.fixed_us,
            tcp_mb_per_s: tcp.mb_per_s,
            overhead_us: tuple.fixed_us.zip(tcp.fixed_us).map(|(tuple, tcp)| tuple - tcp),
            shortest_task_us: tuple.fixed_us.map(|it| it * CALLS_IN_SHORTEST_TASK),
            stands_out: None,
        }
    }

    /// The mean of the directions' fixed costs, and the lesser of their bandwidths.
    fn fit(&self, object: Object, time: fn(&Measurement) -> f64) -> Fit {
        let lines = [Direction::Up, Direction::Down, Direction::Both].map(|direction| {
            let traffic = self.measurements.iter().map(|it| (it.case.traffic, time(it)));
            let own = traffic.filter(|it| (it.0.object, it.0.direction) == (object, direction));
            line(&Vec::from_iter(own.map(|(traffic, time)| (traffic.bytes as f64, time))))
        });
        let fixed: Vec<_> = lines.iter().filter_map(|it| it.fixed_us).collect();
        Fit {
            fixed_us: (!fixed.is_empty()).then(|| median(fixed)),
            mb_per_s: lines.iter().filter_map(|it| it.mb_per_s).reduce(f64::min),
        }
    }

    /// A bad link slows every object, and a busy moment seldom does. The plainest gives the figures.
    fn stands_out(&self, usual: [Fit; 2]) -> Option<String> {
        let has = |object| self.measurements.iter().any(|it| it.case.traffic.object == object);
        let measured = FITTED.into_iter().zip(usual).filter(|it| has(it.0));
        let all: Option<Vec<_>> = measured.map(|it| self.shortfall(it.0, it.1)).collect();
        all?.into_iter().next()
    }

    fn shortfall(&self, object: Object, usual: Fit) -> Option<String> {
        let quickest =
            |it: &Measurement| it.repeats.iter().map(|it| it.p50_us).fold(f64::MAX, f64::min);
        let (own, best) = (self.fit(object, |it| it.p50_us), self.fit(object, quickest));
        let is_repeated = self.measurements.iter().all(|it| it.repeats.len() >= FEWEST_REPEATS);
        let factor = if is_repeated { STANDS_OUT } else { STANDS_OUT_AT_A_GLANCE };
        let narrow = own.mb_per_s.zip(best.mb_per_s).zip(usual.mb_per_s);
        let narrow = narrow.filter(|&((_, best), usual)| best * factor < usual);
        let narrow = narrow.map(|((own, _), usual)| {
            format!("it carries {} where {} is usual", bandwidth(own), bandwidth(usual))
        });
        let far = own.fixed_us.zip(best.fixed_us).zip(usual.fixed_us);
        let far = far.filter(|&((_, best), usual)| best > usual * factor + JITTER_US);
        let far = far.map(|((own, _), usual)| {
            format!("a round trip takes {} where {} is usual", time(own), time(usual))
        });
        narrow.into_iter().chain(far).reduce(|narrow, far| format!("{narrow}, and {far}"))
    }
}

/// Fits microseconds to bytes by least squares. The line is held to the smallest size's time, which
/// the noise of the large sizes would otherwise swamp.
fn line(points: &[(f64, f64)]) -> Fit {
    let by_size = |a: &&(f64, f64), b: &&(f64, f64)| a.0.total_cmp(&b.0);
    let ends = points.iter().min_by(by_size).zip(points.iter().max_by(by_size));
    let Some((&(least, base), &(_, longest))) = ends else { return Fit::default() };
    let rise: f64 = points.iter().map(|(bytes, time)| (bytes - least) * (time - base)).sum();
    let run: f64 = points.iter().map(|(bytes, _)| (bytes - least).powi(2)).sum();
    let mb_per_s = (longest >= base * LEAST_RISE && rise > 0.0).then(|| run / rise);
    // What is left after taking away most of a time is no measurement.
    let fixed_us = mb_per_s.map(|it| base - least / it).filter(|&fixed| fixed * 4.0 >= base);
    Fit { fixed_us: fixed_us.or((least <= SMALL_BYTES).then_some(base)), mb_per_s }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::link;

    fn named(measurements: &[Vec<Measurement>]) -> Vec<String> {
        let links = fit_all(&measurements.concat()).into_iter();
        links.filter_map(|it| Some(format!("{}: {}", it.host, it.stands_out?))).collect()
    }

    #[test]
    fn a_known_link_is_recovered_and_its_slower_direction_counts() {
        let mut measurements = link("a", 100.0, 125.0, &[1.0]);
        let narrow = link("a", 100.0, 12.5, &[1.0]).into_iter();
        measurements.retain(|it| it.case.traffic.direction == Direction::Up);
        measurements.extend(narrow.filter(|it| it.case.traffic.direction == Direction::Down));
        let [link] = &fit_all(&measurements)[..] else { panic!() };
        let found = [link.tcp_fixed_us, link.tcp_mb_per_s, link.overhead_us, link.shortest_task_us];
        for (found, wanted) in found.into_iter().zip([100.0, 12.5, 10.0, 1980.0]) {
            assert!((found.unwrap() / wanted - 1.0).abs() < 0.01, "{link:?}");
        }
    }

    #[test]
    fn what_the_sizes_cannot_show_is_left_out() {
        let fit = |fixed_us, mb_per_s| Fit { fixed_us, mb_per_s };
        assert_eq!(line(&[(64.0, 30.0), (4096.0, 33.0)]), fit(Some(30.0), None));
        assert_eq!(line(&[(1e6, 8000.0)]), fit(None, None));
        assert_eq!(line(&[(1e6, 8030.0), (2e6, 16030.0)]), fit(None, Some(125.0)));
    }

    #[test]
    fn only_a_link_that_is_always_slower_is_named() {
        let steady = [1.0, 1.1, 0.9];
        let mut links =
            Vec::from_iter(["a", "b", "c", "d", "e"].map(|it| link(it, 90.0, 1000.0, &steady)));
        links.push(link("unlucky", 90.0, 1000.0, &[4.0, 1.0, 4.0]));
        let [mut half, rest] = [900.0, 90.0].map(|it| link("half", it, 1000.0, &steady));
        half.splice(4.., rest.into_iter().skip(4));
        links.push(half);
        assert_eq!(named(&links), [""; 0]);
        links
            .extend([link("narrow", 90.0, 100.0, &steady), link("far", 2000.0, 1000.0, &[1.0; 3])]);
        let named = named(&links);
        assert_eq!(named[0], "narrow: it carries 100 MB/s where 1000 MB/s is usual");
        assert_eq!(named[1..], ["far: a round trip takes 2 ms where 90 us is usual"]);
    }

    #[test]
    fn of_two_links_the_worse_is_named_and_a_sole_link_never() {
        let links = [link("a", 90.0, 10.0, &[1.0]), link("b", 90.0, 100.0, &[1.0])];
        assert_eq!(named(&links), ["a: it carries 10 MB/s where 100 MB/s is usual"]);
        assert_eq!(named(&links[..1]), [""; 0]);
    }
}
