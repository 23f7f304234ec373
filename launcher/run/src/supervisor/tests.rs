//! Runs on three made-up hosts, by a made-up clock.

mod deadlock;
mod hosts;
mod losses;
mod recovery;
mod signals;
mod watching;

use std::io;
use std::path::Path;
use std::time::Duration;

use sng_agent::limits::OUTPUT_WINDOW;
use sng_agent::protocol::{Ending, Order, Source, Stream, output_cost};
use sng_plan::{Application, Host, Options, Origin, Plan, Pool, Slots};
use sng_wire::control::{self, Io, ObjectStatus, Ready, Status, Wait, Waiting};
use sng_wire::handshake::Versions;

use super::*;
use crate::Job;
use crate::limits::*;

/// Each host has the process and the `tsh` of its own number. The space is on host 0.
const FARM: &str = "m: master -> f: tasks (type = ts) -> m: worker (type = slave);";

const SURVEY: &str = "0 Status to 0; 1 Status to 1; 2 Status to 2";

struct Rig {
    supervisor: Supervisor,
    now: Instant,
}

impl Rig {
    fn new(csl: &str) -> Self {
        Self::with(csl, |_| {})
    }

    fn with(csl: &str, change: impl FnOnce(&mut Job)) -> Self {
        let csl = format!("configuration: app; {csl}");
        let application = Application::parse("app.csl", csl.as_bytes()).unwrap();
        let hosts = ["a", "b", "c"].map(Host::named).to_vec();
        let lines = vec![(1, Slots::Count(1)), (2, Slots::Count(1))];
        let pool = Pool { origin: Origin::HostsFile, hosts, lines };
        let plan = Plan::new(&application, &pool, &Options::default()).unwrap();
        let mut job = Job::new(plan, Path::new("app.csl")).unwrap();
        change(&mut job);
        job.plan.home = job.recovery.as_ref().map(|_| 0);
        let layout = Layout::new(job, [0; 32].into());
        let now = Instant::now();
        let mut supervisor = Supervisor::new(layout, Console::default(), now);
        assert_eq!(describe(supervisor.take_actions()), "0 prepare; 1 prepare; 2 prepare");
        Self { supervisor, now }
    }

    fn running(csl: &str) -> Self {
        Self::new(csl).started()
    }

    fn started(mut self) -> Self {
        for host in 0..3 {
            self.report(host, Report::Prepared(Vec::new()));
        }
        for daemon in 0..self.supervisor.cx.layout.daemons.len() {
            self.hear(daemon, ready(None));
        }
        self
    }

    fn event(&mut self, event: Event) -> String {
        self.supervisor.handle(event, self.now);
        describe(self.supervisor.take_actions())
    }

    fn report(&mut self, host: usize, report: Report) -> String {
        self.event(Event::Report(host, report))
    }

    fn hear(&mut self, daemon: usize, report: control::Report) -> String {
        let host = self.supervisor.cx.layout.daemons[daemon].host;
        self.report(host, Report::Daemon(daemon.try_into().unwrap(), report))
    }

    /// A report of the first daemon, which holds the objects.
    fn daemon(&mut self, report: control::Report) -> String {
        self.hear(0, report)
    }

    /// Ends a survey in which only that daemon has anything to say.
    fn answer(&mut self, status: Status) -> String {
        [1, 2].map(|it| self.hear(it, control::Report::Status(Status::default()))).concat()
            + &self.daemon(control::Report::Status(status))
    }

    fn exit(&mut self, module: u32, status: i32, asked: bool) -> String {
        let host = self.supervisor.cx.layout.job.plan.processes[module as usize].host;
        self.report(host, Report::Ended { module, ending: Ending::Exited(status), asked })
    }

    fn wait(&mut self, time: Duration) -> String {
        self.now += time;
        self.event(Event::Timer)
    }

    /// What follows once no host has anything but daemons left.
    fn vacate_all(&mut self) -> String {
        (0..3).map(|host| self.report(host, Report::Vacated(Vec::new()))).collect()
    }

    /// What the last agent's departure causes.
    fn close_all(&mut self) -> String {
        self.vacate_all();
        let close = |host| {
            self.report(host, Report::Done);
            self.event(Event::Closed(host, String::new()))
        };
        (0..3).map(close).collect()
    }

    /// The warnings of a minute in which these modules are blocked.
    fn warnings(&mut self, blocked: &[u32], joined: &[u32], puts_per_second: u64) -> Vec<String> {
        let mut said = Vec::new();
        for second in 0..60 {
            assert_eq!(self.wait(STATUS_TIME), SURVEY);
            let call = |&module| Waiting { module, wait: Wait::Get("t*".into()) };
            let (waiting, puts) = (blocked.iter().map(call).collect(), second * puts_per_second);
            let objects = vec![ObjectStatus { waiting, puts, ..ObjectStatus::default() }];
            let status = Status { objects, joined: joined.to_vec(), ..Status::default() };
            said.extend(self.answer(status).rsplit_once("; ").map(|parts| parts.0.to_owned()));
        }
        said.retain(|line| !line.contains("Inspect"));
        said
    }
}

