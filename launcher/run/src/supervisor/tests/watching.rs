//! What a snapshot shows.

use sng_watch::{Measure, ProcessState};
use sng_wire::control::{Sample, Times};

use super::*;

fn sampled(object: usize, tasks: &[Sample], waits: &[Sample]) -> Status {
    let times = vec![Times { object, tasks: tasks.into(), waits: waits.into() }];
    Status { objects: vec![ObjectStatus::default()], times, ..Status::default() }
}

#[test]
fn the_samples_of_a_modules_copies_are_pooled_by_their_weights() {
    let mut rig = Rig::running(FARM);
    rig.daemon(control::Report::Status(sampled(0, &[(1, 100, 60), (2, 150, 35)], &[(0, 0, 1)])));
    rig.daemon(control::Report::Finished(sampled(0, &[(2, 200, 995), (1, 250, 1)], &[])));
    let latencies = rig.supervisor.snapshot().latencies;
    let [wait, task] = &latencies[..] else { panic!("{latencies:?}") };
    assert_eq!((&*wait.module, wait.of, wait.max_us), ("master", Measure::Wait, 0.0));
    assert_eq!((&*task.module, task.of, task.count), ("worker", Measure::Task, 4));
    assert_eq!(task.object, "tasks");
    assert_eq!([task.p50_us, task.p99_us, task.max_us], [0.2, 0.2, 0.25]);
}

#[test]
fn samples_that_name_nothing_are_ignored_and_the_largest_do_no_harm() {
    let mut rig = Rig::running(FARM);
    rig.daemon(control::Report::Status(sampled(1, &[(1, 1, 1)], &[])));
    rig.daemon(control::Report::Status(sampled(0, &[(3, 1, 1)], &[])));
    assert_eq!(rig.supervisor.snapshot().latencies, []);
    let huge = [(1, 1, u64::MAX), (1, u64::MAX, u64::MAX)];
    rig.daemon(control::Report::Status(sampled(0, &huge, &[])));
    assert_eq!(rig.supervisor.snapshot().latencies[0].count, 2);
}

#[test]
fn a_process_on_a_lost_host_has_failed() {
    let mut rig = Rig::running(FARM);
    rig.report(1, Report::Started { module: 1, pid: 9 });
    rig.event(Event::Closed(1, "cable".into()));
    let worker = rig.supervisor.snapshot().processes.remove(1);
    assert_eq!(worker.state, ProcessState::Failed);
    assert_eq!(worker.ending.as_deref(), Some("was cut off with its host"));
}
