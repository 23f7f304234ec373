//! What a scheduler sends to the hosts, and in which orders the launcher may hear of it.

use nix::libc::{SIGINT, SIGTERM};
use sng_agent::limits::{ECHO_TIME, SPREAD_TIME};

use super::*;

const TERMINATE: &str = "0 Terminate; 1 Terminate; 2 Terminate";

fn scheduled(recovers: bool) -> Rig {
    let change = |job: &mut Job| {
        job.origin = Origin::Slurm;
        job.recovery = recovers.then(crate::Recovery::default);
    };
    Rig::with(FARM, change).started()
}

impl Rig {
    fn signal(&mut self, host: usize, name: &str) -> String {
        self.report(host, Report::Signalled(name.into()))
    }

    fn warnings_ordered(&mut self) -> usize {
        self.wait(SPREAD_TIME).matches("Warn").count() / 3
    }
}

#[test]
fn one_warning_is_one_order_however_many_tell_of_it() {
    let mut rig = scheduled(false);
    let said = [1, 1, 0].map(|host| rig.signal(host, "SIGUSR1")).concat();
    assert_eq!(said + &rig.event(Event::Warning(Signal::SIGUSR1)), "");
    assert_eq!(rig.warnings_ordered(), 1);
    rig.signal(2, "SIGUSR1");
    assert_eq!(rig.warnings_ordered(), 0, "a slow host tells of the same");
    rig.signal(2, "SIGUSR1");
    rig.signal(2, "SIGUSR2");
    assert_eq!(rig.warnings_ordered(), 2);
    rig.wait(ECHO_TIME);
    rig.signal(1, "SIGUSR1");
    assert_eq!(rig.warnings_ordered(), 1);
}

#[test]
fn a_cancelled_job_has_its_whole_grace_period_whoever_tells_first() {
    for (recovers, launchers_turn) in
        [false, true].into_iter().flat_map(|it| (0..5).map(move |turn| (it, turn)))
    {
        let (mut rig, mut said) = (scheduled(recovers), String::new());
        for turn in 0..4 {
            if turn == launchers_turn {
                said += &rig.event(Event::Interrupt(SIGTERM));
            }
            if turn < 3 {
                said += &rig.signal(2 - turn, "SIGTERM");
            }
        }
        assert_eq!(said + &rig.exit(2, 0, true), "stopping on SIGTERM");
        assert_eq!(rig.wait(SPREAD_TIME), TERMINATE);
        assert_eq!(rig.wait(GRACE_TIME / 2) + &rig.event(Event::Interrupt(SIGTERM)), "");
        assert_eq!(rig.event(Event::Interrupt(SIGINT)), "0 Kill; 1 Kill; 2 Kill");
    }
}

#[test]
fn a_stop_that_kills_one_module_first_leaves_the_others_their_grace_period() {
    for name in ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"] {
        let mut rig = scheduled(false);
        let death = Report::Ended { module: 2, ending: Ending::Killed(name.into()), asked: false };
        assert!(rig.report(2, death).contains(TERMINATE));
        assert_eq!(rig.signal(2, name) + &rig.signal(1, name), format!("stopping on {name}"));
        assert_eq!(rig.wait(GRACE_TIME), "0 Kill; 1 Kill; 2 Kill");
    }
}

#[test]
fn a_module_that_obeys_its_own_hosts_signal_has_not_done_its_work() {
    let mut rig = scheduled(false);
    assert_eq!(rig.exit(0, 0, false) + &rig.exit(1, 0, false), "");
    assert_eq!(rig.signal(2, "SIGTERM") + &rig.exit(2, 0, true), "");
    assert!(rig.wait(SPREAD_TIME).starts_with("lost the host c: it received SIGTERM; 0 Terminate"));
    assert_eq!(rig.close_all(), "end Broken");

    let mut rig = scheduled(true);
    assert_eq!(rig.signal(2, "SIGTERM") + &rig.exit(2, 0, true), "");
    let said = rig.wait(SPREAD_TIME);
    assert!(said.contains("HangUp(2)") && said.contains("Replace { module: 2"), "{said}");
}

#[test]
fn the_run_is_suspended_from_the_first_step_to_the_last() {
    let mut rig = scheduled(false);
    assert_eq!(rig.signal(1, "SIGCONT"), "");
    assert_eq!(rig.signal(1, "SIGTSTP"), "0 Suspend; 1 Suspend; 2 Suspend; Show(Suspended)");
    assert_eq!(
        rig.signal(2, "SIGTSTP") + &rig.wait(STALL_TIME * 100) + &rig.signal(1, "SIGCONT"),
        ""
    );
    assert_eq!(rig.signal(2, "SIGCONT"), format!("0 Resume; 1 Resume; 2 Resume; {SURVEY}"));
}

#[test]
fn a_freeze_is_not_taken_from_the_grace_period() {
    let mut rig = Rig::running(FARM);
    rig.event(Event::Interrupt(SIGINT));
    rig.now += GRACE_TIME * 9;
    assert_eq!(rig.event(Event::Thawed(GRACE_TIME * 9)), "");
    assert_eq!(rig.wait(GRACE_TIME), "0 Kill; 1 Kill; 2 Kill");
}
