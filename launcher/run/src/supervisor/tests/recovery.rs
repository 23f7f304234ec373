//! Replacing modules, and keeping a journal.

use sng_wire::journal::{self, Past, Resumption, Standing};

use super::*;
use crate::Recovery;
use crate::journal::News;

fn recovering() -> Rig {
    Rig::with(FARM, |job| job.recovery = Some(Recovery::default())).started()
}

fn journaled(csl: &str) -> Rig {
    let journal = Some("/j".into());
    Rig::with(csl, |job| job.recovery = Some(Recovery { journal, ..Recovery::default() })).started()
}

impl Rig {
    fn home(&mut self, report: journal::Report) -> String {
        let home = self.supervisor.cx.layout.home.unwrap();
        self.hear(home, control::Report::Journal(report))
    }

    fn kill(&mut self, module: u32) -> String {
        let host = self.supervisor.cx.layout.job.plan.processes[module as usize].host;
        let ending = Ending::Killed("SIGKILL".into());
        self.report(host, Report::Ended { module, ending, asked: false })
    }

    fn stand(&mut self, module: u32) -> String {
        self.home(journal::Report::Standing(module, Standing::default()))
    }

    fn news(&mut self, news: News) -> String {
        self.event(Event::Journal(news))
    }
}

#[test]
fn a_master_is_replaced_after_a_signal_and_not_after_its_own_exit() {
    let mut rig = recovering();
    assert_eq!(rig.kill(0), "0 Journal(Replace { module: 0, attempt: 1 }) to 0");
    let past = Past { replay_seconds: 60, ..Past::default() };
    assert_eq!(
        rig.home(journal::Report::Standing(0, Standing { past, ..Standing::default() })),
        "RewindInput; master on a was killed by SIGKILL; recovered by a replacement; \
         master first repeats about 60 s of work; sng_commit shortens that; 0 start 0"
    );
    assert!(rig.exit(0, 1, false).starts_with("master on a exited with status 1; 0 Terminate"));
}

#[test]
fn restarts_without_progress_back_off_and_move() {
    let mut rig = recovering();
    let mut die = || rig.kill(1) + &rig.stand(1);
    assert!(die().ends_with("1 start 1"));
    assert!(!die().contains("start"));
    assert!(rig.wait(BACKOFF_TIME).ends_with("1 start 1"));
    assert!(!(rig.kill(1) + &rig.stand(1) + &rig.wait(BACKOFF_TIME)).contains("start"));
    assert!(rig.wait(BACKOFF_TIME).ends_with("a replacement on c; 2 start 1"));
}

#[test]
fn a_module_that_cannot_be_fenced_fails_the_run() {
    let mut rig = recovering();
    rig.kill(1);
    assert!(rig.wait(GRACE_TIME).contains("still uses the spaces after 10 s"));
    assert!(!rig.stand(1).contains("start"));
}

#[test]
fn a_dead_relay_loses_its_host_and_a_dead_home_the_run() {
    let mut rig = recovering();
    let mut die = |it: u32| rig.report(it as usize, Report::DaemonDied(it, Ending::Exited(1)));
    assert!(die(1).starts_with("lost the host b: its daemon tsh exited with status 1; HangUp(1)"));
    assert!(die(0).starts_with("the daemon tsh on a exited"));
}

#[test]
fn a_checkpoint_is_sealed_after_all_its_output_and_never_in_a_failing_run() {
    let mut rig = journaled(FARM);
    assert!(rig.home(journal::Report::Opened(None)).starts_with("Journal(Begin("));
    assert!(rig.news(News::Begun).ends_with("sng_commit; 0 start 0; 1 start 1; 2 start 2"));
    for fails in [false, true] {
        assert_eq!(rig.home(journal::Report::Cut), "0 Flush; 1 Flush; 2 Flush");
        let flushed = [0, 1, 2].map(|host| rig.report(host, Report::Flushed));
        assert_eq!(flushed, ["", "", "Journal(Sync)"]);
        if fails {
            rig.exit(0, 1, false);
        }
        assert_eq!(rig.news(News::Synced("note".into())).contains("Seal(\"note\")"), !fails);
    }
}

#[test]
fn a_resumed_run_cuts_its_files_back_and_leaves_out_what_has_ended() {
    let mut rig = journaled("m: writer (exec_loc = a::/) -> f: data -> m: reader (type = slave);");
    let modules = [true, true, false].map(|has_ended| Past { has_ended, ..Past::default() }).into();
    rig.home(journal::Report::Opened(Some(Resumption {
        modules,
        files: vec![(0, 7)],
        note: String::new(),
    })));
    assert_eq!(rig.news(News::Begun), "resuming from the journal /j; 0 RollBack([(0, 7)]) to 0");
    assert_eq!(rig.daemon(control::Report::RolledBack), "Journal(Reprint)");
    assert_eq!(
        rig.news(News::Reprint(Vec::new())),
        "0 ModuleEnded(0) to 0; 0 ModuleEnded(1) to 0; 2 start 2"
    );
}
