//! What `sng report` makes of real runs.

use std::fs::{self, File};
use std::thread;

use serde_json::Value;

use super::{known, profile, record};
use crate::support::{Finished, Sandbox, has, run};

fn report(sandbox: &Sandbox, words: &str) -> Finished {
    run(sandbox.sng(&["report"]).args(words.split(' ')))
}

fn json(sandbox: &Sandbox, files: &str) -> Value {
    serde_json::from_str(&report(sandbox, &format!("{files} --json")).succeeds().stdout).unwrap()
}

#[test]
fn the_report_leads_with_what_limits_the_run() {
    let leads = |words: &str, cause: &str| {
        let sandbox = known();
        run(&mut record(&sandbox, words)).succeeds();
        let json = json(&sandbox, "run.profile");
        // On a busy machine, starting can outweigh anything.
        let mut findings = json["findings"].as_array().unwrap().iter();
        let first = findings
            .find(|it| it["cause"] != "launch")
            .map_or("none", |it| it["cause"].as_str().unwrap());
        let text = report(&sandbox, "run.profile").succeeds().stdout;
        assert_eq!(first, cause, "{words}\n{text}");
        assert!(text.starts_with(json["findings"][0]["headline"].as_str().unwrap()), "{text}");
        for worker in json["workers"].as_array().unwrap() {
            let parts = ["computing_s", "transfer_s", "waiting_s", "startup_s", "idle_s"];
            let sum: f64 = parts.iter().map(|part| worker[part].as_f64().unwrap()).sum();
            assert!((sum - json["wall_s"].as_f64().unwrap()).abs() < 1e-6, "{worker}");
        }
    };
    thread::scope(|scope| {
        for (words, cause) in [
            ("-n 2 TASKS=24 TASK=250000", "none"),
            ("-n 4 TASKS=20 TASK=50000 LAST=2000000", "straggler"),
            ("-n 4 TASKS=2 TASK=2000000", "straggler"),
            ("-n 4 TASKS=30 TASK=50000 MAKE=80000", "saturated_master"),
            ("-n 4 TASKS=30 TASK=50000 USE=80000", "saturated_master"),
            ("-n 2 TASKS=10 TASK=50000 HEAD=2000000", "serial_part"),
            ("-n 2 TASKS=40 TAIL=2000000", "serial_part"),
            ("-n 4 TASKS=4 TASK=20000 LAST=300000 ROUNDS=8", "waiting"),
        ] {
            scope.spawn(move || leads(words, cause));
        }
    });
    leads("-n 2 TASKS=3000", "small_chunks");
    leads("-n 2 TASKS=10 LOOKS=1000", "many_calls");
    leads("-n 2 TASKS=20 BYTES=4000000", "large_payloads");
}

#[test]
fn a_program_that_is_no_farm_gets_histograms_and_no_advice() {
    let sandbox = Sandbox::new();
    sandbox.compile("running/actor");
    sandbox.write("app.csl", "configuration: app; m: actor (p1 = put) -> f: tasks (type = ts);");
    run(&mut record(&sandbox, "")).succeeds();
    report(&sandbox, "run.profile --hlog run.hlog --html run.html").prints("Calls by object");
    let json = json(&sandbox, "run.profile");
    let [finding] = &json["findings"].as_array().unwrap()[..] else { panic!("{json}") };
    assert!(finding["cause"] == "no_farm" && finding["advice"] == "", "{finding}");
    assert!(json["tasks"]["count"] == 0 && json["calls"][0]["operation"] == "put", "{json}");
    assert!(sandbox.read("run.hlog").contains("\nTag=latency/put/tasks/"));
    assert!(!sandbox.read("run.html").contains("Efficiency"));
}

#[test]
fn two_profiles_are_compared() {
    let sandbox = known();
    run(&mut record(&sandbox, "-n 1 TASKS=4 TASK=500000")).succeeds();
    fs::rename(sandbox.path("run.profile"), sandbox.path("one")).unwrap();
    run(&mut record(&sandbox, "-n 4 TASKS=4 TASK=1000 --factor 9")).succeeds();
    let both = report(&sandbox, "one run.profile --html both.html").succeeds();
    both.prints("times as fast as one")
        .prints("factor from 7 to 9; the processor count from 1 to 4");
    report(&sandbox, "run.profile one").prints("times as long as run.profile");
    assert!(sandbox.read("both.html").contains("times as fast as one"));
    let json = json(&sandbox, "one run.profile");
    assert!(json["speedup"].as_f64().unwrap() > 1.0 && json["runs"][1]["run"]["factor"] == 9);
}

#[test]
fn a_file_that_is_no_good_profile_is_told_for_what_it_is() {
    let sandbox = known();
    run(&mut record(&sandbox, "-n 1 ABORT_AT=3")).exits(3);
    report(&sandbox, "run.profile").succeeds().prints("The run did not complete: a module failed.");
    let bytes = fs::read(sandbox.path("run.profile")).unwrap();
    sandbox.write("cut", &bytes[..bytes.len() / 2]);
    sandbox.write("newer", "sng-profile 2\n...");
    sandbox.write("empty", "");
    for (words, message) in [
        ("cut", "cut is cut off"),
        ("run.profile newer", "newer is from a newer release"),
        ("app.csl --json", "app.csl is not a profile"),
        ("empty", "empty is empty"),
        ("absent", "cannot read absent"),
        (".", ". cannot be read: Is a directory"),
        ("run.profile --html run.profile", "run.profile is a profile, so it is not replaced"),
        ("run.profile --hlog no/such", "cannot write no/such"),
    ] {
        assert_eq!(report(&sandbox, words).exits(1).says(message).stdout, "");
    }
}

#[test]
fn a_browser_shows_the_plots_and_keeps_names_as_text() {
    const NAME: &str = "</svg><b id=x>&";
    let sandbox = known();
    if !has("chromium") {
        return;
    }
    run(&mut record(&sandbox, "-n 2 TASKS=20 TASK=1000")).succeeds();
    let mut profile = profile(&sandbox);
    let modules = profile.modules.iter_mut().map(|it| &mut it.name);
    let objects = profile.objects.iter_mut().map(|it| &mut it.name);
    let others = [&mut profile.run.application, &mut profile.hosts[0].name];
    modules.chain(objects).chain(others).for_each(|name| *name = NAME.into());
    profile.write(File::create(sandbox.path("run.profile")).unwrap()).unwrap();
    report(&sandbox, "run.profile --html run.html").succeeds();

    let mut chromium = sandbox.command("chromium");
    chromium.args(["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    let shown =
        run(chromium.args(["--enable-logging=stderr", "--dump-dom", "run.html"])).succeeds();
    assert!(!shown.stderr.contains("CONSOLE"), "{}", shown.stderr);
    assert!(!shown.stdout.contains("<b "));
    assert_eq!(shown.stdout.matches("</svg>").count(), 7);
    shown.prints("<h1>A run of &lt;/svg&gt;&lt;b id=x&gt;&amp;</h1>");
}
