//! What `sng report` makes of real runs. Which cause it finds depends on their times, so `sng-perf`
//! tests that on a made-up clock.

use std::fs::{self, File};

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
fn the_report_leads_with_its_first_finding_and_accounts_for_all_the_time() {
    let sandbox = known();
    run(&mut record(&sandbox, "-n 3 TASKS=12 TASK=20000 HEAD=100000 MUSTER=1")).succeeds();
    let json = json(&sandbox, "run.profile");
    let text = report(&sandbox, "run.profile").succeeds().stdout;
    assert!(text.starts_with(json["findings"][0]["headline"].as_str().unwrap()), "{text}");

    // A sleep counts as computing, and never ends early.
    let number = |of: &Value, key: &str| of[key].as_f64().unwrap();
    assert!(number(&json["others"][0], "computing_s") >= 0.1, "{json}");
    let workers = json["workers"].as_array().unwrap();
    assert_eq!((workers.len(), &json["tasks"]["count"]), (3, &12.into()));
    for worker in workers {
        assert!(number(worker, "startup_s") >= 0.1, "{worker}");
        assert!(number(worker, "computing_s") >= 0.02 * number(worker, "tasks"), "{worker}");
        let parts = ["computing_s", "transfer_s", "waiting_s", "startup_s", "idle_s"];
        let sum: f64 = parts.iter().map(|part| number(worker, part)).sum();
        assert!((sum - number(&json, "wall_s")).abs() < 1e-6, "{worker}");
    }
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
    // Their lengths are set here, so that the verdict owes nothing to the machine.
    for (words, name, hours) in [("-n 1", "one", 3), ("-n 4 --factor 9", "run.profile", 1)] {
        run(&mut record(&sandbox, words)).succeeds();
        let mut profile = profile(&sandbox);
        profile.run.wall_ns = hours * 3_600_000_000_000;
        profile.write(File::create(sandbox.path(name)).unwrap()).unwrap();
    }
    let both = report(&sandbox, "one run.profile --html both.html").succeeds();
    both.prints("times as fast as one")
        .prints("factor from 7 to 9; the processor count from 1 to 4");
    report(&sandbox, "run.profile one").prints("times as long as run.profile");
    assert!(sandbox.read("both.html").contains("times as fast as one"));
    let json = json(&sandbox, "one run.profile");
    assert!(json["speedup"] == 3.0 && json["runs"][1]["run"]["factor"] == 9);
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