fn ready(fallback: Option<&str>) -> control::Report {
    let fallback = fallback.map(Into::into);
    control::Report::Ready(Ready { tcp: None, io: Io::Epoll, fallback })
}

fn describe(actions: Vec<Action>) -> String {
    let words = |action| match action {
        Action::Send(host, Order::Prepare(_)) => format!("{host} prepare"),
        Action::Send(host, Order::Start(launch)) => format!("{host} start {}", launch.module),
        Action::Send(host, Order::Daemon(daemon, order)) => format!("{host} {order:?} to {daemon}"),
        Action::Send(host, order) => format!("{host} {order:?}"),
        Action::Show(Show::Notice(text)) => text,
        Action::Show(Show::End(outcome)) => format!("end {:?}", outcome.verdict),
        Action::Show(Show::Progress(it)) => format!("{} of {} busy", it.busy, it.workers),
        Action::Return(outcome) => format!("return {}", outcome.verdict.status()),
        other => format!("{other:?}"),
    };
    actions.into_iter().map(words).collect::<Vec<_>>().join("; ")
}

#[test]
fn modules_start_when_all_is_ready_and_the_run_ends_when_all_is_shown() {
    let mut rig = Rig::new(FARM);
    assert_eq!(rig.report(0, Report::Prepared(Vec::new())), "");
    assert_eq!(rig.daemon(ready(Some("no"))), "");
    assert_eq!([1, 2].map(|it| rig.hear(it, ready(None))), [""; 2]);
    assert_eq!(rig.report(2, Report::Prepared(Vec::new())), "");
    assert_eq!(
        rig.report(1, Report::Prepared(Vec::new())),
        "using epoll on a, where io_uring is refused: no; 0 start 0; 1 start 1; 2 start 2"
    );
    assert_eq!(rig.exit(0, 179, false) + &rig.exit(2, 0, false), "");
    assert_eq!(rig.exit(1, 0, false), "0 Vacate; 1 Vacate; 2 Vacate");
    assert_eq!(rig.report(1, Report::Vacated(Vec::new())), "");
    assert_eq!(rig.vacate_all(), "0 Finish; 1 Finish; 2 Finish");
    assert_eq!(rig.close_all(), "end Completed");
    assert_eq!(rig.event(Event::AllShown), "return 0");
}

#[test]
fn one_refusal_keeps_every_host_from_starting() {
    let mut rig = Rig::new(FARM);
    let said = rig.report(1, Report::Refused(vec!["no room".into()]));
    assert!(said.starts_with("on b, no room; ") && said.ends_with("2 Vacate"), "{said}");
    assert_eq!(rig.daemon(ready(None)) + &rig.report(2, Report::Prepared(Vec::new())), "");
    assert_eq!(rig.close_all(), "end NotStarted");
}

#[test]
fn a_failure_stops_the_rest_and_only_it_is_blamed() {
    let mut rig = Rig::running(FARM);
    assert_eq!(
        rig.exit(2, 1, false),
        "worker1 (program worker) on c exited with status 1; 0 Terminate; 1 Terminate; 2 Terminate"
    );
    assert_eq!(rig.exit(0, 9, true), "");
    assert_eq!(rig.wait(GRACE_TIME), "0 Kill; 1 Kill; 2 Kill");
    assert_eq!(rig.exit(1, 9, true), "0 Vacate; 1 Vacate; 2 Vacate");
    assert_eq!(rig.wait(KILL_TIME), "", "a slow reader still gets all the output");
    assert_eq!(rig.supervisor.deadline(), None);
    assert_eq!(rig.close_all(), "end ModuleFailed");
}

#[test]
fn a_dead_daemon_outranks_the_failures_that_it_caused() {
    let mut rig = Rig::running(FARM);
    rig.exit(1, 1, false);
    let death = Report::DaemonDied(0, Ending::Killed("SIGBUS".into()));
    assert_eq!(rig.report(0, death), "the daemon tsh on a was killed by SIGBUS");
    rig.exit(0, 1, false);
    rig.exit(2, 1, false);
    assert_eq!(rig.close_all(), "end Broken");
}

#[test]
fn data_lost_at_the_very_end_fails_the_run() {
    let mut rig = Rig::running(FARM);
    for module in 0..3 {
        rig.exit(module, 0, false);
    }
    assert!(rig.daemon(control::Report::Fault("disk full".into())).starts_with("tsh on a: disk"));
    assert_eq!(rig.close_all(), "end Broken");
}

#[test]
fn the_outcome_waits_until_the_last_output_is_written() {
    let mut rig = Rig::running(FARM);
    let (source, stream) = (Source::Module(0), Stream::Out);
    rig.report(0, Report::Output { source, stream, bytes: vec![1] });
    for module in 0..3 {
        rig.exit(module, 0, false);
    }
    assert_eq!(rig.close_all(), "");
    let said = rig.event(Event::Shown(Some((0, 1)), Err(io::Error::other("full"))));
    assert_eq!(said, "cannot write the output: full; end Broken");
}

