//! `--batch`, with takers on several hosts.

use super::lab::Lab;
use crate::library::app::csl;
use crate::support::Sandbox;

fn lab() -> Option<Lab> {
    let bench = Sandbox::new();
    bench.compile("cluster/batched");
    Lab::up(2, &[], bench)
}

#[test]
fn chains_and_phases_come_out_as_they_do_without_it() {
    let Some(lab) = lab() else { return };
    lab.write("console", "everywhere", "localhost:2\nnode1:2\nnode2:2\n");
    for (master, worker) in [
        ("put_a_chain", "follow_the_chain"),
        ("phases_in_decimal", "keep_to_phases"),
        ("phases_in_hexadecimal", "keep_to_phases"),
        ("phases_of_two_kinds", "keep_to_phases"),
    ] {
        lab.write("console", "app.csl", csl("batched", master, worker));
        for flags in ["-n 4", "-n 6 --hosts everywhere", "-n 4 --local --transport tcp"] {
            let finished = lab.run(&format!("sng prun app --batch {flags}")).succeeds();
            assert!(!finished.prints(&format!("{master} passed")).stderr.contains("deals few"));
        }
    }
}

#[test]
fn a_threads_calls_take_effect_in_order_at_two_homes() {
    let Some(lab) = lab() else { return };
    lab.csl(
        "m: a = batched (p1 = put_and_claim exec_loc = node1::/)
         -> f: tasks (type = ts exec_loc = console::/), results (type = ts exec_loc = node2::/)
         -> m: b = batched (p1 = see_them_in_order exec_loc = node2::/);",
    );
    lab.run("sng prun app --batch").succeeds().prints("see_them_in_order passed");
}

#[test]
fn names_that_keep_tasks_from_being_dealt_draw_a_warning() {
    let Some(lab) = lab() else { return };
    lab.write("console", "app.csl", csl("batched", "put_unlike_names", "take_all"));
    lab.run("sng prun app --batch -n 2").succeeds().says("deals few of the tuples in \"tasks\"");
}
