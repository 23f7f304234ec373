//! Standing agents: `cid`, `sds`, `kds` and `cds`.

use std::fs;

use serde_json::Value;

use super::faults::{stubborn, under_way};
use super::lab::{IMPATIENT, Lab};
use super::launch::{answers, check_awkward_bytes, roll_call};
use crate::running::fixture::{SUM, farm};
use crate::support::{Sandbox, run, start, wait_until};

/// Starts the agents, and then makes the nodes refuse ssh.
pub fn through_agents(lab: Option<Lab>) -> Option<Lab> {
    lab.inspect(|lab| {
        lab.run("sng sds").succeeds();
        lab.nodes().for_each(|node| lab.write(&node, ".ssh/authorized_keys", ""));
    })
}

fn await_only_agents_left(lab: &Lab) {
    let is_agent = |command: &String| command.contains("sng cid");
    for host in lab.nodes().chain(["console".into()]) {
        wait_until("only agents are left", || lab.leftovers(&host).iter().all(is_agent));
    }
}

fn key(lab: &Lab) -> Value {
    serde_json::from_str(&lab.user("console", "cat .sng_key")).unwrap()
}

#[test]
fn agents_are_started_used_shown_and_stopped() {
    let Some(lab) = Lab::up(3, &[], farm()) else { return };
    let refused = lab.run("echo a b >bad; sng cds --hosts bad").exits(1);
    assert!(refused.stderr.starts_with("bad:1:1: "), "{refused:?}");
    lab.run("sng kds").succeeds().prints("(node1) agent was not running");
    lab.write("node3", ".ssh/authorized_keys", "");
    lab.run("sng sds").exits(1).prints("(node2) agent started").prints("** (node3) failed: ");
    lab.run("sng delhost node3; sng sds").succeeds().prints("(node1) agent is running already");
    assert_eq!(lab.user("console", "stat -c %a .sng_key"), "600\n");
    let secret = key(&lab)["key"].as_str().unwrap().to_owned();
    assert!(!lab.root("node1", "ps -eww e -o args").contains(&secret));
    assert!(!lab.home("node1").join(".sng_key").exists());

    lab.run("SNG_SSH=false sng prun app").succeeds().prints(&format!("P=2 threshold=1 {SUM}"));
    lab.run("echo node2 >two; sng kds --hosts two").succeeds().prints("(node2) agent stopped");
    lab.run("sng prun app").succeeds().prints(&format!("P=2 threshold=1 {SUM}"));

    lab.run("sng cds -a")
        .succeeds()
        .prints("++ (node1) ready. Cores ")
        .prints("(node2) is up through ssh; its agent is down")
        .prints("** (node3) is down: tester@10.77.0.3: Permission denied");
    let shown = lab.run("sng uhost all >&2; sng cds -f --json").succeeds().stdout;
    let hosts = &serde_json::from_str::<Value>(&shown).unwrap()["hosts"];
    assert_eq!([&hosts[0]["way"], &hosts[1]["way"], &hosts[2]["state"]], ["agent", "ssh", "down"]);
    assert_eq!(hosts[0]["cores"].to_string(), lab.user("node1", "nproc").trim());
    assert!(["score", "free_memory"].iter().all(|it| hosts[0][it].as_u64().unwrap() > 0));
    lab.run("sng prun app --hosts .snghosts 2>&1 | grep -v epoll | grep -c 'P=2\\|left out'")
        .prints("1\n");

    lab.run("sng kds").succeeds().prints("(node1) agent stopped");
    lab.await_nothing_left();
}

#[test]
fn no_agent_is_left_where_only_ssh_reaches() {
    let Some(lab) = Lab::up(2, &[], Sandbox::new()) else { return };
    lab.user("console", "printf 'Host alias node2\\n HostName node1\\n' >>.ssh/config");
    for (host, cause) in [("alias", "failed to lookup"), ("node2", "nothing listens")] {
        lab.run(&format!("echo {host} >one; sng sds --hosts one"))
            .exits(1)
            .prints(cause)
            .prints("needs a direct way");
        lab.await_nothing_left();
    }
}

#[test]
fn a_host_without_ssh_is_served_by_an_agent_started_there() {
    let Some(lab) = Lab::bare(1, &[], roll_call()) else { return };
    lab.root("node1", "kill $(cat /run/sshd.pid)");
    fs::hard_link(lab.commands("console").join("sng"), lab.commands("node1").join("sng")).unwrap();
    let first = start(&mut lab.command("node1", &["sng", "cid"]));
    wait_until("the agent is ready", || first.stdout() == "CID ready.\n");
    lab.write("console", ".sng_key", lab.user("node1", "cat .sng_key"));
    lab.run("sng prun app").exits(4).says(".sng_key: it must be yours, and closed to others");
    assert_eq!(answers(lab.run("chmod 600 .sng_key; sng prun app")), "node1");

    assert_eq!(lab.user("node1", "sng cid 2"), "CID ready.\n");
    first.finish().succeeds();
    assert_eq!(answers(lab.run("sng prun app")), "node1");
    lab.signal("node1", "sng cid", "TERM");
    lab.await_nothing_left();
    lab.run("sng prun app").exits(4).says("Connection refused").says("nothing listens on port");
}

