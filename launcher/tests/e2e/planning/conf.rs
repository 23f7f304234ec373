//! `sng conf`.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{FARM, conf_json, sandbox_with_farm, worker_hosts};
use crate::cluster::fixture::Cluster;
use crate::support::{Sandbox, has, repository, run};

#[test]
fn text_shows_the_graph_and_the_placement() {
    let sandbox = sandbox_with_farm();
    sandbox.write("farm", "a program of the same name");
    sandbox.write("hosts", "ann@alpha:2\nbeta\n");
    let shown = run(&mut sandbox.sng(&["conf", "farm", "--hosts", "hosts", "--remote-master"]));
    let expected = "\
Application farm, P = 3, from the hosts file

MODULE  PROGRAM  COPIES     FACTOR  THRESHOLD  WAITS FOR  OPENS
master  master   1          20      1          -          results, tasks
worker  crunch   3 (slave)  20      1          -          tasks, results

OBJECT   KIND   HOST   FLOW
tasks    space  alpha  master -> worker
results  space  alpha  worker -> master

HOST   ADDRESS    PROCESSES
alpha  ann@alpha  master, worker, worker1
beta   beta       worker2
";
    assert_eq!(shown.succeeds().stdout, expected);
}

#[test]
fn flags_change_the_plan() {
    let sandbox = sandbox_with_farm();
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!(conf_json(&sandbox, &["farm.csl"])["processors"], cores);
    sandbox.write(".sng_hosts", "alpha\nbeta\n");
    assert_eq!(
        worker_hosts(&conf_json(&sandbox, &["farm", "-n", "3"])),
        ["alpha", "beta", "alpha"]
    );
    assert_eq!(conf_json(&sandbox, &["farm", "--per-host", "5"])["processors"], 10);
    let plan = conf_json(&sandbox, &["farm", "--local", "--factor", "7", "--threshold", "9"]);
    assert_eq!(plan["processors"], cores);
    assert_eq!(plan["hosts"].as_array().unwrap().len(), 1);
    assert_eq!([&plan["modules"][1]["factor"], &plan["modules"][1]["threshold"]], [7, 9]);
    run(&mut sandbox.sng(&["conf", "farm", "-n", "0"])).exits(2);
    run(&mut sandbox.sng(&["conf", "farm", "-n", "65536"])).exits(1).says("the limit is 65536");
}

#[test]
fn this_machine_in_a_hosts_file_is_the_console() {
    let sandbox = sandbox_with_farm();
    sandbox.write(".sng_hosts", "127.0.0.2 same tcp unix - none\n127.0.0.1 same tcp unix - none\n");
    let plan = conf_json(&sandbox, &["farm"]);
    assert_eq!(
        [&plan["hosts"][0]["address"], &plan["hosts"][1]["address"]],
        ["127.0.0.1", "127.0.0.2"]
    );
    let hosts = plan["processes"].as_array().unwrap().iter().map(|process| &process["host_index"]);
    assert_eq!(hosts.collect::<Vec<_>>(), [0, 1, 0]);
}

#[test]
fn an_error_starts_with_its_place_and_shows_the_line() {
    let sandbox = sandbox_with_farm();
    sandbox.write("bad.csl", FARM.replace("factor", "facter"));
    let refused = run(&mut sandbox.sng(&["conf", "bad", "--json"])).exits(1);
    assert!(
        refused.stderr.starts_with("bad.csl:2:12: error: expected an attribute"),
        "{refused:?}"
    );
    assert_eq!(refused.stdout, "");
    refused
        .says("2 | m: master (facter = 20)")
        .says("|            ^^^^^^\n")
        .says("mean `factor`?");

    sandbox.write("hosts", "alpha\n\nbeta gamma\n");
    let refused = run(&mut sandbox.sng(&["conf", "farm", "--hosts", "hosts"])).exits(1);
    assert!(refused.stderr.starts_with("hosts:3:1: error:"), "{refused:?}");
    sandbox.write("hosts", "#alpha:1\n");
    run(&mut sandbox.sng(&["conf", "farm", "--hosts", "hosts"])).exits(1).says("selects no host");
    run(&mut sandbox.sng(&["conf", "absent"])).exits(1).says("cannot read absent.csl");
    run(&mut sandbox.sng(&["conf", "/dev/zero"])).exits(1).says("limit of 4 MiB");
}

