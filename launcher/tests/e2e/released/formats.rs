//! Files that a release wrote. A sample is never changed: a new format gets a new one beside it.

use std::fs;

use serde_json::{Value, json};
use sng_agent::standing::{HostKey, Key};
use sng_bench::Results;
use sng_record::Profile;

use super::json::{Leaf, assert_keys, leaves, words};
use super::outputs::printed;
use super::{path, samples};
use crate::support::{Sandbox, run};

const ADVICE: &str = "users have stored such files, so keep reading them as before; \
                      to write something else, raise the format's number and add a sample of it";

#[track_caller]
fn assert_whole(stored: &Value, opened: &Value) {
    for Leaf { pointer, value, .. } in leaves(stored) {
        assert_eq!(opened.pointer(&pointer), Some(value), "{pointer}: {ADVICE}");
    }
}

#[test]
fn a_profile_of_format_1_opens_whole() {
    let sandbox = samples();
    let bytes = fs::read(sandbox.path("profile-1")).unwrap();
    let packed = flate2::read::GzDecoder::new(bytes.strip_prefix(b"sng-profile 1\n").unwrap());
    let stored: Value = serde_json::from_reader(packed).unwrap();
    let opened = json!(Profile::read(&bytes[..]).expect(ADVICE));
    assert_whole(&stored, &opened);
    assert_keys("profile", std::slice::from_ref(&opened), words::<Profile>(&opened));

    // Timelines and histograms are bare numbers, so what they mean shows only in a report.
    let meaning = json!({
        "tasks": { "count": 12, "p50_us": 20_643.84, "max_us": 300_941.312 },
        "workers": [{}, {
            "name": "worker1", "tasks": 6, "startup_s": 0.122_272_344, "computing_s": 0.400_959_54,
            "transfer_s": 0.009_381_26, "waiting_s": 0.025_529_935, "recoveries_s": [0.180_030_634],
        }],
    });
    assert_whole(&meaning, &printed(&sandbox, "report profile-1 --json"));
}

#[test]
fn a_result_of_bench_of_format_1_opens_whole() {
    let sandbox = samples();
    let stored: Value = serde_json::from_str(&sandbox.read("bench-1.json")).unwrap();
    assert_whole(&stored, &json!(Results::read(&sandbox.path("bench-1.json")).expect(ADVICE)));

    let forecast = printed(&sandbox, "model --compute 9 --items 99 --link bench-1.json --json");
    let latency_us = forecast["costs"]["latency_s"].as_f64().unwrap() * 1e6;
    assert!(
        (latency_us - stored["links"][1]["fixed_us"].as_f64().unwrap()).abs() < 1e-6,
        "{ADVICE}"
    );
}

#[test]
fn a_hosts_file_of_format_1_opens_whole() {
    let sandbox = samples();
    let line = |address, name, login, filesystem: Option<&str>, slots: Value, selected| {
        json!({
            "address": address, "name": name, "login": login,
            "filesystem": filesystem, "slots": slots, "selected": selected,
        })
    };
    let meaning = json!({ "lines": [
        line("127.0.0.1", "console", "root", None, json!(1), true),
        line("192.0.2.7", "node1", "ann", Some("lab"), json!(1), true),
        line("192.0.2.7", "node1", "ann", Some("lab"), json!(1), true),
        line("192.0.2.8", "node2", "ann", None, json!("cores"), true),
        line("192.0.2.9", "node3", "bob", None, json!(1), false),
    ]});
    assert_whole(&meaning, &printed(&sandbox, "chosts --hosts hosts-1 --json"));

    let stored = sandbox.read("hosts-1");
    for edit in ["uhost", "delhost"] {
        run(&mut sandbox.sng(&[edit, "node3", "--hosts", "hosts-1"])).succeeds();
    }
    assert_eq!(sandbox.read("hosts-1"), stored, "{ADVICE}");
}

#[test]
fn keys_of_format_1_open_whole() {
    let [user, host] =
        ["key-1.json", "host-key-1.json"].map(|it| fs::read(path("samples").join(it)).unwrap());
    for (stored, opened) in [
        (&user, Key::read(&user[..]).expect(ADVICE).to_bytes()),
        (&host, HostKey::read(&host[..]).expect(ADVICE).to_bytes()),
    ] {
        let [stored, opened] = [stored, &opened].map(|it| serde_json::from_slice(it).unwrap());
        assert_whole(&stored, &opened);
    }
}

#[test]
fn a_journal_of_format_1_resumes_from_its_last_commit() {
    let sandbox = Sandbox::new();
    run(sandbox.command("cp").arg("-r").arg(path("journal-1/.")).arg(".")).succeeds();
    sandbox.compile("journal_1");
    let mut prun = sandbox.sng(&["prun", "app", "-n", "1", "--journal", "journal"]);
    let finished = run(prun.stdin(fs::File::open(sandbox.path("factor")).unwrap())).succeeds();
    let sums = [7, 21, 42, 70, 105, 147];
    let rounds = (1..).zip(sums).map(|(round, sum)| format!("round {round}: {sum}\n"));
    finished.prints(&format!("sent\n{}==", String::from_iter(rounds)));
    assert_eq!(sandbox.read("out/report"), sums.map(|it| format!("{it}\n")).concat(), "{ADVICE}");
    assert_eq!(sandbox.read("trace"), "3 4 5 6 ", "{ADVICE}");
}
