//! The commands that edit the hosts file.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{conf_json, sandbox_with_farm, worker_hosts};
use crate::cluster::fixture::Cluster;
use crate::support::{Finished, Sandbox, run, start};

const THREE: &str = "# the lab
127.0.0.2  a.lab  tcp unix ann none  # by the window
127.0.0.3  b.lab  unix tcp ann none

#127.0.0.4 c.lab  tcp unix ann none
";

fn with_three_hosts() -> Sandbox {
    let sandbox = sandbox_with_farm();
    sandbox.write(".sng_hosts", THREE);
    sandbox
}

fn sng(sandbox: &Sandbox, line: &str) -> Finished {
    run(&mut sandbox.sng(&line.split(' ').collect::<Vec<_>>()))
}

fn answer(sandbox: &Sandbox, command: &str, answers: &str) -> Finished {
    sandbox.write("answers", answers);
    run(sandbox.sng(&[command]).stdin(File::open(sandbox.path("answers")).unwrap()))
}

fn selected(sandbox: &Sandbox) -> String {
    worker_hosts(&conf_json(sandbox, &["farm"])).join(" ")
}

#[test]
fn addhost_and_delhost_undo_each_other() {
    let sandbox = with_three_hosts();
    sng(&sandbox, "addhost 127.0.0.2").exits(1).says("already listed, as a.lab");
    sng(&sandbox, "delhost a").succeeds();
    assert_eq!(selected(&sandbox), "b.lab");
    sng(&sandbox, "delhost a").exits(1);
    sng(&sandbox, "addhost A.LAB -f").succeeds();
    assert_eq!(sandbox.read(".sng_hosts"), THREE);
    sng(&sandbox, "addhost 127.0.0.5 bob").succeeds();
    assert_eq!(
        sandbox.read(".sng_hosts"),
        format!("{THREE}127.0.0.5 127.0.0.5 tcp unix bob none\n")
    );
    sng(&sandbox, "delhost 127.0.0.5 -f").succeeds();
    sng(&sandbox, "addhost eve@127.0.0.5").succeeds();
    assert!(sandbox.read(".sng_hosts").ends_with("127.0.0.5 127.0.0.5 tcp unix eve none\n"));
    sng(&sandbox, "delhost 127.0.0.5 -f").succeeds();
    for slip in ["addhost 5", "addhost 127.0.5"] {
        sng(&sandbox, slip).exits(1).says("no valid IP address");
    }
    sng(&sandbox, "addhost 127.0.0.5 a;b").exits(1).says("cannot write the line");
    assert_eq!(sandbox.read(".sng_hosts"), THREE);
}

#[test]
fn slots_repeat_a_line() {
    let sandbox = with_three_hosts();
    sng(&sandbox, "addhost a --slots 3").succeeds();
    assert_eq!(selected(&sandbox), "a.lab b.lab a.lab a.lab");
    sng(&sandbox, "delhost a --all").succeeds();
    sng(&sandbox, "addhost b --slots cores").succeeds();
    assert!(sandbox.read(".sng_hosts").contains("b.lab tcp unix ann none slots=cores\n"));

    sng(&sandbox, "addhost localhost --slots cores --hosts new").succeeds();
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!(sandbox.read("new").matches("127.0.0.1 localhost tcp unix ").count(), cores);
}

#[test]
fn scripts_name_lines_by_number_range_or_host() {
    let sandbox = with_three_hosts();
    sng(&sandbox, "chosts --deselect all --select 2-3").succeeds();
    assert_eq!(selected(&sandbox), "b.lab c.lab");
    sng(&sandbox, "uhost a").succeeds();
    sng(&sandbox, "sfs nfs 1,3").succeeds();
    sng(&sandbox, "dhosts 2 4").exits(1).says("which has 3 lines");
    sng(&sandbox, "dhosts 2").succeeds();
    let expected = "# the lab\n127.0.0.2 a.lab tcp unix ann nfs  # by the window\n\n\
                    127.0.0.4 c.lab tcp unix ann nfs\n";
    assert_eq!(sandbox.read(".sng_hosts"), expected);
    sng(&sandbox, "chosts --list").prints("2     selected  127.0.0.4  c.lab  ann    nfs");
    let listed: serde_json::Value =
        serde_json::from_str(&sng(&sandbox, "chosts --json").stdout).unwrap();
    assert_eq!(listed["lines"][1]["filesystem"], "nfs");
    sng(&sandbox, "dhosts 1 --hosts absent").exits(1).says("there is no absent");
}

