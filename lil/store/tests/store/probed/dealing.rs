//! For `--batch`: dealt tuples and branches, under deaths at every step and in every order.

use std::cell::Cell;

use sng_shm::probe::Access;
use sng_store::{Ahead, Ask, Block, Deck, Error, Hand, Load, Outgoing, Patience, Port};
use sng_store::{Locked, Value, cost_of};
use sng_wire::control::Branch;

use super::checker::explore;
use super::probing::{LEFT_UNDONE, die, mortal, with_probe};
use crate::rig::{AMPLE, LARGE, PIPE, Rig, SPACE, get, put, rebuild, tuple_of, value, warm_up};

const TASKS: [&str; 5] = ["t1", "t2", "t3", "t4", "t5"];

/// The rig's pipe stands for either part.
const BRANCH: Branch = Branch { log: PIPE, dealt: PIPE };

/// Puts the tasks, and deals the oldest to hands 0 and 1 in turn. The last task is behind the fence.
fn deal(rig: &mut Rig, dealt: usize) -> Deck {
    let (mut putter, mut deck) = (rig.port(), Deck::new(b"t*"));
    // Only a pattern with a cursor passes dealt tuples.
    warm_up(&mut putter, "t*");
    TASKS.into_iter().for_each(|name| _ = put(&mut putter, name, name.as_bytes()));
    let (space, most) = (rig.locked(SPACE), Load { tuples: 1, cost: u64::MAX });
    deck.survey(&space, (100, 1), |_| true).unwrap();
    for turn in 0..dealt {
        let load = deck.deal(&space, (turn % 2, true), most, &mut Block::default());
        assert_eq!(load.unwrap().tuples, 1);
    }
    deck
}

fn names(rig: &Rig) -> Vec<String> {
    rig.drain(SPACE).into_iter().map(|it| it.0).collect()
}

/// Makes a call and clears up, if it dies before this write to the store. False if it has ended first.
fn dies_at(
    rig: &mut Rig,
    step: usize,
    mut victim: Box<Port>,
    call: impl FnOnce(&mut Port),
) -> bool {
    let (writes, member) = (Cell::new(0), victim.store().member());
    let probe = move |access: Access<'_>| {
        if writes.get() > step {
            return LEFT_UNDONE;
        }
        let is_write = !matches!(access, Access::Load(..) | Access::Read);
        writes.update(|it| it + usize::from(is_write));
        (writes.get() > step).then(|| die())
    };
    let has_died = with_probe(probe, || mortal(move || call(&mut victim))).is_none();
    rig.keeper.dismiss(member);
    rig.keeper.clear_up().unwrap();
    has_died
}

#[test]
fn dealt_tuples_keep_their_hands_and_places_whenever_a_member_dies() {
    type Call = fn(&mut Port);
    let calls: [(Call, &[&str]); 4] = [
        (|it| _ = put(it, "t6", &value(1, LARGE)), &["t2", "t3", "t4", "t5", "t6"]),
        (|it| _ = put(it, "t4", b"new"), &["t2", "t3", "t4", "t5"]),
        (|it| _ = get(it, "t*").unwrap(), &["t2", "t3", "t5"]),
        (|it| rebuild(&mut Locked::new(it.store(), SPACE).unwrap()), &["t2", "t3", "t4", "t5"]),
    ];
    for (call, after) in calls {
        for step in 0.. {
            let mut rig = Rig::new(AMPLE);
            let (mut deck, victim) = (deal(&mut rig, 3), rig.port());
            let has_died = dies_at(&mut rig, step, victim, call);
            let mut space = rig.locked(SPACE);
            assert_eq!(space.count(b"t2"), Err(Error::Dealt));
            deck.confirm(&mut space, 0, 1).unwrap();
            deck.take_back(&space, |_| true).unwrap();
            drop(space);
            let left = names(&rig);
            assert!(left == after || has_died && left == TASKS[1..], "{left:?} at step {step}");
            rig.assert_nothing_is_left();
            if !has_died {
                break;
            }
        }
    }
}

