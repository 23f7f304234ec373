//! Join files that are wrong, stale or foreign, and runs that cannot be joined.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::farm::{CSL, conclude, farm, join, open, prun};
use crate::routes::Route;
use crate::support::{SNG, Sandbox, run};

fn write_private(sandbox: &Sandbox, text: &str) {
    sandbox.write("copy", text);
    fs::set_permissions(sandbox.path("copy"), fs::Permissions::from_mode(0o600)).unwrap();
}

#[test]
fn a_wrong_stale_or_foreign_file_is_refused_with_the_cause() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "");
    let text = sandbox.read("invitation");
    let edited = |key: &str, value: Value| {
        let mut invitation: Value = serde_json::from_str(&text).unwrap();
        invitation[key] = value;
        invitation.to_string()
    };
    let join_copy = || run(&mut sandbox.sng(&["join", "copy", "-n", "1", "--for", "1s"]));
    join_copy().exits(1).says("copy: there is no such file");
    for (contents, cause) in [
        (String::new(), "copy: it is no join file"),
        (CSL.into(), "copy: it is no join file"),
        (text[..text.len() / 2].into(), "copy: it is no join file, or is damaged"),
        (edited("addresses", Value::Array(Vec::new())), "copy: it is no join file"),
        (edited("format", 2.into()), "copy: it has format 2, and this sng reads 1"),
        (edited("key", "00".repeat(32).into()), "copy: its run does not accept its key"),
        (
            edited("run", "00".repeat(8).into()),
            "copy: its run has ended, and another program or run has",
        ),
    ] {
        write_private(&sandbox, &contents);
        join_copy().exits(1).says(cause);
    }
    write_private(&sandbox, &format!("{}\r\n", text.trim_end()));
    join_copy().succeeds();
    fs::set_permissions(sandbox.path("copy"), fs::Permissions::from_mode(0o640)).unwrap();
    join_copy().exits(1).says("copy: it must be yours, and closed to others");

    run(&mut prun(&sandbox, Route::Shared, ""))
        .exits(1)
        .says("a run that is still going has written it");
    assert_eq!(sandbox.read("invitation"), text);
    conclude(&sandbox, started, 100);
    write_private(&sandbox, &text);
    join_copy().exits(1).says("copy: its run has ended");
}

#[test]
fn a_run_that_cannot_be_joined_says_why_and_overwrites_nothing() {
    let sandbox = farm();
    run(&mut sandbox.sng(&["prun", "app", "--ft", "--join-file", "j"]))
        .exits(1)
        .says("needs --stateless");
    sandbox.write("log", "");
    for (file, cause) in [
        ("open", "it exists, and is no join file"),
        ("log", "is no join file"),
        ("no/where", "No such file"),
    ] {
        run(&mut sandbox.sng(&["prun", "app", "--stateless", "--join-file", file]))
            .exits(1)
            .says(cause);
    }
    for (csl, cause) in [
        (CSL.replace("type = slave", ""), "exactly one module must have `type = slave`"),
        (format!("{CSL} m: worker -> f: out;"), "worker writes the file out"),
    ] {
        sandbox.write("app.csl", csl);
        run(&mut prun(&sandbox, Route::Shared, "")).exits(1).says(cause);
    }
}

#[test]
fn a_host_that_cannot_do_the_work_is_turned_away_and_the_run_goes_on() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "");
    let mut poor = sandbox.command("prlimit");
    poor.args(["--nofile=64:64", SNG, "join", "invitation", "-n", "100"]);
    run(&mut poor).exits(5).says("turned it away").says("open files");
    join(&sandbox, "-n 4097").finish().exits(2);
    conclude(&sandbox, started, 100).says("warning: on ");
}
