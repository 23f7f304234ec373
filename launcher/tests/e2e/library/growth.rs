//! Time grows with the work, memory stays near its limit, and a full space holds up only puts.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::app::{App, SPACES};
use crate::routes::Route;
use crate::running::fixture::{Process, processes};
use crate::support::{start, wait_until};

/// Its private pages, and those of the store if it is the daemon that has made one.
fn memory(process: &Process) -> u64 {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", process.pid)).into_iter().flatten();
    let stores = descriptors.flatten().map(|it| it.path()).filter(|path| {
        fs::read_link(path).is_ok_and(|target| target.to_string_lossy().contains("sng-store"))
    });
    let shared = stores.flat_map(fs::metadata).map(|it| it.blocks() * 512).max();
    process.status("RssAnon").parse().unwrap_or(0) * 1024
        + shared.filter(|_| process.command.ends_with("tsh --managed")).unwrap_or(0)
}

fn stays_near_the_limit(case: &str, route: Route, mebibytes: u64) {
    let csl = format!("configuration: t; m: growth (p1 = {case}) -> {SPACES};");
    let App(sandbox) = App::new("growth", &csl);
    let started = start(route.prun(&sandbox).args(["--memory", &format!("{mebibytes}M")]));
    let mut peak = 0;
    wait_until("the program is done", || {
        let (is_done, all) = (started.stdout().contains("done"), processes(&sandbox));
        peak = all.iter().map(memory).sum::<u64>().max(peak);
        is_done || all.is_empty()
    });
    sandbox.write("enough", "");
    started.finish().succeeds().prints(&format!("{case} passed"));
    let share = peak as f64 / (mebibytes << 20) as f64;
    println!("{case}, {route:?}: {share:.2} of the limit");
    assert!((0.5..=1.25).contains(&share));
}

#[test]
fn a_pattern_for_each_result_does_not_make_a_job_quadratic() {
    App::new("growth", "").alone("growth", "collect_by_patterns", Route::Shared, &[]).succeeds();
}

#[test]
fn a_few_old_tuples_do_not_pin_the_memory_of_many() {
    stays_near_the_limit("fill_in_phases", Route::Shared, 128);
}

#[test]
fn a_tuple_that_is_taken_in_part_leaves_memory_whole() {
    for route in [Route::Shared, Route::Tcp] {
        stays_near_the_limit("take_only_the_start", route, 64);
    }
}

#[test]
fn a_put_that_waits_for_room_holds_up_no_timeout() {
    let (app, flags) = (App::new("growth", ""), ["--memory", "4M"]);
    for route in Route::ALL {
        app.alone("growth", "time_out_beside_a_waiting_put", route, &flags).succeeds();
    }
}
