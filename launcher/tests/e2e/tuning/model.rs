use super::{json, sleeper, sng};
use crate::support::{Sandbox, run};

const BY_HAND: &str = "model --compute 1.5m --items 900 --serial 10";

#[test]
fn predicts_from_costs_given_by_hand() {
    let sandbox = Sandbox::new();
    let flags = "--latency 0.5s --disk 1G --disk-rate 512M/s -n 9 --factor 100";
    let forecast = json(&mut sng(&sandbox, &format!("{BY_HAND} {flags}")));
    let time = forecast["predictions"][0]["time_s"].as_f64().unwrap();
    assert!((time - (10.0 + 2.0 + 10.0 + 1.0)).abs() < 1e-6, "{forecast}");
    assert_eq!(forecast["amdahl_bound"], 8.5);
    run(&mut sng(&sandbox, &format!("{BY_HAND} --speeds 1,2,3")))
        .succeeds()
        .prints("the classic fixed chunk is 150")
        .prints("latency and bandwidth of Gigabit Ethernet");
}

#[test]
fn takes_its_link_from_a_result_of_bench() {
    let sandbox = Sandbox::new();
    let bench = json(&mut sng(&sandbox, "bench --sizes 64 --depths 1 --clients 1 --duration 5ms"));
    sandbox.write("link.json", bench.to_string());
    let forecast = json(&mut sng(&sandbox, &format!("{BY_HAND} --link link.json")));
    let is_tcp = |link: &&serde_json::Value| link["transport"] == "loopback";
    let measured = &bench["links"].as_array().unwrap().iter().find(is_tcp).unwrap()["fixed_us"];
    let latency = forecast["costs"]["latency_s"].as_f64().unwrap();
    assert!((latency * 1e6 - measured.as_f64().unwrap()).abs() < 1e-6);
}

#[test]
fn fits_real_profiles_and_refuses_what_they_cannot_say() {
    let sandbox = sleeper();
    for factor in [2, 10] {
        let prun = format!("prun sleeper -n 2 --factor {factor} --profile {factor}.p");
        run(sng(&sandbox, &prun).env("PER_TASK", "1000")).succeeds();
    }
    let forecast = json(&mut sng(&sandbox, "model 2.p 10.p -n 3,5 --factor 7"));
    assert_eq!(forecast["costs"]["items"], 40);
    assert_eq!(
        [&forecast["predictions"][1]["workers"], &forecast["predictions"][1]["tasks"]],
        [5, 6]
    );

    run(sng(&sandbox, "prun sleeper -n 2 --factor 90 --profile w.p").env("SCHEDULE", "guided"))
        .succeeds();
    run(&mut sng(&sandbox, "model 2.p w.p")).succeeds().prints("`factor` is not their size");
    run(&mut sng(&sandbox, "model 2.p w.p --factor 3")).exits(1).says("20 tasks at factor 2");
    run(sng(&sandbox, "prun sleeper --profile bad.p").env("CRASH_FROM", "1")).exits(3);
    run(&mut sng(&sandbox, "model bad.p")).exits(1).says("bad.p is of a run that did not complete");
    run(&mut sng(&sandbox, "model costs")).exits(1).says("costs is not");
}

#[test]
fn bad_costs_are_refused_with_the_accepted_form() {
    let sandbox = Sandbox::new();
    for (flags, message) in [
        ("--sync NaN", "such as 50us"),
        ("--bandwidth 100Mb/s", "not bits"),
        ("--speeds 1,0", "from 0.000001"),
        ("--disk 1G", "--disk-rate"),
        ("-n 0", "1..=65536"),
        ("a.profile", "cannot be used with"),
    ] {
        run(&mut sng(&sandbox, &format!("{BY_HAND} {flags}"))).exits(2).says(message);
    }
}
