//! Reports on profiles that no test machine can be relied on to produce.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

use serde_json::{Value, json};
use sng_perf::report::{Comparison, Report};
use sng_record::Profile;

const US: u64 = 1000;
const MS: u64 = 1000 * US;

/// Workers on two hosts of 8 cores, each with `tasks` that compute for `task` and make two calls.
/// Those take `call`, and the quickest 20 us.
fn farm(workers: usize, tasks: u64, task: u64, call: u64) -> Value {
    let (each, length) = (tasks / 10, tasks / 10 * (task + 2 * call));
    let span = |at| [MS + at * length, each * task, each * 2 * call, 0, each, each * (task + call)];
    let thread = json!({
        "tasks": {"object": 0, "count": tasks, "times": [[task + call, tasks]]},
        "timeline": Vec::from_iter((0..10).map(span)),
    });
    let module = |host, role, thread| json!({"name": "m", "host": host, "role": role, "factor": 5, "threshold": 1, "threads": [thread]});
    let master = module(0, "master", json!({"timeline": [[0, 0, US, 10 * length, 0, 0]]}));
    let slaves = (0..workers).map(|at| module(at % 2, "slave", thread.clone()));
    let count = 2 * tasks * workers as u64;
    let times = [[20 * US, 1], [call, count - 1]];
    json!({
        "run": {"application": "a", "release": "0.1.0", "started": 9, "launch_ns": 0,
            "wall_ns": 2 * MS + 10 * length, "processors": workers, "transport": "auto",
            "batch": false, "bind": false, "ft": false},
        "hosts": (["h1", "h2"].map(|name| json!({"name": name, "cores": 8, "drivers": []}))),
        "objects": [{"name": "tasks", "kind": "space", "host": 0}],
        "modules": Vec::from_iter([master].into_iter().chain(slaves)),
        "calls": [{"operation": "get", "object": 0, "host": 1, "size_class": 64, "count": count,
            "bytes": 8 * count, "timed": count, "latency": times, "transfer": times}],
    })
}

/// By way of a file, whose reader may refuse it.
fn report(profile: &Value) -> Option<Report> {
    let mut file = Vec::new();
    serde_json::from_value::<Profile>(profile.clone()).ok()?.write(&mut file).unwrap();
    Profile::read(&file[..]).ok().map(Report::new)
}

fn first_finding(profile: &Value) -> Value {
    report(profile).unwrap().json()["findings"][0].take()
}

#[test]
fn slow_calls_are_put_down_to_their_cause() {
    for (profile, cause) in [
        (farm(16, 10_000, 50 * US, 200 * US), "saturated_daemon"),
        (farm(16, 10_000, 50 * US, 25 * US), "small_chunks"),
        (farm(32, 100, 10 * MS, 5 * MS), "crowded_host"),
        (farm(16, 100, 10 * MS, 25 * US), "none"),
    ] {
        assert_eq!(first_finding(&profile)["cause"], cause);
    }
}

#[test]
fn a_daemon_is_saturated_only_by_calls_that_it_serves() {
    let mut local = farm(16, 10_000, 50 * US, 200 * US);
    local["calls"][0]["host"] = json!(0);
    assert_eq!(first_finding(&local)["cause"], "small_chunks");
    for (place, value) in [("/run/transport", json!("tcp")), ("/objects/0/kind", json!("file"))] {
        let mut served = local.clone();
        *served.pointer_mut(place).unwrap() = value;
        assert_eq!(first_finding(&served)["cause"], "saturated_daemon", "{place}");
    }
}

#[test]
fn slow_tasks_are_put_down_to_their_host_or_their_worker() {
    let usual = farm(16, 100, 10 * MS, 25 * US);
    for (step, cause) in [(2, "slow_host"), (5, "slow_worker")] {
        let mut profile = farm(16, 100, 30 * MS, 25 * US);
        for worker in (1..=16).filter(|worker| worker % step != 0) {
            profile["modules"][worker] = usual["modules"][worker].clone();
        }
        let findings = report(&profile).unwrap().json()["findings"].take();
        assert!(findings.as_array().unwrap().iter().any(|it| it["cause"] == cause), "{findings:#}");
    }
}

#[test]
fn a_slow_host_is_named_with_its_speed() {
    let (mut profile, slow) = (farm(4, 100, 10 * MS, 25 * US), farm(4, 100, 30 * MS, 25 * US));
    [2, 4].into_iter().for_each(|at| profile["modules"][at] = slow["modules"][at].clone());
    let json = report(&profile).unwrap().json();
    let findings = json["findings"].as_array().unwrap();
    assert!(findings.iter().any(|it| it["headline"] == "Host h2 is slow."), "{findings:#?}");
    let [fast, slow] = [0, 1].map(|host| json["hosts"][host]["speed"].as_f64().unwrap());
    assert!((fast / slow - 3.0).abs() < 0.1, "{fast} and {slow}");
}

#[test]
fn the_advised_factor_makes_calls_a_twentieth_of_a_task() {
    let finding = first_finding(&farm(16, 10_000, 50 * US, 25 * US));
    assert!(finding["advice"].as_str().unwrap().contains("--factor 100,"), "{finding}");
}

#[test]
fn a_lost_recording_allows_no_advice() {
    let mut profile = farm(16, 10_000, 50 * US, 25 * US);
    profile["hosts"][1]["gap"] = "its recording was lost".into();
    let finding = first_finding(&profile);
    assert!(finding["cause"] == "incomplete" && finding["advice"] == "", "{finding}");
}

#[test]
fn thousands_of_workers_make_a_page_of_bounded_size() {
    assert!(report(&farm(2000, 100, MS, 100 * US)).unwrap().html().len() < 2 << 20);
}

/// Changes one value, or drops one element.
fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Object(fields) => {
            let at = random.usize(..fields.len());
            mutate(fields.values_mut().nth(at).unwrap(), random);
        }
        Value::Array(all) if !all.is_empty() => match random.usize(..all.len()) {
            at if random.u8(..6) == 0 => drop(all.remove(at)),
            at => mutate(&mut all[at], random),
        },
        Value::Number(_) if random.bool() => *value = 0.into(),
        Value::Number(_) => *value = (random.u64(..) >> random.u32(..64)).into(),
        _ => {}
    }
}

#[test]
fn whatever_the_reader_accepts_can_be_reported() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        let mut profile = farm(2, 10, MS, 100 * US);
        (0..random.usize(1..16)).for_each(|_| mutate(&mut profile, &mut random));
        let (Some(one), Some(other)) = (report(&profile), report(&profile)) else { continue };
        accepted += 1;
        one.write_log(std::io::sink()).unwrap();
        let mut all = format!("{one}{}{}", one.json(), one.html());
        let both = Comparison::new(["a", "b"].map(String::from), [one, other]);
        all += &format!("{both}{}", both.json());
        assert!(!all.contains("NaN") && !all.contains("inf "), "{profile}");
    }
    assert!(accepted > 30, "{accepted}");
}
