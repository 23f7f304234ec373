//! `sng doctor`, on hosts that work and hosts that do not.

use serde_json::Value;

use super::lab::Lab;
use crate::support::Sandbox;

const ALL_WELL: &str = "login version limits io_uring inbound outbound space pipe file";

/// The names of one host's checks, with a `!` after each that failed.
fn checks(report: &str, host: usize) -> String {
    let report: Value = serde_json::from_str(report).unwrap();
    let checks = report["hosts"][host]["checks"].as_array().unwrap().iter().map(|check| {
        assert_eq!(check["health"] == "ok", check["remedy"].is_null(), "{check}");
        let mark = if check["health"] == "failed" { "!" } else { "" };
        format!("{}{mark}", check["name"].as_str().unwrap())
    });
    Vec::from_iter(checks).join(" ")
}

#[test]
fn each_fault_is_found_on_its_host_and_comes_with_a_remedy() {
    let Some(lab) = Lab::up(4, &["--decoy"], Sandbox::new()) else { return };
    lab.write("node2", ".ssh/authorized_keys", "");
    lab.bench.compile("running/refuse_uring");
    lab.copy("refuse_uring", "node3", ".");
    lab.wrap_logins("node3", "prlimit --nofile=200 ./refuse_uring 1");
    lab.root("node4", "chmod 755 /tmp");
    lab.run("echo nowhere >>.sng_hosts").succeeds();
    let report = lab.run("sng doctor --json").exits(1);
    assert_eq!(checks(&report.stdout, 0), "version limits io_uring space pipe file");
    assert_eq!([1, 3].map(|host| checks(&report.stdout, host)), [ALL_WELL; 2]);
    assert_eq!([2, 5].map(|host| checks(&report.stdout, host)), ["login!"; 2]);
    assert_eq!(checks(&report.stdout, 4), format!("{ALL_WELL}!"));
    report
        .prints("10.77.0.1 connects")
        .prints("ssh-copy-id tester@10.77.0.2")
        .prints("kernel.io_uring_disabled")
        .prints("200 open files")
        .prints("raise `nofile`")
        .prints("that you may write to it")
        .prints("correct the name");
    lab.await_nothing_left();
    assert_eq!(lab.user("node1", "ls /tmp"), "");
}

#[test]
fn a_firewall_is_found_and_its_remedy_works() {
    let Some(lab) = Lab::up(1, &[], Sandbox::new()) else { return };
    let rule = "tcp flags syn / syn,ack tcp dport != 7000-7003 iif eth0 reject with tcp reset";
    let chain = format!("chain in {{ type filter hook input priority 0; {rule}; }}");
    lab.root("console", &format!("echo 'table inet t {{ {chain}; }}' | nft -f -"));
    lab.run("sng doctor")
        .exits(1)
        .prints("FAILED   outbound  to console: 10.77.0.254:")
        .prints("in the firewall of console, and name them with --ports")
        .prints("runs work: 1 of 2.");
    lab.run("sng sds; sng doctor --ports 7000..7003 --interface eth0")
        .succeeds()
        .prints("through its standing agent")
        .prints("runs work: 2 of 2.");
    lab.run("sng doctor --interface ib0").exits(1).prints("on node1, no interface matches ib0");
}

#[test]
fn an_allocation_is_examined_through_srun() {
    let Some(lab) = Lab::up(2, &["--slurm"], Sandbox::new()) else { return };
    let report = lab.run("salloc -Q -N2 sng doctor --json").succeeds().prints("through srun");
    assert_eq!([1, 2].map(|host| checks(&report.stdout, host)), [ALL_WELL; 2]);
}
