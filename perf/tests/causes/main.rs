//! What the report blames, in farms whose one weakness is known.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod farm;

use farm::{Farm, MS, US};
use sng_perf::report::Report;
use sng_record::{Host, Profile};

#[test]
fn the_report_leads_with_what_limits_the_run() {
    let sound = Farm { workers: 4, tasks: 32, task: 50 * MS, rounds: 1, ..Farm::default() };
    for (farm, cause) in [
        (sound, "none"),
        (Farm { last: 2000 * MS, ..sound }, "straggler"),
        (Farm { tasks: 2, task: 2000 * MS, ..sound }, "straggler"),
        (Farm { per_task: 80 * MS, ..sound }, "saturated_master"),
        (Farm { per_result: 80 * MS, ..sound }, "saturated_master"),
        (Farm { head: 2000 * MS, ..sound }, "serial_part"),
        (Farm { tail: 2000 * MS, ..sound }, "serial_part"),
        (Farm { tasks: 4, last: 300 * MS, rounds: 8, ..sound }, "waiting"),
        (Farm { tasks: 3000, task: US, ..sound }, "small_chunks"),
        (Farm { task: US, looks: 1000, ..sound }, "many_calls"),
        (Farm { task: US, bytes: 4_000_000, ..sound }, "large_payloads"),
    ] {
        let report = Report::new(farm.profile());
        let finding = report.json()["findings"][0].take();
        assert_eq!(finding["cause"], cause, "{farm:?}\n{report}");
        assert!(report.to_string().starts_with(finding["headline"].as_str().unwrap()), "{report}");
    }
}

#[test]
fn batch_is_advised_only_where_it_would_help() {
    let advises = |task, change: fn(&mut Profile)| {
        let farm = Farm { workers: 4, tasks: 3000, task, rounds: 1, ..Farm::default() };
        let mut profile = farm.profile();
        change(&mut profile);
        Report::new(profile).to_string().contains("Try --batch")
    };
    assert!(advises(US, move_the_spaces_away));
    assert!(advises(US, |it| it.run.transport = "tcp".into()));
    assert!(!advises(US, |_| ()));
    assert!(!advises(50 * MS, move_the_spaces_away));
    assert!(!advises(US, |it| (it.run.transport, it.run.batch) = ("tcp".into(), true)));
    assert!(advises(US, |it| (it.run.transport, it.run.ft) = ("tcp".into(), true)));
}

#[test]
fn defeated_dealing_is_named_with_the_time_of_its_gets_however_small() {
    let farm = Farm { workers: 4, tasks: 32, task: 50 * MS, rounds: 1, ..Farm::default() };
    let mut profile = farm.profile();
    move_the_spaces_away(&mut profile);
    (profile.run.batch, profile.run.undealt) = (true, vec!["tasks".into()]);
    let json = Report::new(profile).json();
    let finding = &json["findings"][0];
    assert_eq!(finding["cause"], "undealt");
    assert!(finding["evidence"].as_str().unwrap().contains("in \"tasks\" differ"), "{finding}");
    // Each worker makes eight gets of 20 us.
    let lost = finding["share"].as_f64().unwrap() * json["wall_s"].as_f64().unwrap();
    assert!((lost / 160e-6 - 1.0).abs() < 0.02, "{lost}");
}

#[test]
fn defeated_dealing_replaces_the_small_chunks_that_it_explains() {
    // With many workers, most of their time goes on waiting for the master's calls.
    for (workers, causes) in [(8, ["small_chunks", "undealt"].as_slice()), (1, &["undealt"])] {
        let farm = Farm { workers, tasks: 3000, task: US, rounds: 1, ..Farm::default() };
        let mut profile = farm.profile();
        move_the_spaces_away(&mut profile);
        profile.run.undealt = profile.objects.iter().map(|it| it.name.clone()).collect();
        let json = Report::new(profile).json();
        let found = json["findings"].as_array().unwrap().iter().map(|it| &it["cause"]);
        assert_eq!(Vec::from_iter(found), causes);
    }
}

fn move_the_spaces_away(profile: &mut Profile) {
    profile.hosts.push(Host::default());
    profile.objects.iter_mut().for_each(|it| it.host = 1);
}
