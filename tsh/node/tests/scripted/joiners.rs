//! What a joiner may take, what waits for it, and how it leaves.

use std::time::Duration;

use sng_wire::control::{self, Setup, Wait};
use sng_wire::frame::Op;
use sng_wire::frame::Outcome::{self, Dismissed, Done, Miss, Tuple};
use sng_wire::journal::{Dismissal, Journaling, Order, Report, Role};
use tsh_node::connection::Peer;

use crate::disk::{Drive, Image, Platter};
use crate::support::{AMPLE_MEMORY, frame};
use crate::world::{SPACE, World, get, put, try_get};

const JOINER: u32 = 3;

/// A master, two first workers and a joiner.
struct Farm {
    world: World,
    master: Peer,
    worker: Peer,
    joiner: Peer,
}

impl Farm {
    fn with(names: &str) -> Self {
        let roles = vec![Role::Master, Role::Stateless, Role::Stateless];
        let journaling = Some(Journaling { roles, directory: None });
        let disk = Drive::new(&std::rc::Rc::new(Platter::new(Image::new(), 0).into()));
        let setup = Setup { journaling, processors: 2, ..World::setup(0) };
        let mut world = World::with_disk(setup, AMPLE_MEMORY, Some(Box::new(disk))).unwrap();
        world.node.journal(Order::Admit(JOINER + 1), &mut world.peers);
        let [master, worker, joiner] = [0, 1, JOINER].map(|module| world.enlist(module));
        names.split_whitespace().for_each(|it| _ = world.call(master, &put(it, b"")));
        Self { world, master, worker, joiner }
    }

    /// The name that the call is answered with at once, if any.
    fn name(&mut self, peer: Peer, request: &[u8]) -> Option<String> {
        self.world.call(peer, request).pop().map(|it| String::from_utf8(it.name).unwrap())
    }

    fn answers_after(&mut self, milliseconds: u64, peer: Peer) -> Vec<Outcome> {
        for _ in 0..milliseconds {
            self.world.pass(Duration::from_millis(1));
        }
        self.world.answers(peer)
    }

    fn order(&mut self, order: Order) {
        self.world.node.journal(order, &mut self.world.peers);
        self.world.settle();
    }

    fn dismissal(&mut self) -> Option<Dismissal> {
        self.world.node.take_reports().into_iter().find_map(|report| match report {
            control::Report::Journal(Report::Dismissed(JOINER, it)) => Some(it),
            _ => None,
        })
    }

    fn names(&mut self) -> String {
        self.world.pass(Duration::from_millis(1));
        self.world.status(SPACE).names.join(" ")
    }
}

#[test]
fn the_last_tuples_of_a_kind_wait_for_a_joiners_task_and_never_go_to_it() {
    for names in ["t1 t2 t3", "t1 t2 t3 t-end", "t1 t2 t3 tm1 tm2 t4 t5 t6"] {
        let mut farm = Farm::with(names);
        let Farm { master, worker, joiner, .. } = farm;
        assert_eq!(farm.name(joiner, &get("t*")).unwrap(), "t1");
        assert_eq!(farm.name(worker, &try_get("t*")), None, "{names}");
        assert_eq!(farm.answers_after(1000, worker), []);
        assert_eq!(farm.world.waits(SPACE), [Wait::Get("t*".into())]);
        for op in [Op::Count, Op::Read] {
            assert_eq!(farm.world.outcomes(master, &frame(op, 0, SPACE, b"t*", b"")), [Tuple]);
        }
        assert_eq!(farm.world.outcomes(joiner, &[put("r1", b""), get("t*")].concat()), [Done]);
        assert_eq!(farm.answers_after(1, worker), [Tuple]);
        assert_eq!(farm.answers_after(1000, joiner), []);
    }
}

#[test]
fn each_first_worker_counts_for_as_many_threads_as_a_joiner_has() {
    let mut farm = Farm::with("t1 t2 t3 t4 t5");
    assert_eq!(farm.name(farm.joiner, &get("t*")).unwrap(), "t1");
    let sibling = farm.world.enlist(JOINER);
    assert_eq!(farm.name(sibling, &get("t*")), None);
}