#[test]
fn a_closed_output_is_no_error_and_a_full_one_is() {
    let sandbox = sandbox_with_farm();
    let mut conf = sandbox.sng(&["conf", "farm", "--json", "-n", "60000"]);
    let mut child = conf.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let output = conf.stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn graphviz_draws_awkward_names_as_they_are() {
    let sandbox = Sandbox::new();
    if !has("dot") {
        return;
    }
    sandbox.write("a.csl", r#"configuration: a; m: node = "x\"]; &lt; \\N é" -> f: node -> m: b;"#);
    assert_eq!(conf_json(&sandbox, &["a"])["modules"][0]["program"], r#"x"]; &lt; \N é"#);
    sandbox.write("a.dot", run(&mut sandbox.sng(&["conf", "a", "--dot"])).succeeds().stdout);
    let drawn = run(sandbox.command("dot").args(["-Tsvg", "a.dot"])).succeeds();
    assert_eq!(drawn.stdout.matches(r#"class="node""#).count(), 3);
    assert_eq!(drawn.stdout.matches(r#"class="edge""#).count(), 2);
    drawn.prints(r">x&quot;]; &amp;lt; \N é<");
}

#[test]
fn files_in_the_classic_manner_parse_except_the_broken_one() {
    let sandbox = Sandbox::new();
    for name in ["farm.csl", "placed.csl", "pipeline.csl", "broken.csl"] {
        fs::copy(repository().join("launcher/tests/csl").join(name), sandbox.path(name)).unwrap();
    }
    sandbox.write("crlf.csl", sandbox.read("farm.csl").replace('\n', "\r\n"));
    let [farm, crlf, placed, pipeline] =
        ["farm", "crlf", "placed", "pipeline"].map(|name| conf_json(&sandbox, &[name, "-n", "5"]));
    let count = |list: &Value| list.as_array().unwrap().len();
    assert_eq!([&farm["processes"], &farm["objects"], &placed["processes"]].map(count), [6, 3, 3]);
    assert_eq!(farm["modules"], crlf["modules"]);
    assert_eq!(pipeline["objects"][0]["path"], "words.dat");
    let counter = json!([
        { "name": "in", "object": "even", "access": "pipe_reader" },
        { "name": "out", "object": "sum2", "access": "pipe_writer" },
    ]);
    assert_eq!(pipeline["modules"][2]["opens"], counter);
    run(&mut sandbox.sng(&["conf", "broken"])).exits(1).says("broken.csl:3:2: error");
}

#[test]
fn a_batch_job_is_planned_on_its_allotted_slots() {
    let Some(cluster) = Cluster::up(2, &["--slurm"]) else { return };
    for host in ["console", "node1"] {
        cluster.write(host, "farm.csl", FARM);
    }
    let allocate = ["salloc", "--quiet", "-n6", "sng", "conf", "farm", "--json"];
    let plan = run(&mut cluster.command("console", &allocate)).succeeds().stdout;
    let plan: Value = serde_json::from_str(&plan).unwrap();
    assert_eq!(worker_hosts(&plan), ["node1", "node1", "node1", "node1", "node2", "node2"]);
    assert_eq!(plan["processes"][0]["host"], "console");

    let submit = "sbatch --wait -N2 --ntasks-per-node=1 -o plan --wrap '/tmp/sng conf farm --json'";
    run(&mut cluster.command("console", &["scp", "/usr/local/bin/sng", "node1:/tmp"])).succeeds();
    run(&mut cluster.command("console", &["sh", "-c", submit])).succeeds();
    let plan = fs::read(cluster.home("node1").join("plan")).unwrap();
    let plan: Value = serde_json::from_slice(&plan).unwrap();
    assert_eq!(worker_hosts(&plan), ["node1", "node2"]);
    assert_eq!(plan["hosts"].as_array().unwrap().len(), 2, "the first node is the console");
}

#[test]
fn a_node_list_expands_as_scontrol_expands_it() {
    let sandbox = sandbox_with_farm();
    if !has("scontrol") {
        return;
    }
    sandbox.write("slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n");
    let lists =
        ["r2-[08-11],gpu[1,3-4],big", "a[1-2]b[3-4]c[5,07]", "n[9-11,3],n[008-10],m[8-010]"];
    for list in lists {
        let mut scontrol = sandbox.command("scontrol");
        scontrol.args(["show", "hostnames", list]).env("SLURM_CONF", sandbox.path("slurm.conf"));
        let expected = run(&mut scontrol).succeeds().stdout;
        let plan = run(sandbox.sng(&["conf", "farm", "--json"]).env("SLURM_JOB_NODELIST", list));
        let plan: Value = serde_json::from_str(&plan.succeeds().stdout).unwrap();
        assert_eq!(worker_hosts(&plan), expected.lines().collect::<Vec<_>>());
    }
}

#[test]
fn a_factor_or_threshold_may_name_a_module() {
    let sandbox = Sandbox::new();
    sandbox.write("farm.csl", FARM);
    let flags = ["farm", "--local", "--factor=worker=7", "--factor=3", "--threshold=master=9"];
    let modules = &conf_json(&sandbox, &flags)["modules"];
    assert_eq!([&modules[0]["factor"], &modules[1]["factor"]], [3, 7]);
    assert_eq!([&modules[0]["threshold"], &modules[1]["threshold"]], [9, 1]);
    run(&mut sandbox.sng(&["conf", "farm", "--factor=crunch=7"]))
        .exits(1)
        .says("no module is named `crunch`; there are `master`");
}
