//! The links between hosts: how many there are, and what follows when one fails while ssh works.

use super::lab::{IMPATIENT, Lab};
use crate::recovery::{CSL, recoveries, shapes};
use crate::running::fixture::{actors, await_lines};
use crate::support::{Started, wait_until};

const DATA_FROM_NODE2: &str = "ip saddr 10.77.0.2 tcp sport != 22";

fn holding(lab: &Lab, flags: &str) -> Started {
    let started =
        lab.start(&format!("SHAPE=counter COUNT=200 HOLD=1 sng prun app -n 4 {IMPATIENT} {flags}"));
    await_lines(&started, "holding", 4);
    started
}

#[test]
fn two_hosts_have_one_connection_whatever_they_share() {
    let Some(lab) = Lab::up(1, &[], actors("actor", "actor")) else { return };
    lab.csl(
        "m: actor (p1 = put p2 = ready p3 = compute-end) -> f: tasks (type = ts)
         -> m: worker = actor (p1 = put p2 = ready p3 = compute-end type = slave)
         -> f: theirs (type = ts exec_loc = node1::/) -> m: actor;
         m: worker -> f: data (type = seq exec_loc = console::/);",
    );
    let started = lab.start("sng prun app -n 3");
    await_lines(&started, "ready", 4);
    assert_eq!(lab.root("node1", "ss -Htn state established 'sport != 22'").lines().count(), 1);
    ["console", "node1"].into_iter().for_each(|host| lab.write(host, "end", ""));
    started.finish().succeeds();
}

#[test]
fn a_host_whose_link_goes_silent_or_breaks_is_lost() {
    let Some(lab) = Lab::up(2, &[], shapes()) else { return };
    lab.csl(CSL);
    let silence = || lab.drop_packets("console", DATA_FROM_NODE2);
    let reject =
        format!("type filter hook input priority 0; {DATA_FROM_NODE2} reject with tcp reset;");
    let reset = || {
        _ = lab.root(
            "console",
            &format!("echo 'table inet t {{ chain in {{ {reject} }}; }}' | nft -f -"),
        )
    };
    let cuts: [(&dyn Fn(), _); 2] =
        [(&silence, "no answer for 6 s on its link to console"), (&reset, "")];
    for (cut, cause) in cuts {
        let [plain, batched, tolerant] = ["", "--batch", "--ft"].map(|flags| holding(&lab, flags));
        let loss = format!("lost the host node2: {cause}");
        cut();
        [plain, batched].into_iter().for_each(|it| drop(it.finish().exits(5).says(&loss)));
        wait_until("its workers have moved", || {
            tolerant.stderr().matches("replacement on node1").count() == 2
        });
        lab.write("node1", "go", "");
        assert_eq!(recoveries(&tolerant.finish().succeeds().prints("correct").says(&loss)), 2);
        lab.root("console", "nft flush ruleset");
        lab.user("node1", "rm go");
        lab.await_nothing_left();
    }
}