#[test]
fn an_incompatible_library_is_named_with_both_versions() {
    let mut rig = Rig::running(FARM);
    let versions = Versions { oldest: 7, newest: 9 };
    let said = rig.daemon(control::Report::Incompatible { module: 1, versions });
    assert!(said.contains("worker on b speaks protocol versions 7 to 9, and tsh on a version 1"));
    assert!(said.ends_with("2 Terminate"));
}

#[test]
fn a_lost_host_is_not_waited_for() {
    let mut rig = Rig::running(FARM);
    let said = rig.event(Event::Closed(1, "cable".into()));
    assert_eq!(said, "lost the host b: cable; 0 Terminate; 2 Terminate");
    rig.exit(0, 1, true);
    assert_eq!(rig.exit(2, 1, true), "0 Vacate; 2 Vacate");
    assert_eq!(rig.close_all(), "end Broken");
}

#[test]
fn whichever_end_reports_a_lost_link_its_client_is_the_host_that_is_lost() {
    for (daemon, other) in [(0, 1), (1, 0)] {
        let said =
            Rig::running(FARM).hear(daemon, control::Report::Unlinked(other, "silence".into()));
        assert!(said.starts_with("lost the host b: silence on its link to a; "), "{said}");
    }
}

#[test]
fn an_interrupted_run_returns_even_if_no_agent_answers() {
    let mut rig = Rig::running(FARM);
    assert!(rig.event(Event::Interrupt(2)).ends_with("2 Terminate"));
    assert_eq!(rig.event(Event::Interrupt(2)), "0 Kill; 1 Kill; 2 Kill");
    assert_eq!(rig.event(Event::Interrupt(2)), "");
    assert_eq!(rig.wait(INTERRUPTED_TIME), "HangUp(0); HangUp(1); HangUp(2)");
    assert_eq!(rig.wait(HANG_UP_TIME), "return 130");
}

#[test]
fn a_files_reader_waits_for_every_copy_of_its_writer() {
    let csl = "m: writer (type = slave) -> f: data -> m: reader (exec_loc = b::/);";
    let mut rig = Rig::running(csl);
    assert_eq!([0, 1].map(|it| rig.exit(it, 0, false)), ["0 Audit(0) to 0", "0 Audit(1) to 0"]);
    assert_eq!(rig.daemon(control::Report::Audited(0)), "0 ModuleEnded(0) to 0");
    assert_eq!(rig.daemon(control::Report::Audited(1)), "0 ModuleEnded(1) to 0; 1 start 2");

    let mut rig = Rig::running(csl);
    rig.exit(0, 0, false);
    let said = rig.exit(1, 1, false);
    assert!(!said.contains("start") && !said.contains("ModuleEnded"), "{said}");
}

#[test]
fn shown_output_is_credited_to_its_own_host_before_the_window_runs_out() {
    let mut rig = Rig::running(FARM);
    let frames = OUTPUT_WINDOW / output_cost(1000);
    let said: String =
        (0..frames).map(|_| rig.event(Event::Shown(Some((2, 1000)), Ok(())))).collect();
    assert_eq!(said.matches("2 Credit(").count(), 3, "{said}");
}

#[test]
fn a_stall_is_reported_once_and_a_slow_run_never() {
    let all = [0, 1, 2];
    assert_eq!(
        Rig::running(FARM).warnings(&all, &all, 0),
        ["warning: every module has been waiting for 5 s:\n  \
          master, worker, worker1: to get \"t*\" from tasks, which is empty"]
    );
    assert_eq!(Rig::running(FARM).warnings(&all, &all, 1), [""; 0]);
    assert_eq!(Rig::running(FARM).warnings(&[0, 1], &all, 0), [""; 0]);
}

#[test]
fn a_module_that_never_joins_is_named_only_when_nothing_else_can_move() {
    let said = Rig::running(FARM).warnings(&[0, 1], &[0, 1], 0);
    assert!(matches!(&said[..], [one] if one.contains("worker1 has not joined")), "{said:?}");
    assert_eq!(Rig::running(FARM).warnings(&[0], &[0, 1], 0), [""; 0]);
}

#[test]
fn a_suspended_run_and_a_silent_daemon_are_not_surveyed() {
    let mut rig = Rig::running(FARM);
    assert_eq!(rig.event(Event::Suspend), "0 Suspend; 1 Suspend; 2 Suspend; Show(Suspended)");
    assert_eq!(rig.wait(JOIN_TIME), "");
    assert!(rig.event(Event::Resume).ends_with(&format!("2 Resume; {SURVEY}")));
    assert_eq!(rig.wait(JOIN_TIME), "");
}

#[test]
fn numbers_that_name_nothing_are_ignored() {
    let mut rig = Rig::running(FARM);
    let (ending, stream) = (Ending::Exited(1), Stream::Out);
    for report in [
        Report::Ended { module: 99, ending: ending.clone(), asked: false },
        Report::DaemonDied(99, ending),
        Report::Daemon(99, ready(None)),
        Report::Output { source: Source::Module(99), stream, bytes: vec![1] },
        Report::Output { source: Source::Daemon(99), stream, bytes: vec![1] },
    ] {
        assert_eq!(rig.report(0, report), "");
    }
}
