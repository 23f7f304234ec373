//! When a run whose modules all wait is failed, and when it must go on.

use sng_agent::Stillness;

use super::*;

/// What the daemon and the three hosts answer in one second.
struct Second {
    status: ObjectStatus,
    is_sending: bool,
    hosts: Vec<Option<Stillness>>,
}

fn stuck() -> Second {
    let waiting = (0..3).map(|module| Waiting { module, wait: Wait::Get("t*".into()) }).collect();
    let host = |module| Some(Stillness { fingerprint: 0, threads: Some(vec![(module, 1)]) });
    let status = ObjectStatus { waiting, items: 3, names: vec!["T1".into()], ..Default::default() };
    Second { status, is_sending: false, hosts: (0..3).map(host).collect() }
}

/// The first second in which the supervisor does more than ask or warn, and what it does.
fn first_act(mut change: impl FnMut(u64, &mut Second, &mut Rig)) -> Option<(u64, String)> {
    let mut rig = Rig::running(FARM);
    (1..60).find_map(|count| {
        let mut second = stuck();
        change(count, &mut second, &mut rig);
        rig.wait(STATUS_TIME);
        let (objects, is_sending) = (vec![second.status], second.is_sending);
        let said =
            rig.answer(Status { objects, joined: vec![0, 1, 2], is_sending, ..Status::default() });
        for (host, answer) in second.hosts.into_iter().enumerate() {
            rig.report(host, Report::Inspected(answer));
        }
        (said.contains("Terminate") || said.contains("GiveUp")).then_some((count, said))
    })
}

fn host(second: &mut Second) -> &mut Stillness {
    second.hosts[2].as_mut().unwrap()
}

#[test]
fn two_matching_rounds_of_every_host_fail_the_run() {
    let expected = "deadlock: every module is waiting, and none can ever proceed:\n  \
        master, worker, worker1: to get \"t*\" from tasks, which holds \"T1\" and 2 more; \
        0 Terminate; 1 Terminate; 2 Terminate";
    assert_eq!(first_act(|_, _, _| {}), Some((4, expected.into())));
}

#[test]
fn any_doubt_lets_the_run_go_on() {
    let doubts: [fn(u64, &mut Second, &mut Rig); 11] = [
        |count, second, _| second.is_sending = count % 2 == 0,
        |count, second, _| second.status.puts = count / 3,
        |_, second, _| drop(second.status.waiting.pop()),
        |_, second, _| drop(second.hosts.pop()),
        |count, second, _| drop(second.hosts[2].take_if(|_| count % 2 == 0)),
        |count, second, _| host(second).fingerprint = count,
        |_, second, _| host(second).threads = None,
        |_, second, _| host(second).threads = Some(vec![(2, 2)]),
        |_, second, _| host(second).threads = Some(Vec::new()),
        |_, _, rig| drop(rig.event(Event::Suspend)),
        |_, _, rig| drop([Event::Suspend, Event::Resume].map(|event| rig.event(event))),
    ];
    for (number, doubt) in doubts.into_iter().enumerate() {
        assert_eq!(first_act(doubt), None, "doubt {number}");
    }
}

#[test]
fn puts_fail_for_want_of_memory_only_once_all_hosts_are_still() {
    let said = first_act(|count, second, _| {
        second.status.waiting[0].wait = Wait::Memory;
        host(second).threads = None;
        second.hosts[1].take_if(|_| count < 30);
    });
    assert_eq!(said, Some((32, "0 GiveUp to 0; 1 GiveUp to 1; 2 GiveUp to 2".into())));
}

#[test]
fn a_debug_run_is_exempt() {
    let mut rig = Rig::with(FARM, |job| job.debug = true).started();
    for _ in 0..10 {
        assert_eq!(rig.wait(STATUS_TIME), SURVEY);
        let status =
            Status { objects: vec![stuck().status], joined: vec![0, 1, 2], ..Status::default() };
        assert_eq!(rig.answer(status), "0 of 2 busy");
    }
}
