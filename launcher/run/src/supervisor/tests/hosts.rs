//! Hosts that go by themselves, while the run goes on.

use super::*;

fn with_guest() -> Rig {
    let mut rig = Rig::with(FARM, |job| job.recovery = Some(crate::Recovery::default())).started();
    rig.supervisor.cx.hosts[2].is_guest = true;
    rig
}

#[test]
fn a_guests_fault_ends_only_the_guest() {
    let mut rig = with_guest();
    let said = rig.hear(2, control::Report::Fault("no memory".into()));
    assert_eq!(said, "warning: tsh on c: no memory; HangUp(2)");
    assert_eq!(rig.exit(2, 1, false), "", "it is heard no more");
    assert!(rig.event(Event::Closed(2, "closed".into())).contains("Replace { module: 2"));
    assert_eq!(rig.wait(STATUS_TIME), "0 Status to 0; 1 Status to 1");
}

#[test]
fn one_host_is_vacated_and_finished_alone() {
    let mut rig = Rig::running(FARM);
    rig.exit(2, 0, false);
    assert_eq!(rig.wait(STATUS_TIME), SURVEY);
    rig.supervisor.cx.vacate(2);
    assert_eq!(rig.report(2, Report::Vacated(Vec::new())), "2 Vacate; 2 Finish");
    assert_eq!(rig.daemon(control::Report::Unlinked(2, "an end".into())), "");
    assert_eq!(rig.report(2, Report::Done) + &rig.event(Event::Closed(2, String::new())), "");
    assert_eq!(
        [0, 1].map(|daemon| rig.hear(daemon, control::Report::Status(Status::default()))),
        ["", "1 of 2 busy"]
    );
    assert_eq!(rig.wait(STATUS_TIME), "0 Status to 0; 1 Status to 1");
    assert_eq!(rig.exit(0, 0, false) + &rig.exit(1, 0, false), "0 Vacate; 1 Vacate");
    assert_eq!(rig.close_all(), "end Completed");
}