#[test]
fn an_agent_obeys_only_its_key_and_outlasts_strangers() {
    let Some(lab) = through_agents(Lab::up(1, &[], roll_call())) else { return };
    let (ours, mut theirs) = (key(&lab), key(&lab));
    theirs["key"] = "ab".repeat(32).into();
    lab.write("console", ".sng_key", theirs.to_string());
    lab.run("sng prun app").exits(4).says("belongs to another program, key or login");
    lab.run("sng kds").prints("was not running");

    lab.write("console", ".sng_key", ours.to_string());
    let port = format!("/dev/tcp/node1/{}", ours["port"]);
    let strangers = format!(
        "for n in {{10..60}}; do eval \"exec $n<>{port}\"; done
         for words in 'touch entered\\n' 'GET / HTTP/1.0\\r\\n\\r\\n' '\\0\\060%048d' '\\377\\377'; do
             exec 3<>{port}; printf \"$words\" >&3; cat <&3 &>/dev/null
         done"
    );
    assert_eq!(answers(lab.run(&format!("{strangers}; sng prun app"))), "node1");
    assert!(!lab.home("node1").join("entered").exists());
    lab.run("echo nobody@node1 >other; sng prun app --hosts other").exits(4).says("denied");
}

#[test]
fn what_sds_hands_one_host_opens_no_other() {
    let Some(lab) = Lab::up(2, &[], roll_call()) else { return };
    // A copy of each login's input shows all that the host is told.
    lab.write("console", "logged-ssh", "tee -a \"told-$3\" | ssh \"$@\"");
    lab.run("SNG_SSH='sh logged-ssh' sng sds").succeeds();
    let told = lab.user("console", "cat told-10.77.0.1");
    assert!(!told.contains(key(&lab)["key"].as_str().unwrap()));
    for node in lab.nodes() {
        lab.write(&node, ".ssh/authorized_keys", "");
        lab.write(&node, "first", told.lines().last().unwrap());
    }
    let stop = |node| {
        let line = "chmod 600 first; .cache/sng/*/sng cid --stop --key first";
        run(&mut lab.command(node, &["sh", "-c", line]))
    };
    stop("node2").exits(1).says("its standing agent hung up");
    assert_eq!(answers(lab.run("sng prun app")), "node1 node2");
    stop("node1").succeeds();
}

#[test]
fn a_key_made_for_a_host_serves_there_alone() {
    let Some(lab) = Lab::up(2, &[], roll_call()) else { return };
    lab.run("sng cid --key-for nowhere").exits(1).says("nowhere: ");
    let first = lab.run("sng cid --key-for node1").succeeds().stdout;
    for node in lab.nodes() {
        lab.write(&node, ".ssh/authorized_keys", "");
        lab.write(&node, "key", &first);
        let cid = ".cache/sng/*/sng cid --detach --key key";
        run(&mut lab.command(&node, &["sh", "-c", cid])).exits(1).says("key: it must be yours");
        lab.user(&node, &format!("chmod 600 key; {cid}; {cid}; test ! -e .sng_key"));
    }
    let misplaced = "its standing agent has a key for 10.77.0.1 only";
    assert_eq!(answers(lab.run("sng prun app").says(misplaced)), "node1");
    lab.run("sng sds").exits(1).prints(misplaced);
    lab.run("sng kds").succeeds().prints("(node2) agent stopped");
    lab.await_nothing_left();
}

#[test]
fn an_agent_of_another_release_is_passed_over_and_the_user_told_to_restart_it() {
    let Some(lab) = Lab::up(1, &[], roll_call()) else { return };
    lab.run("sng sds").succeeds();
    let port = key(&lab)["port"].clone();
    let greeting = lab.run(&format!("head -1 </dev/tcp/node1/{port}; sng kds >&2"));
    let other = greeting.stdout.replace("sng-cid ", "sng-cid 9");
    let mock = format!(
        "use IO::Socket; $s = IO::Socket::INET->new(LocalPort => {port}, Listen => 9, ReuseAddr => 1);
         syswrite STDOUT, 'ready'; syswrite $c, '{other}' while $c = $s->accept"
    );
    let agent = start(&mut lab.command("node1", &["perl", "-e", &mock]));
    wait_until("it listens", || agent.stdout() == "ready");
    assert_eq!(answers(lab.run("sng prun app")), "node1");
    lab.run("sng sds").exits(1).prints("is of another release; restart it");
    lab.write("node1", ".ssh/authorized_keys", "");
    lab.run("sng prun app").exits(4).says("is of another release; restart it");
    lab.write("node1", ".sng_key", key(&lab).to_string());
    let cid = "chmod 600 .sng_key; .cache/sng/*/sng cid";
    run(&mut lab.command("node1", &["sh", "-c", cid])).exits(1).says("is of another release");
}

#[test]
fn names_and_variables_arrive_exactly_through_an_agent() {
    let Some(lab) = through_agents(Lab::up(1, &[], Sandbox::new())) else { return };
    check_awkward_bytes(&lab, "");
}

#[test]
fn a_run_through_agents_ends_with_prun_an_agent_or_the_network() {
    let Some(lab) = through_agents(stubborn(&[])) else { return };
    let started = under_way(&lab, "sng prun app");
    lab.signal("console", "sng prun", "KILL");
    started.finish().exits(137);
    await_only_agents_left(&lab);

    let started = under_way(&lab, &format!("sng prun app {IMPATIENT}"));
    lab.drop_packets("node2", "");
    started.finish().exits(5).says("lost the host node2: no answer for 6 s");
    await_only_agents_left(&lab);
    lab.root("node2", "nft flush ruleset");

    let started = under_way(&lab, "sng prun app");
    lab.signal("node2", "sng cid", "KILL");
    started.finish().exits(5).says("lost the host node2: its standing agent hung up");
    await_only_agents_left(&lab);
}
