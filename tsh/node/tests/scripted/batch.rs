//! A branch and its home, where the order of events matters.

use std::time::Duration;

use sng_store::{Ahead, Ask, Error, Locked, Patience, Room, Taping, Value};
use sng_wire::control::Report;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal;
use tsh_node::connection::Peer;

use crate::journals::enlistment;
use crate::pair::{self, Pair, REPORT_TIME};
use crate::support::{AMPLE_MEMORY, frame};
use crate::world::{Member, OTHER_SPACE, SPACE, get, put};

/// A home with the tasks `t0` to `t99`, and a worker on the host that has taken the first few.
struct Farm {
    pair: Pair,
    master: Peer,
    door: Peer,
    worker: Member,
    /// The number of its next task, which is dealt.
    next: usize,
}

fn branch(member: &mut Member, space: u32) -> Ahead<'_> {
    let (.., branch) = pair::links().branches(3).find(|it| it.1 == space).unwrap();
    Ahead { port: &mut member.port, space, branch }
}

impl Farm {
    fn new() -> Self {
        let mut pair = Pair::new();
        let (master, door, worker) = (pair.home.join(0), pair.join(1), pair.host.member(1));
        Self::start(pair, [master, door], worker)
    }

    /// The same in a run that recovers.
    fn taped() -> Self {
        let mut pair = Pair::with([AMPLE_MEMORY; 2], |links| links.are_taped = true);
        let (master, door, mut worker) = (pair.home.enlist(0), pair.join(1), pair.host.member(1));
        pair.call(door, &enlistment());
        let relay = pair.host.join(1);
        pair.host.lend_tape(relay, &mut worker, Taping::Shipment);
        Self::start(pair, [master, door], worker)
    }

    fn start(mut pair: Pair, [master, door]: [Peer; 2], mut worker: Member) -> Self {
        let tasks = Vec::from_iter((0..100).flat_map(|it| put(&format!("t{it}"), b"old")));
        pair.home.call(master, &tasks);
        branch(&mut worker, SPACE).asks_home(b"t*").unwrap();
        let mut farm = Self { pair, master, door, worker, next: 0 };
        farm.ask_until_dealt();
        farm
    }

    /// Gets tasks from the home, until that says that the branch has the next.
    fn ask_until_dealt(&mut self) {
        let request = frame(Op::Get, flag::DEAL, SPACE, b"t*", b"");
        let is_dealt = |_| self.pair.call(self.door, &request)[0].outcome == Outcome::Dealt;
        self.next += (0..20).position(is_dealt).unwrap();
    }

    /// A get on the home has all that is dealt recalled, and takes the oldest.
    fn lose_task_to_rival(&mut self) {
        assert_eq!(self.pair.home.outcomes(self.master, &get("t*")), []);
        self.pair.pass(Duration::from_millis(1));
        let task = self.pair.home.call(self.master, b"").remove(0).name;
        assert_eq!(task, format!("t{}", self.next).as_bytes());
        self.next += 1;
    }

    fn takes_one(&mut self) -> bool {
        branch(&mut self.worker, SPACE).take(b"t*", Ask::GET, Patience::None).unwrap()
    }

    /// Returns the task's name.
    fn take(&mut self) -> String {
        assert!(self.takes_one());
        self.next += 1;
        let name = format!("t{}", self.next - 1);
        assert_eq!(self.worker.port.found.name(), name.as_bytes());
        name
    }

    fn assert_has_the_rest(&mut self, others: &[&str]) {
        let rest = (self.next..100).map(|it| format!("t{it}"));
        let expected = Vec::from_iter(rest.chain(others.iter().map(|&it| it.into())));
        assert_eq!(self.pair.home.empty_space(), expected);
    }
}

#[test]
fn a_logged_put_replaces_a_dealt_tuple_unless_that_was_taken() {
    let mut farm = Farm::new();
    let (taken, dealt) = (farm.take(), format!("t{}", farm.next));
    for name in [&taken, &dealt] {
        branch(&mut farm.worker, SPACE).put(name.as_bytes(), b"new").unwrap();
    }
    farm.pair.pass(Duration::from_millis(1));
    assert_eq!(farm.pair.home.call(farm.master, &get("t*"))[0].body, b"new");
    farm.next += 1;
    farm.assert_has_the_rest(&[&taken]);
}