#[test]
fn a_put_that_dies_never_leaves_more_credit_than_its_home_knows_of() {
    for (len, is_at_once) in [(10, true), (10, false), (LARGE, false)] {
        for step in 0.. {
            let (mut rig, bytes) = (Rig::new(AMPLE), value(1, len));
            let (mut other, victim) = (rig.port(), rig.port());
            let mut log = || Ahead { port: &mut other, space: 0, branch: BRANCH }.put(b"t", &bytes);
            Outgoing::lock(rig.store(), PIPE).unwrap().grant(3 * cost_of(5, len));
            log().unwrap();
            let has_died = dies_at(&mut rig, step, victim, |port| {
                let mut ahead = Ahead { port, space: 0, branch: BRANCH };
                assert!(if is_at_once {
                    ahead.put_at_once(b"t", &bytes)
                } else {
                    ahead.put(b"t", &bytes).is_ok()
                });
            });
            while log().is_ok() {}
            let puts = rig.drain(PIPE).len();
            assert!(puts == 3 || has_died && puts == 2, "{puts} puts at step {step}");
            if !has_died {
                break;
            }
        }
    }
}

#[test]
fn a_branch_counts_a_take_if_and_only_if_its_tuple_has_gone_whenever_the_taker_dies() {
    for len in [10, LARGE] {
        for step in 0.. {
            let mut rig = Rig::new(AMPLE);
            let mut hand = Hand::lock(rig.store(), PIPE).unwrap();
            hand.set_pattern(b"t*");
            TASKS
                .iter()
                .for_each(|it| hand.add(it.as_bytes(), Value::Bytes(&value(1, len))).unwrap());
            drop(hand);
            let victim = rig.port();
            let has_died = dies_at(&mut rig, step, victim, |port| {
                let mut ahead = Ahead { port, space: 0, branch: BRANCH };
                ahead.asks_home(b"t*").unwrap();
                (0..2).for_each(|_| {
                    assert_eq!(ahead.take(b"t*", Ask::GET, Patience::None), Ok(true))
                });
            });
            let taken = Hand::lock(rig.store(), PIPE).unwrap().taken().unwrap();
            let left = Vec::from_iter(rig.drain(PIPE).into_iter().map(|it| it.0));
            assert_eq!(left, TASKS[usize::try_from(taken).unwrap()..], "at step {step}");
            if !has_died {
                break;
            }
        }
    }
}

/// A get by `t*`, which has taken no lock if it has found anything.
fn take_at_once(getter: &mut Port) -> Option<String> {
    getter.take_at_once(SPACE, b"t*", usize::MAX).then(|| tuple_of(&getter.found).0)
}

#[test]
fn a_get_with_no_lock_and_a_take_back_leave_every_other_tuple_in_its_place() {
    explore(2, |rig, race| {
        let mut getter = rig.port();
        warm_up(&mut getter, "t*");
        let mut deck = deal(rig, 2);
        assert_eq!(get(&mut getter, "t*").unwrap().0, "t3");
        // No call of the getter takes the lock, so the daemon always has it.
        let take_back = |rig: &mut Rig| deck.take_back(&rig.locked(SPACE), |_| true).unwrap();
        race.run(
            rig,
            take_back,
            move || take_at_once(&mut getter),
            |rig, (), got| {
                let left =
                    if got.is_some() { &["t1", "t2", "t5"][..] } else { &["t1", "t2", "t4", "t5"] };
                assert!(got.is_none_or(|it| it == "t4"));
                assert_eq!(rig.locked(SPACE).count(b"*"), Ok(left.len() as u64));
                assert_eq!(names(rig), left);
            },
        );
    });
}

#[test]
fn a_tuple_that_is_given_back_keeps_its_place_before_the_rest() {
    let mut rig = Rig::new(AMPLE);
    let (mut deck, mut getter) = (deal(&mut rig, 3), rig.port());
    let mut give_back = |hand, name: &str| {
        deck.give_back(&rig.locked(SPACE), hand, name.as_bytes()).unwrap().is_some()
    };
    assert!(!give_back(1, "t3") && !give_back(0, "t4"), "another's, and one that is not dealt");
    assert!(give_back(0, "t3") && !give_back(0, "t3") && give_back(1, "t2"));
    assert_eq!(getter.fetch(SPACE, b"t*", Ask::GET, Patience::None), Err(Error::Dealt));
    assert!(give_back(0, "t1"));
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| get(&mut getter, "t*")).map(|it| it.0)), TASKS);
}
