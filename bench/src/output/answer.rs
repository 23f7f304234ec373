//! What the measurements mean, a sentence each.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use sng_perf::numbers::whole;
use sng_perf::statistics::median;
use sng_perf::units::{count, number, percent};

use super::tables::way;
use crate::results::{Direction, Driver, Link, Measurement, Object, Results, Transport};
use crate::units::{bandwidth, size, time};

/// A fixed rate is kept if this share of it is reached.
const KEPT_UP: f64 = 0.97;

/// Repeats that typically lie further apart than this were disturbed.
const NOISY_PERCENT: f64 = 25.0;

pub(super) fn lines(results: &Results) -> Vec<String> {
    let mut lines = Vec::new();
    if !results.complete {
        let why = results.stopped.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        lines.push(format!("The sweep was cut short{why}. This is what it had measured."));
    }
    if !results.left_out.is_empty() {
        lines.push(format!("No answer came from {}.", results.left_out.join(", ")));
    }
    lines.extend(noise(results));
    let has_many = results.links.iter().any(|it| it.host != results.links[0].host);
    // With two drivers, a host has two links.
    let mut named = HashSet::new();
    let odd = results.links.iter().filter_map(|it| Some((&it.host, it.stands_out.as_ref()?)));
    let odd = odd.filter(|it| named.insert(it.0));
    lines.extend(odd.map(|(host, how)| format!("{host} stands out: {how}.")));
    if has_many && named.is_empty() {
        lines.push("No host stands out.".into());
    }
    if results.links.is_empty() && results.results.iter().all(|it| it.case.traffic.rate.is_none()) {
        let needed =
            "tuple or tcp calls by one client at depth 1, with a small size and a large one";
        lines.push(format!("No link was fitted. That takes {needed}."));
    }
    let typical = results.typical_link().or(results.links.first());
    for link in results.links.iter().filter(|it| typical.is_some_and(|one| one.host == it.host)) {
        lines.extend(describe(results, link, has_many));
    }
    lines.extend(super::encryption::sentence(results));
    lines.extend(farm(results).into_iter().chain(drivers(results)).chain(rates(results)));
    lines
}

fn noise(results: &Results) -> Option<String> {
    if results.results.iter().all(|it| it.repeats.len() < 2) {
        return Some("Nothing was repeated, so these figures may be noise.".into());
    }
    let repeated = results.results.iter().filter(|it| it.repeats.len() > 1);
    let spread = median(repeated.map(|it| it.p50_spread_percent.max(it.mb_spread_percent)));
    (spread > NOISY_PERCENT).then(|| {
        format!(
            "These figures are rough: repeats differ by +-{spread:.0}%. Use quieter hosts, or a \
             longer --duration."
        )
    })
}

fn describe(results: &Results, link: &Link, is_one_of_many: bool) -> Vec<String> {
    let both = |fixed: Option<f64>, mb_per_s: Option<f64>| {
        let fixed = fixed.map(|it| format!("a fixed cost of {}", time(it)));
        let parts =
            fixed.into_iter().chain(mb_per_s.map(|it| format!("a bandwidth of {}", bandwidth(it))));
        parts.reduce(|fixed, bandwidth| format!("{fixed} and {bandwidth}"))
    };
    let mut lines = Vec::new();
    lines.extend(both(link.fixed_us, link.mb_per_s).map(|it| format!("  Tuples have {it}.")));
    lines.extend(
        both(link.tcp_fixed_us, link.tcp_mb_per_s).map(|it| format!("  Bare TCP has {it}.")),
    );
    let added = link.overhead_us.map(|it| match it {
        0.0.. => format!("adds {} to a call", time(it)),
        _ => format!("takes {} less for a call", time(-it)),
    });
    let share = link.mb_per_s.zip(link.tcp_mb_per_s).map(|(tuple, tcp)| percent(tuple / tcp));
    let share = share.map(|it| format!("reaches {it} of TCP's bandwidth"));
    let overhead = added.into_iter().chain(share).reduce(|a, b| format!("{a}, and {b}"));
    lines.extend(overhead.map(|it| format!("  So Synergy {it}.")));
    let task = link.shortest_task_us.map(time);
    lines.extend(task.map(|it| format!("  Tasks of {it} or more run at 90% efficiency.")));
    if !lines.is_empty() {
        let which = if is_one_of_many { "A typical link" } else { "The link" };
        let way = way(results, &link.host, link.transport);
        lines.insert(0, format!("{which}, {way} on {}:", link.io));
    }
    lines
}

fn tuples(results: &Results) -> impl Iterator<Item = &Measurement> {
    results.results.iter().filter(|it| it.case.traffic.object == Object::Tuple)
}