#[test]
fn a_take_does_not_show_before_an_earlier_put_that_waits_for_a_lock() {
    let mut farm = Farm::new();
    branch(&mut farm.worker, OTHER_SPACE).put(b"result", b"").unwrap();
    let (task, store) = (farm.take(), farm.pair.home.member(2).store());
    let locked = Locked::new(&store, OTHER_SPACE).unwrap();
    farm.pair.home.feed(farm.master, &frame(Op::Read, flag::NO_WAIT, SPACE, task.as_bytes(), b""));
    farm.pair.carry();
    assert_eq!(farm.pair.home.answers(farm.master), []);
    drop(locked);
    farm.pair.home.settle();
    assert_eq!(farm.pair.home.answers(farm.master), [Outcome::Miss]);
    assert_eq!(farm.pair.home.status(OTHER_SPACE).items, 1);
}

/// Calls `meanwhile` when all the dealt tasks have been taken and have left their space, while the
/// tape that says who took them waits for a lock.
fn with_takes_in_limbo(meanwhile: impl FnOnce(&mut Farm)) -> Farm {
    let mut farm = Farm::taped();
    let (store, first) = (farm.pair.home.member(2).store(), farm.next);
    let locked = Locked::new(&store, OTHER_SPACE).unwrap();
    // Only a recall lets the home go on past the first of these puts.
    for (space, name) in [(SPACE, format!("t{first}")), (OTHER_SPACE, "result".into())] {
        branch(&mut farm.worker, space).put(name.as_bytes(), b"new").unwrap();
    }
    branch(&mut farm.worker, SPACE).asks_home(b"t*").unwrap();
    while farm.takes_one() {
        farm.next += 1;
    }
    (0..5).for_each(|_| farm.pair.pass(Duration::from_millis(1)));
    assert!(farm.next > first);
    meanwhile(&mut farm);
    drop(locked);
    farm.pair.pass(Duration::from_millis(1));
    farm
}

/// A tape has only the names of its takes, which could not tell a newer tuple from one in limbo.
#[test]
fn a_host_is_dealt_nothing_until_its_tapes_account_for_what_it_has_taken() {
    let mut farm = with_takes_in_limbo(|farm| assert!(!farm.takes_one()));
    farm.ask_until_dealt();
    farm.take();
}

#[test]
fn no_module_is_replaced_while_a_task_may_yet_return() {
    let is_replaceable = |farm: &mut Farm| {
        farm.pair.home.settle();
        let reports = farm.pair.home.node.take_reports();
        reports.iter().any(|it| matches!(it, Report::Journal(journal::Report::Standing(2, _))))
    };
    let mut farm = with_takes_in_limbo(|farm| {
        let home = &mut farm.pair.home;
        home.node.journal(journal::Order::Replace { module: 2, attempt: 1 }, &mut home.peers);
        assert!(!is_replaceable(farm));
    });
    assert!(is_replaceable(&mut farm));
}

#[test]
fn recalled_tasks_go_only_to_a_host_where_a_worker_has_just_asked() {
    let mut farm = Farm::new();
    for _ in 0..30 {
        farm.take();
        farm.pair.pass(Duration::from_micros(100));
    }
    farm.lose_task_to_rival();
    // Its workers may all be waiting for the result of the oldest.
    for name in ["t100", "t101"] {
        farm.pair.home.call(farm.master, &put(name, b""));
        farm.pair.pass(Duration::from_millis(1));
    }
    assert_eq!(branch(&mut farm.worker, SPACE).take(b"t*", Ask::GET, Patience::None), Ok(false));
    let before = farm.next;
    farm.ask_until_dealt();
    assert_eq!(farm.next, before + 1);
    farm.take();
}

#[test]
fn a_get_does_not_pass_the_tasks_that_its_own_host_holds() {
    let mut farm = Farm::new();
    farm.lose_task_to_rival();
    farm.pair.pass(Duration::from_millis(1));
    farm.ask_until_dealt();
    let oldest = format!("t{}", farm.next).into_bytes();
    assert_ne!(farm.pair.home.call(farm.master, &get("t*"))[0].name, oldest);
    assert_eq!(farm.pair.call(farm.door, &get("t*"))[0].name, oldest);
}

