//! Lost data, and processes that had to be killed.

use sng_agent::protocol::Leftover;

use super::*;

fn lost(module: u32) -> control::Report {
    control::Report::Lost(module, "lost a tuple".into())
}

#[test]
fn a_loss_that_an_audit_finds_keeps_the_reader_from_starting() {
    let mut rig = Rig::running("m: writer -> f: data -> m: reader (type = slave);");
    rig.exit(0, 0, false);
    let said = rig.daemon(lost(0)) + &rig.daemon(control::Report::Audited(0));
    assert!(said.starts_with("writer on b lost a tuple; ") && !said.contains("start"), "{said}");
    assert_eq!(rig.close_all(), "end Broken");
}

#[test]
fn links_outlast_what_modules_have_sent_to_far_files_unless_their_daemon_is_stuck() {
    let drained = || {
        let mut rig = Rig::running("m: writer -> f: data; m: idler;");
        rig.exit(0, 0, false);
        rig.exit(1, 0, false);
        let said = rig.vacate_all();
        assert!(said.starts_with("0 Audit(0) to ") && !said.contains("Finish"), "{said}");
        (said.rsplit(' ').next().unwrap().parse().unwrap(), rig)
    };
    let (fah, mut rig) = drained();
    assert!(rig.hear(fah, control::Report::Audited(0)).ends_with("2 Finish"));
    assert!(drained().1.wait(DRAIN_TIME).ends_with("2 Finish"));
}

#[test]
fn a_module_that_has_failed_by_itself_keeps_its_status() {
    let mut rig = Rig::running(FARM);
    (0..3).for_each(|module| drop(rig.exit(module, 1, module > 0)));
    assert_eq!(rig.daemon(lost(0)), "master on a lost a tuple");
    assert_eq!(rig.close_all(), "end ModuleFailed");
}

#[test]
fn a_killed_process_with_work_in_hand_is_named_among_many_idle_ones() {
    let mut rig = Rig::running(FARM);
    (0..3).for_each(|module| drop(rig.exit(module, 0, false)));
    let unfinished = |at| (at == 19).then(|| "was writing".into());
    let killed =
        (0..20).map(|at| Leftover { command: format!("c{at}"), unfinished: unfinished(at) });
    let said = rig.report(1, Report::Vacated(killed.collect()));
    assert!(said.starts_with("killed \"c19\" on b") && said.contains("12 more on b"), "{said}");
    assert_eq!(rig.close_all(), "end Broken");
}

#[test]
fn a_host_that_is_lost_with_output_cannot_be_recovered_from() {
    for has_backlog in [false, true] {
        let recovery = crate::Recovery::default();
        let mut rig = Rig::with(FARM, |job| job.recovery = Some(recovery)).started();
        rig.report(1, Report::Backlog(has_backlog));
        let said = rig.event(Event::Closed(1, "cable".into()));
        assert_eq!(said.contains("it held output"), has_backlog, "{said}");
        assert_eq!(said.contains("Replace"), !has_backlog, "{said}");
    }
}
