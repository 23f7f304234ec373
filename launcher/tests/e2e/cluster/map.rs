//! `sng map` on hosts that share no disk.

use super::lab::Lab;
use super::slurm::without_ssh;
use crate::map::{numbers, with_job};
use crate::running::fixture::script;
use crate::support::{Sandbox, wait_until};

#[test]
fn a_local_script_reaches_the_hosts_and_the_items_of_a_lost_one_run_elsewhere() {
    let bench = with_job(". \"$(dirname \"$0\")/beside\"");
    bench.write(
        "beside",
        "[ $SNG_HOST = node1 ] || [ $1 -lt 9 ] || touch held; [ $1 -lt 9 ] || hold go; echo $1",
    );
    script(&bench, "mine", "hostname");
    let Some(lab) = Lab::up(2, &[], bench) else { return };
    let started = lab.start("seq 60 | sng map -k --joblog log ./job");
    wait_until("node2 has an item", || lab.home("node2").join("held").exists());
    lab.signal("node2", "sng agent", "KILL");
    lab.write("node1", "go", "");
    assert_eq!(started.finish().succeeds().says("lost the host node2").stdout, numbers(1..=60));
    assert_eq!(lab.user("console", "sort -n log | tail -52 | cut -f2 | uniq"), "node1\n");
    lab.await_nothing_left();

    // A command on PATH is each host's own.
    ["console", "node1"].into_iter().for_each(|host| lab.copy("mine", host, "../../bin"));
    lab.run("sng map mine").exits(4).says("cannot run mine on node2: it is not on PATH");
}

#[test]
fn a_slurm_job_runs_a_local_binary_on_each_of_its_slots() {
    let Some(lab) = without_ssh(Lab::up(2, &["--slurm"], Sandbox::new())) else { return };
    lab.user("console", "cp /bin/dash shell");
    let wait = "touch slot$0; until [ -e go ]; do sleep 0.02; done; echo $SNG_HOST";
    let map = format!("sng map ./shell -c '{wait}' {{%}}");
    let started = lab.start(&format!("seq 40 | salloc -Q -N2 -n4 --ntasks-per-node=2 {map}"));
    let busy = |node: String| lab.user(&node, "ls | grep -c slot || true") == "2\n";
    wait_until("each slot has an item", || lab.nodes().all(busy) || !started.is_running());
    lab.nodes().for_each(|node| lab.write(&node, "go", ""));
    let finished = started.finish().succeeds().prints("node1\n").prints("node2\n");
    assert_eq!(finished.stdout.lines().count(), 40);
    lab.await_nothing_left();
}