#[test]
fn what_a_lost_host_has_not_taken_comes_back_even_in_the_middle_of_a_recall() {
    let mut farm = Farm::new();
    farm.take();
    farm.pair.pass(Duration::from_millis(1));
    let (home, name) = (&mut farm.pair.home, format!("t{}", farm.next));
    assert_eq!(home.outcomes(farm.master, &put(&name, b"new")), []);
    home.close(farm.pair.called);
    home.pass(REPORT_TIME);
    assert_eq!(home.answers(farm.master), [Outcome::Replaced]);
    farm.assert_has_the_rest(&[]);
}

#[test]
fn an_audit_waits_for_puts_that_wait_for_a_lock_at_either_end() {
    let mut pair = Pair::new();
    let (mut worker, home_store) = (pair.host.member(1), pair.home.member(2).store());
    branch(&mut worker, SPACE).put(b"t", b"").unwrap();
    let (log, store) = (branch(&mut worker, SPACE).branch.log, worker.store());
    let locks = [Locked::new(&store, log).unwrap(), Locked::new(&home_store, SPACE).unwrap()];
    pair.host.node.audit(1);
    for lock in locks {
        pair.pass(Duration::from_secs(1));
        assert!(pair.host.node.take_reports().is_empty());
        drop(lock);
    }
    pair.pass(Duration::ZERO);
    assert!(matches!(pair.host.node.take_reports()[..], [Report::Audited(1)]));
    assert_eq!(pair.home.empty_space(), ["t"]);
}

#[test]
fn a_put_that_waits_on_the_host_gets_the_room_of_a_log_that_is_shipped() {
    for len in [1000, 20_000] {
        let mut pair = Pair::with([AMPLE_MEMORY, 200_000], |_| {});
        let (mut member, socket) = (pair.host.member(1), pair.host.join(2));
        let mut names = (0..).map(|it| format!("t{it}"));
        let mut log = |name: String| branch(&mut member, SPACE).put(name.as_bytes(), &vec![0; len]);
        assert_eq!(names.find_map(|name| log(name).err()), Some(Error::NoRoom));
        assert_eq!(pair.host.outcomes(socket, &put("own", &[0; 50_000])), []);
        pair.host.pass(Duration::from_millis(1));
        assert_eq!(pair.host.answers(socket), [Outcome::Done]);
    }
}

#[test]
fn a_full_home_gives_no_more_credit_until_it_has_room() {
    let mut pair = Pair::with([1 << 20, AMPLE_MEMORY], |_| {});
    let (mut worker, mut local) = (pair.host.member(1), pair.home.member(2));
    let mut names = (0..).map(|it| format!("t{it}").into_bytes());
    let mut fill =
        |name: Vec<u8>| local.port.put(SPACE, &name, Value::Bytes(&[0; 1000]), Room::Ordinary);
    assert_eq!(names.find_map(|name| fill(name).err()), Some(Error::NoRoom));
    let mut log = |pair: &mut Pair| {
        pair.pass(Duration::from_millis(1));
        branch(&mut worker, SPACE).put(&names.next().unwrap(), &[0; 1000])
    };
    assert_eq!((0..40).find_map(|_| log(&mut pair).err()), Some(Error::Declined));
    while local.take(SPACE).is_some() {}
    pair.home.node.measure_store();
    assert_eq!(log(&mut pair), Ok(()));
}

#[test]
fn a_flood_of_small_puts_is_given_credit_for_only_a_short_queue() {
    let mut pair = Pair::with([1 << 30; 2], |_| {});
    let mut worker = pair.host.member(1);
    let mut flood = || {
        pair.pass(Duration::from_millis(1));
        (0..).take_while(|_| branch(&mut worker, SPACE).put(b"small", b"").is_ok()).count()
    };
    assert!(flood() > 100_000);
    (0..2).for_each(|_| assert!((24_576..=32_768).contains(&flood())));
}
