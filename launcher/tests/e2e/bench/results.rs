//! What a sweep measures, and how it is written.

use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};

use super::{BRIEF, bench, distinct, json};
use crate::running::fixture::assert_nothing_left;
use crate::running::terminal::Screen;
use crate::support::{SNG, Sandbox, run, skip};

#[test]
fn every_object_is_measured_and_every_format_has_every_measurement() {
    let sandbox = Sandbox::new();
    let sweep = "--sizes 1,300k --depths 1,3 --clients 1,2 --io epoll";
    let flags = format!("{sweep} {BRIEF} --json --csv r.csv --html r.html --hlog r.hlog");
    let result = json(&run(&mut bench(&sandbox, &flags)).succeeds().stdout);
    let rows = result["results"].as_array().unwrap();
    let keys = ["transport", "object", "direction", "bytes", "depth", "clients", "io"];
    assert_eq!(
        keys.map(|key| distinct(&result["results"], key)).join("; "),
        "shared_memory loopback; tuple pipe file tcp; up down both; 1 307200; 1 3; 1 2; epoll"
    );
    assert_eq!(rows.len(), (3 + 4) * 3 * 2 * 2);
    for row in rows {
        let number = |key: &str| row[key].as_f64().unwrap();
        let times = ["min_us", "p50_us", "p99_us", "max_us"].map(number);
        assert!(times.is_sorted() && times[0] > 0.0 && number("cpu_us_per_call") >= 0.0, "{row}");
        let carried = number("calls_per_s") * number("bytes") / 1e6;
        assert!((number("mb_per_s") / carried - 1.0).abs() < 1e-6, "{row}");
    }
    assert_eq!((&result["format"], &result["complete"]), (&1.into(), &true.into()));
    let host = &result["hosts"][0];
    assert_eq!(host["kernel"], run(sandbox.command("uname").arg("-r")).stdout.trim());
    assert!(distinct(&host["interfaces"], "name").split(' ').any(|name| name == "lo"));
    assert!(result["links"][1]["overhead_us"].is_number());
    let costs = ["transport", "object", "direction", "bytes", "verdict"];
    assert_eq!(
        costs.map(|key| distinct(&result["encryption"], key)).join("; "),
        "loopback; tuple; up down; 1 307200; too_few_repeats"
    );

    assert_eq!(sandbox.read("r.csv").lines().count(), 1 + rows.len());
    assert_eq!(sandbox.read("r.html").matches("<svg").count(), 8);
    let log = sandbox.read("r.hlog");
    let longest =
        IntervalLogIterator::new(log.as_bytes()).filter_map(|entry| match entry.unwrap() {
            LogEntry::Interval(interval) => Some(interval.max() * 1e3),
            _ => None,
        });
    let agrees = |(us, row): (f64, &serde_json::Value)| {
        (us - row["max_us"].as_f64().unwrap()).abs() < 1.0 + us / 100.0
    };
    assert_eq!(longest.zip(rows).filter(|&pair| agrees(pair)).count(), rows.len());
    assert_nothing_left(&sandbox);
}

#[test]
fn the_drivers_are_told_apart_and_two_results_are_compared() {
    let sandbox = Sandbox::new();
    let sweep = "--sizes 64 --depths 1 --clients 1 --objects tuple,file --duration 1ms";
    let both = run(&mut bench(&sandbox, &format!("{sweep} --repeats 3 --io both --json a.json")));
    if both.stderr.contains("io_uring") {
        return skip("the kernel refuses io_uring");
    }
    both.succeeds()
        .prints("Against epoll, io_uring has ")
        .prints("run at 90% efficiency")
        .prints("Encryption over loopback ");
    let mut result = json(&sandbox.read("a.json"));
    assert_eq!(distinct(&result["results"], "io"), "epoll uring");
    run(&mut bench(&sandbox, "compare a.json a.json")).succeeds().prints("None of 16 measurements");

    let mut save = |name, times: [f64; 3]| {
        for (at, time) in times.into_iter().enumerate() {
            result["results"][0]["repeats"][at]["p50_us"] = time.into();
        }
        sandbox.write(name, result.to_string());
    };
    save("a.json", [10.0, 10.1, 9.9]);
    save("b.json", [15.0, 15.1, 14.9]);
    let compared = run(&mut bench(&sandbox, "compare a.json b.json")).succeeds();
    compared.prints("0 got better and 1 got worse").prints("10 us -> 15 us").prints("+50%  WORSE");
    let compared = json(&run(&mut bench(&sandbox, "compare b.json a.json --json")).stdout);
    assert_eq!(compared["changes"][0]["p50_us"]["verdict"], "better");
}

#[test]
fn a_refused_io_uring_is_recorded_as_epoll_and_said_once() {
    let sandbox = Sandbox::new();
    sandbox.compile("running/refuse_uring");
    let mut command = sandbox.command(sandbox.path("refuse_uring"));
    command.args(["1", SNG, "bench", "--json", "--sizes", "64", "--depths", "1", "--clients", "1"]);
    let finished = run(command.args(["--objects", "tuple", "--repeats", "2", "--duration", "1ms"]));
    assert_eq!(finished.stderr.matches("using epoll").count(), 1, "{finished:?}");
    assert_eq!(distinct(&json(&finished.succeeds().stdout)["results"], "io"), "epoll");
}

#[test]
fn a_ramp_steps_up_to_and_past_the_rate_that_was_reached() {
    let sandbox = Sandbox::new();
    let flags = "--rate ramp --objects tcp --repeats 1 --duration 5ms --json --html r.html";
    let result = json(&run(&mut bench(&sandbox, flags)).succeeds().stdout);
    assert_eq!(distinct(&result["results"], "load_percent"), "null 10 30 50 70 85 100 120");
    let most = result["results"][0]["calls_per_s"].as_f64().unwrap();
    assert_eq!(result["results"][6]["rate"].as_f64(), Some(most.round()));
    assert!(sandbox.read("r.html").contains("Latency against load"));
}

#[test]
fn a_terminal_shows_progress_until_ctrl_c() {
    let Some(screen) = Screen::open("actor", "actor") else { return };
    screen.enter("./sng bench --repeats 1000; echo status $?");
    screen.shows("%, ");
    screen.press("C-c");
    screen.shows("status 130");
}