#[test]
fn without_arguments_the_commands_ask() {
    let sandbox = with_three_hosts();
    answer(&sandbox, "chosts", "d\n1\n2\nS 3 3\nc\n")
        .succeeds()
        .prints("3     deselected  127.0.0.4");
    assert_eq!(selected(&sandbox), "c.lab");
    answer(&sandbox, "uhost", "s 1 2\n").succeeds();
    answer(&sandbox, "sfs", "s 2 3 nfs c").succeeds();
    answer(&sandbox, "dhosts", "d 1 1 c").succeeds();
    assert_eq!(selected(&sandbox), "b.lab c.lab");
    let before = sandbox.read(".sng_hosts");
    assert_eq!(before.matches(" nfs\n").count(), 2);
    for mistake in ["d 1", "d 2 1", "d 1 9", "d one two", "x"] {
        answer(&sandbox, "dhosts", mistake).exits(1);
        assert_eq!(sandbox.read(".sng_hosts"), before);
    }
}

#[test]
fn edits_at_the_same_time_all_count() {
    let sandbox = sandbox_with_farm();
    let add = |number| start(&mut sandbox.sng(&["addhost", &format!("127.0.9.{number}")]));
    let started: Vec<_> = (1..=24).map(add).collect();
    for addhost in started {
        addhost.finish().succeeds();
    }
    let plan = conf_json(&sandbox, &["farm"]);
    assert_eq!(plan["processors"], 25);
    assert_eq!(plan["processes"][1]["host_index"], 0, "a new file starts with this machine");
    assert_eq!(fs::read_dir(sandbox.dir()).unwrap().count(), 2, "no temporary file is left");
}

#[test]
fn an_edit_keeps_a_link_and_a_mode_and_leaves_a_bad_file_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("real", THREE);
    fs::set_permissions(sandbox.path("real"), Permissions::from_mode(0o640)).unwrap();
    symlink("real", sandbox.path(".sng_hosts")).unwrap();
    sng(&sandbox, "uhost all").succeeds();
    assert_eq!(sandbox.read("real"), THREE.replace("#127", "127"));
    assert_eq!(fs::metadata(sandbox.path("real")).unwrap().permissions().mode() & 0o777, 0o640);

    sandbox.write("real", "one\ntwo three\n");
    sng(&sandbox, "delhost one").exits(1).says(".sng_hosts:2:1: error");
    assert_eq!(sandbox.read("real"), "one\ntwo three\n");
}

#[test]
fn names_come_from_the_system() {
    let Some(cluster) = Cluster::up(2, &[]) else { return };
    let sng =
        |args: &[&str]| run(cluster.command("console", &["sng"]).args(args).args(["--hosts", "h"]));
    let lines = || {
        let text = fs::read_to_string(cluster.home("console").join("h")).unwrap();
        let hosts = text.lines().filter_map(|line| line.strip_suffix(" tcp unix tester none"));
        hosts.collect::<Vec<_>>().join(", ")
    };
    sng(&["addhost", "nowhere"]).exits(1).says("cannot resolve \"nowhere\"");
    assert!(!cluster.home("console").join("h").exists());
    sng(&["addhost", "node2"]).succeeds();
    assert_eq!(lines(), "10.77.0.254 console, 10.77.0.2 node2");
    sng(&["shosts"]).succeeds();
    sng(&["shosts", "default"]).succeeds().prints("listed already");
    assert_eq!(lines(), "10.77.0.254 console, 10.77.0.2 node2, 10.77.0.1 node1");
    sng(&["shosts", "10.77", "--replace"]).succeeds();
    assert_eq!(lines(), "10.77.0.254 console, 10.77.0.1 node1, 10.77.0.2 node2");
    sng(&["shosts", "10.77.1.1"]).exits(1).says("has no host in the network");
}

#[test]
fn a_port_in_place_of_a_count_is_asked_about_even_when_it_leaves_no_host() {
    let sandbox = super::sandbox_with_farm();
    sandbox.write(".sng_hosts", "node1:2222\n");
    run(&mut sandbox.sng(&["conf", "farm"])).succeeds().says("Is 2222 a port?");
    run(sandbox.sng(&["prun", "farm"]).env("SNG_SSH", "false")).exits(4).says("Is 2222 a port?");
}
