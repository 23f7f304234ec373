//! Hosts that come and go by themselves, while the run goes on.

use super::*;

/// A run that the host `d`, number 3, has asked to join with one worker.
fn knocked() -> Rig {
    let joinable = |job: &mut Job| {
        job.recovery = Some(crate::Recovery { is_stateless: true, ..Default::default() });
        job.allow_joining().unwrap();
    };
    let mut rig = Rig::with(FARM, joinable).started();
    assert!(rig.event(knock(1)).starts_with("Answer(Ok((3,"));
    rig
}

fn knock(workers: usize) -> Event {
    Event::Knock(sng_join::Offer { host: "d".into(), workers, ..Default::default() })
}

/// The same, once it has process 3 and daemon 3.
fn joined() -> Rig {
    let mut rig = knocked();
    assert_eq!(
        rig.report(3, Report::Facts(Facts::default())),
        "0 Journal(Admit(4)) to 0; 3 prepare; 0 Expect(3) to 0"
    );
    assert_eq!(rig.report(3, Report::Prepared(Vec::new())) + &rig.hear(3, ready(None)), "");
    assert_eq!(rig.daemon(control::Report::Expecting(3)), "1 worker has joined from d; 3 start 3");
    rig
}

fn dismissed(rig: &mut Rig, was_told: bool) -> String {
    let dismissal = journal::Dismissal { was_told, complaint: None };
    rig.daemon(control::Report::Journal(journal::Report::Dismissed(3, dismissal)))
}

#[test]
fn a_guests_fault_ends_only_the_guest() {
    let mut rig = joined();
    assert_eq!(
        rig.hear(3, control::Report::Fault("no memory".into())),
        "warning: tsh on d: no memory; 3 TurnAway(\"tsh on d: no memory\"); HangUp(3); \
         0 Journal(Dismiss(3)) to 0; 0 Journal(Replace { module: 3, attempt: 1 }) to 0"
    );
    assert_eq!(rig.exit(3, 1, false), "", "it is heard no more");
    assert_eq!(dismissed(&mut rig, false), "0 ModuleEnded(3) to 0");
    assert_eq!(rig.wait(STATUS_TIME), SURVEY);
}

#[test]
fn a_guest_goes_with_its_last_worker_whichever_news_comes_first() {
    for is_home_first in [true, false] {
        let mut rig = joined();
        assert_eq!(
            rig.report(3, Report::Signalled("SIGTERM".into())),
            "0 Journal(Dismiss(3)) to 0"
        );
        let said = match is_home_first {
            true => dismissed(&mut rig, true) + &rig.exit(3, 0, false),
            false => rig.exit(3, 0, false) + &dismissed(&mut rig, true),
        };
        assert!(said.ends_with("0 ModuleEnded(3) to 0; 3 Vacate"), "{said}");
    }
}

#[test]
fn joiners_are_limited_and_none_is_taken_once_the_run_stops() {
    let mut rig = knocked();
    assert!(rig.event(knock(JOINERS_AT_ONCE)).contains("the limit is 4096 at a time"));
    assert!(rig.event(knock(JOINERS_AT_ONCE - 1)).starts_with("Answer(Ok((4,"));
    assert!(rig.event(Event::Interrupt(2)).contains("CloseDoor"));
    assert_eq!(rig.event(knock(1)), "Answer(Err(\"its run is ending\"))");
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
