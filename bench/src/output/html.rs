//! The page: the answer, plots, and then the tables.

use maud::html;
use sng_perf::numbers::whole;
use sng_perf::page::{self, Axis, Markup, Plot, Series, percentile_plot};
use sng_perf::units::{self, count};

use super::answer;
use super::tables::{self, grouped};
use crate::results::{Case, Link, Measurement, Results, Transport};
use crate::tally;
use crate::units::{size, time};

/// A plot has this many colours.
const MOST_LINES: usize = 8;

pub(super) fn page(results: &Results, series: &[tally::Series]) -> String {
    // Only the first host has a whole sweep.
    let swept = results.results.first().and_then(|it| it.case.host.as_ref());
    let is_swept = |case: &Case| case.host.as_ref().is_none_or(|host| Some(host) == swept);
    let setups = grouped(&results.results, |it| is_swept(it).then_some((it.transport, it.io)));
    let links = tables::links(results);
    let body = html! {
        div.answer { @for line in answer::lines(results) {
            @match line.strip_prefix("  ") {
                Some(detail) => p style="margin-left:1.5em" { (detail) },
                None => p { b { (line) } },
            }
        } }
        @if !links.is_empty() {
            h2 { "Links" }
            @if results.hosts.len() > 2 { (bars(&results.links)) }
            (links)
        }
        @for setup in &setups {
            @let Case { host, transport, io, .. } = &setup[0].case;
            h2 { "Calls " (tables::way(results, host.as_deref().unwrap_or("all hosts"), *transport)) " on " (io) }
            (by_size(setup)) (by_crowd(setup)) (by_load(setup)) (tails(setup, series))
        }
        h2 { "All measurements" }
        p.note {
            "Times are round trips of one call. Up is towards the home. "
            "+- is half the range of the repeats, and CPU is that of the home's daemons or the echo server."
        }
        (tables::measurements(results))
        h2 { "Hosts" }
        (tables::hosts(results))
        p.note { "Synergy " (results.release) }
    };
    page::document(&format!("sng bench: the cost of a call to {}", results.home), &body)
}

fn bars(links: &[Link]) -> Markup {
    let links: Vec<_> = links.iter().filter(|it| it.transport == Transport::Network).collect();
    let has_both = links.iter().any(|it| it.io != links[0].io);
    let name =
        |it: &&Link| if has_both { format!("{} {}", it.host, it.io) } else { it.host.clone() };
    let hosts = Axis::names("", links.iter().map(name));
    let series = |name, of: fn(&Link) -> Option<f64>| {
        let figures = (0..).zip(&links).filter_map(|(at, it)| Some((f64::from(at), of(it)?)));
        Series::new(name, figures)
    };
    let fixed = [series("tcp", |it| it.tcp_fixed_us), series("tuple", |it| it.fixed_us)];
    let wide = [series("tcp", |it| it.tcp_mb_per_s), series("tuple", |it| it.mb_per_s)];
    html! {
        @if links.iter().any(|it| it.tcp_mb_per_s.or(it.mb_per_s).is_some()) {
            (Plot::new("Bandwidth", hosts.clone(), Axis::linear("MB/s")).bars(&wide))
        }
        (Plot::new("Fixed cost", hosts, Axis::linear("").format(time)).bars(&fixed))
    }
}

fn name(case: &Case) -> String {
    format!("{} {}", case.traffic.object, case.traffic.direction)
}

fn callers(depth: usize, clients: usize) -> String {
    format!("{clients} client{} at depth {depth}", if clients == 1 { "" } else { "s" })
}

/// Lone calls or, if there are none, those of the first depth and client count.
fn by_size(setup: &[&Measurement]) -> Markup {
    let crowd = |case: &Case| (case.traffic.depth, case.traffic.clients, case.traffic.rate);
    let first = crowd(&setup[0].case);
    let curves = grouped(setup.iter().copied(), |it| (crowd(it) == first).then(|| name(it)));
    let sizes = curves[0].iter().map(|it| it.case.traffic.bytes as f64);
    let x = Axis::log("payload").format(units::bytes).ticks(sizes);
    let lines = |of: fn(&Measurement) -> f64| {
        let point = |it: &&Measurement| (it.case.traffic.bytes as f64, of(it));
        Vec::from_iter(curves.iter().map(|it| Series::new(name(&it[0].case), it.iter().map(point))))
    };
    let (depth, clients, _) = first;
    let caption = |what| format!("{what}, for {}", callers(depth, clients));
    html! { @if curves[0].len() > 1 {
        (Plot::new(&caption("Median round trip"), x.clone(), Axis::log("").format(time))
            .lines(&lines(|it| it.p50_us)))
        (Plot::new(&caption("Throughput"), x, Axis::linear("MB/s")).lines(&lines(|it| it.mb_per_s)))
    } }
}