/// The rate of the smallest payload, for the most clients that wait for each answer, as workers do.
fn farm(results: &Results) -> Option<String> {
    let is_farm = |it: &&Measurement| {
        let traffic = it.case.traffic;
        (traffic.direction, traffic.depth, traffic.rate) == (Direction::Both, 1, None)
            && traffic.clients > 1
            && it.case.transport != Transport::SharedMemory
    };
    let order = |it: &&Measurement| {
        (it.case.traffic.clients, Reverse(it.case.traffic.bytes), it.case.io == Driver::Uring)
    };
    let best = tuples(results).filter(is_farm).max_by_key(order)?;
    Some(format!(
        "{} clients over TCP made {} puts and gets of {} a second, at {} of the home daemon's CPU each.",
        best.case.traffic.clients,
        count(whole(best.calls_per_s)),
        size(best.case.traffic.bytes),
        time(best.cpu_us_per_call),
    ))
}

fn drivers(results: &Results) -> Option<String> {
    let on = |io| {
        let own = results.results.iter().filter(move |it| it.case.io == io);
        own.filter(|it| {
            it.case.traffic.object != Object::Tcp && it.case.transport != Transport::SharedMemory
        })
    };
    let key = |it: &Measurement| (it.case.host.clone(), it.case.traffic);
    let epoll: HashMap<_, _> = on(Driver::Epoll).map(|it| (key(it), it)).collect();
    let pairs: Vec<_> =
        on(Driver::Uring).filter_map(|it| Some((it, *epoll.get(&key(it))?))).collect();
    let ratio =
        |of: fn(&Measurement) -> f64| number(median(pairs.iter().map(|it| of(it.0) / of(it.1))));
    (!pairs.is_empty()).then(|| {
        format!(
            "Against epoll, io_uring has {} times the round trip, {} times the rate and {} times \
             the CPU per call: medians of {} measurements over TCP.",
            ratio(|it| it.p50_us),
            ratio(|it| it.calls_per_s),
            ratio(|it| it.cpu_us_per_call),
            pairs.len()
        )
    })
}

/// For each series of fixed rates, the highest that was kept.
fn rates(results: &Results) -> Vec<String> {
    let curves = super::tables::load_curves(results).into_iter();
    let curves = curves.filter(|curve| curve[0].case.traffic.object != Object::Tcp);
    let describe = |curve: Vec<&Measurement>| {
        let (case, rate) = (&curve[0].case, |it: &Measurement| it.case.traffic.rate.unwrap_or(0));
        let is_kept =
            |it: &&&Measurement| it.unsent == 0 && it.calls_per_s >= KEPT_UP * rate(it) as f64;
        let kept = curve.iter().filter(is_kept).max_by_key(|it| rate(it));
        let missed = curve.iter().filter(|it| kept.is_none_or(|kept| rate(it) > rate(kept)));
        let missed = missed.min_by_key(|it| rate(it));
        let kept = kept.map(|it| {
            let [p50, p99, max] = [it.p50_us, it.p99_us, it.max_us].map(time);
            format!("kept up with {} calls/s (p50 {p50}, p99 {p99}, max {max})", count(rate(it)))
        });
        let missed = missed.map(|it| format!("fell behind at {} calls/s", count(rate(it))));
        let outcome = Vec::from_iter(kept.into_iter().chain(missed)).join(", and ");
        let way = way(results, case.host.as_deref().unwrap_or("all hosts"), case.transport);
        let (traffic, io) = (case.traffic, case.io);
        format!(
            "{} {}s {way} on {io} (depth {}, clients {}) {outcome}.",
            size(traffic.bytes),
            traffic.object,
            traffic.depth,
            traffic.clients
        )
    };
    curves.map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{link, results};

    fn answer(measurements: Vec<Measurement>) -> String {
        lines(&Results { complete: true, ..results(measurements) }).join("\n")
    }

    #[test]
    fn figures_that_cannot_be_trusted_say_so_first() {
        let of = |noise: &[f64]| answer(link("a", 90.0, 100.0, noise));
        assert!(of(&[1.0, 1.1, 0.9]).starts_with("The link, from a to home on uring:"));
        assert!(
            of(&[1.0, 2.0, 1.0]).starts_with("These figures are rough: repeats differ by +-50%")
        );
        assert!(of(&[1.0]).starts_with("Nothing was repeated"));
    }

    #[test]
    fn a_sweep_that_shows_no_link_says_what_would() {
        let mut large = link("a", 90.0, 100.0, &[1.0; 3]);
        large.retain(|it| it.case.traffic.bytes > 64);
        assert!(answer(large).starts_with("No link was fitted. That takes"));
    }

    #[test]
    fn a_host_that_stands_out_is_named_once_and_is_not_the_typical_one() {
        let mut all =
            [link("a", 80.0, 10.0, &[1.0; 3]), link("b", 90.0, 100.0, &[1.0; 3])].concat();
        all.extend_from_within(..);
        all[..16].iter_mut().for_each(|it| it.case.io = Driver::Epoll);
        let answer = answer(all);
        assert_eq!(answer.matches("a stands out").count(), 1);
        assert!(
            answer.contains("A typical link, from b") && !answer.contains("from a"),
            "{answer}"
        );
    }
}
