//! Deadlocks that span hosts, and messages that are only held up between them.

use super::lab::{IMPATIENT, Lab};
use crate::library::app::csl;
use crate::library::deadlock::{DEADLOCK, await_warning};
use crate::support::{Sandbox, wait_until};

#[test]
fn a_deadlock_is_found_across_hosts_but_not_while_a_message_is_on_its_way() {
    let bench = Sandbox::new();
    bench.compile("library/waiting");
    bench.write("stuck.csl", csl("waiting", "misspell_tasks", "await_task"));
    let writers = ["write_and_await", "write_twice"];
    for writer in writers {
        let csl = format!(
            "configuration: t; m: reader = waiting (p1 = read_and_answer exec_loc = console::/)
             -> f: tasks (type = ts) -> m: writer = waiting (p1 = {writer} exec_loc = node1::/)
             -> f: out (type = pipe) -> m: reader;"
        );
        bench.write(&format!("{writer}.csl"), csl);
    }
    let Some(lab) = Lab::up(2, &[], bench) else { return };
    lab.drop_packets("console", "tcp sport 20000-20009 meta length > 1000");
    let held_up = writers
        .map(|it| lab.start(&format!("sng prun {it} --ports 20000..20009 --host-timeout 600")));
    for started in ["", "--batch"].map(|flags| lab.start(&format!("sng prun stuck {flags}"))) {
        started.finish().exits(6).says(DEADLOCK).says("worker, worker1: to get \"task*\"");
    }
    held_up.iter().for_each(await_warning);
    lab.root("console", "nft flush ruleset");
    for started in held_up {
        started.finish().succeeds().prints("read_and_answer passed");
    }
    lab.await_nothing_left();
}

#[test]
fn bytes_for_a_lost_host_hide_no_deadlock() {
    let bench = Sandbox::new();
    bench.compile("library/waiting");
    bench.write("app.csl", csl("waiting", "await_after_gate", "await_task"));
    let Some(lab) = Lab::up(2, &[], bench) else { return };
    lab.user("console", "mkfifo gate");
    let started = lab.start(&format!("sng prun app --ft --batch {IMPATIENT}"));
    wait_until("both wait", || lab.run("sng pcheck app").stdout.contains("worker, worker1"));
    lab.drop_packets("node2", "");
    wait_until("its worker has moved", || started.stderr().contains("replacement on"));
    lab.user("console", ": >gate");
    started.finish().exits(6).says(DEADLOCK);
}