/// What depth and more clients buy, for the first size.
fn by_crowd(setup: &[&Measurement]) -> Markup {
    let first = setup[0].case.traffic;
    let counts = |it: &&Measurement| {
        let traffic = it.case.traffic;
        (traffic.bytes, traffic.rate) == (first.bytes, None)
            && (traffic.clients > 1 || traffic.direction == first.direction)
    };
    let objects = grouped(setup.iter().copied().filter(counts), |it| Some(it.traffic.object));
    let Some(crowds) = objects.first().filter(|it| it.len() > 1) else { return html! {} };
    let label =
        |it: &&Measurement| format!("{} x {}", it.case.traffic.clients, it.case.traffic.depth);
    let series = objects.iter().map(|bars| {
        let rates = (0..).map(f64::from).zip(bars.iter().map(|it| it.calls_per_s));
        Series::new(bars[0].case.traffic.object.to_string(), rates)
    });
    let x = Axis::names("clients x depth", crowds.iter().map(label));
    let caption = format!("Calls of {} a second", size(first.bytes));
    Plot::new(&caption, x, Axis::linear("").format(|it| count(whole(it))))
        .bars(&Vec::from_iter(series))
}

fn by_load(setup: &[&Measurement]) -> Markup {
    let shape = |it: &Case| {
        it.traffic.rate.map(|_| (it.traffic.bytes, it.traffic.depth, it.traffic.clients))
    };
    let plot = |shaped: &Vec<&Measurement>| {
        let mut series = Vec::new();
        for curve in grouped(shaped.iter().copied(), |it| Some(it.traffic.object)) {
            let object = curve[0].case.traffic.object;
            let line = |name, of: fn(&Measurement) -> f64| {
                let point = |it: &&Measurement| (it.case.traffic.rate.unwrap_or(0) as f64, of(it));
                Series::new(format!("{object} {name}"), curve.iter().map(point))
            };
            series.extend([line("p50", |it| it.p50_us), line("p99", |it| it.p99_us)]);
        }
        let traffic = shaped[0].case.traffic;
        let (size, callers) = (size(traffic.bytes), callers(traffic.depth, traffic.clients));
        let caption = format!("Latency against load: {size}, for {callers}");
        let x = Axis::linear("calls due a second").format(|it| count(whole(it)));
        Plot::new(&caption, x, Axis::log("").format(time)).lines(&series)
    };
    let shapes = grouped(setup.iter().copied(), shape).into_iter();
    let shapes =
        shapes.filter(|it| it.iter().any(|one| one.case.traffic.rate != it[0].case.traffic.rate));
    html! { @for shaped in shapes { (plot(&shaped)) } }
}

/// The whole distribution of the first size's calls.
fn tails(setup: &[&Measurement], series: &[tally::Series]) -> Markup {
    let key = |case: &Case| {
        let traffic = case.traffic;
        (traffic.bytes, traffic.depth, traffic.clients, traffic.rate)
    };
    let first = key(&setup[0].case);
    let cases = setup.iter().map(|it| &it.case).filter(|it| key(it) == first).take(MOST_LINES);
    let found = cases.filter_map(|case| series.iter().find(|it| it.case == *case));
    let rate = first.3.map(|it| format!(" at {} a second", count(it))).unwrap_or_default();
    let caption = format!("Round trips of {}{rate}, by percentile", size(first.0));
    percentile_plot(&caption, found.map(|it| (name(&it.case), &it.latencies)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Host;
    use crate::samples::{results, series};

    #[test]
    fn host_names_stay_text() {
        let hostile = "</svg><script>&";
        let links = [(hostile, 10.0), ("b", 100.0), ("c", 100.0)];
        let series = Vec::from_iter(links.iter().flat_map(|it| series(it.0, 50.0, it.1, &[1.0])));
        let mut results = results(series.iter().map(tally::Series::measurement).collect());
        results.home = hostile.into();
        results.hosts = vec![Host { name: hostile.into(), ..Host::default() }; 4];
        let page = page(&results, &series);
        assert!(page.contains("&lt;/svg&gt;&lt;script&gt;&amp; stands out"));
        assert!(!page.contains("<script"));
        assert_eq!([page.matches("<svg").count(), page.matches("</svg>").count()], [5, 5]);
    }
}