#[test]
fn further_tasks_let_both_go_on() {
    let mut farm = Farm::with("t1 t2");
    let Farm { master, worker, joiner, .. } = farm;
    assert_eq!(farm.world.outcomes(joiner, &try_get("t*")), []);
    farm.world.call(master, &put("t3", b""));
    assert_eq!(farm.answers_after(20, joiner), [Tuple]);
    assert_eq!(farm.world.outcomes(worker, &get("t*")), []);
    farm.world.call(master, &put("t4", b""));
    assert_eq!(farm.answers_after(1, worker), [Tuple]);
}

#[test]
fn a_joiner_that_leaves_finishes_its_task_and_puts_nothing_outside_it() {
    let mut farm = Farm::with("t1 t2 t3 t4");
    let joiner = farm.joiner;
    assert_eq!(
        farm.world.outcomes(joiner, &[put("hello", b""), get("t*")].concat()),
        [Done, Tuple]
    );
    farm.order(Order::Dismiss(JOINER));
    assert_eq!(farm.answers_after(1000, joiner), []);
    assert!(farm.dismissal().is_none());
    farm.world.feed(joiner, &[put("r1", b""), get("t*"), put("goodbye", b"")].concat());
    assert_eq!(farm.answers_after(1, joiner), [Done, Dismissed, Done]);
    assert!(matches!(farm.dismissal(), Some(Dismissal { was_told: true, complaint: None })));
    assert_eq!(farm.names(), "t2 t3 t4 r1");
}

#[test]
fn tasks_that_have_no_answer_go_back_when_their_joiner_starves_or_vanishes() {
    let mut farm = Farm::with("t1 t2 t3 t4");
    let joiner = farm.joiner;
    let burst = [get("t*"), try_get("t*"), try_get("t*"), try_get("t*")].concat();
    assert_eq!(farm.world.outcomes(joiner, &burst), [Tuple, Tuple, Miss]);
    assert_eq!(farm.answers_after(200, joiner), []);
    assert_eq!(farm.answers_after(100, joiner), [Dismissed]);
    assert!(farm.dismissal().unwrap().complaint.unwrap().contains("has put nothing"));
    assert_eq!(farm.names(), "t1 t2 t3 t4");

    for (has_put, names) in [(false, "t1 t2 t3"), (true, "t2 t3 r1")] {
        let mut farm = Farm::with("t1 t2 t3");
        farm.world.call(farm.joiner, &get("t*"));
        has_put.then(|| farm.world.call(farm.joiner, &put("r1", b"")));
        farm.order(Order::Dismiss(JOINER));
        farm.order(Order::Replace { module: JOINER, attempt: 1 });
        assert_eq!((farm.dismissal().is_none(), &*farm.names()), (has_put, names));
    }
}

#[test]
fn a_joiner_that_waits_for_an_operand_is_told_to_end_too() {
    let mut farm = Farm::with("");
    farm.world.call(farm.joiner, &frame(Op::Read, 0, SPACE, b"operand", b""));
    farm.order(Order::Dismiss(JOINER));
    assert_eq!(farm.answers_after(1, farm.joiner), [Dismissed]);
    assert_eq!(farm.world.waits(SPACE), []);
}

#[test]
fn programs_whose_tasks_cannot_be_told_are_barred_and_change_nothing() {
    let mut farm = Farm::with("next");
    assert_eq!(farm.world.outcomes(farm.joiner, &get("next")), [Dismissed]);
    assert!(farm.dismissal().unwrap().complaint.unwrap().contains("exact name"));
    assert_eq!(farm.names(), "next");

    let mut farm = Farm::with("t1 t2 t3");
    farm.world.call(farm.joiner, &get("t*"));
    let helper = farm.world.enlist(JOINER);
    assert_eq!(farm.world.outcomes(helper, &put("r1", b"")), [Dismissed]);
    assert!(farm.dismissal().unwrap().complaint.unwrap().contains("a thread that has no task"));
    assert_eq!(farm.names(), "t1 t2 t3");
}
