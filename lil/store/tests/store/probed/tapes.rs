//! A tape has a call's entry if and only if that has taken effect, wherever its thread dies.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sng_shm::probe::Access;
use sng_store::limits::{TAPE_BYTES, TAPED_BYTES};
use sng_store::{Ask, Error, Patience, Room, TapeReader, Taping, Value};
use sng_wire::journal::Entry;

use super::faults::{outcomes_of_kills, stop};
use super::operations::{GETS, Operation, PIPES, PUTS, Scene, UPKEEP, operation, read_part};
use super::probing::{LEFT_UNDONE, die, mortal, with_probe};
use crate::rig::{LARGE, PIPE, SPACE, get, put, rebuild, value, warm_up};

const MESSAGES: &[Operation] = &[
    operation("send", |_, _| {}, |it| it.send(PIPE, b"message").map(|()| None).unwrap()),
    operation("large send", |_, _| {}, |it| it.send(PIPE, &[1; LARGE]).map(|()| None).unwrap()),
    operation("receive", |scene, _| scene.send(10), |it| read_part(it, 10)),
    operation("large receive", |scene, _| scene.send(LARGE), |it| read_part(it, u32::MAX)),
    operation(
        "receive with no lock",
        |scene, victim| {
            (0..9).for_each(|_| scene.send(10));
            (0..8).for_each(|_| _ = read_part(victim, 10));
        },
        |it| read_part(it, 10),
    ),
];

/// Those that have an effect, and that a port with a tape makes itself.
fn taped() -> impl Iterator<Item = &'static Operation> {
    let others = ["overwrite", "draft", "large read", "wait", "enlist", "rebuild", "part", "close"];
    let is_taped = move |it: &&Operation| {
        !others.iter().any(|other| it.name.trim_start_matches("large ").starts_with(other))
            && !others.contains(&it.name)
    };
    [PUTS, GETS, UPKEEP, PIPES, MESSAGES].into_iter().flatten().filter(is_taped)
}

fn kill_each(meanwhile: fn(&mut Scene)) {
    for operation in taped() {
        let [before, after] = &outcomes_of_kills(operation, Some(meanwhile))[..] else {
            panic!("{} and its entry do not happen together", operation.name)
        };
        assert_eq!((before.tape.len(), after.tape.len()), (0, 1), "{}", operation.name);
        assert!(!before.has_effect_of(after), "{}", operation.name);
    }
}

#[test]
fn when_nobody_else_calls() {
    kill_each(|_| {});
}

#[test]
fn when_others_erase_its_claims_before_the_death_is_known() {
    kill_each(|Scene { rig, bystander, waiters }| {
        // Its own put stakes a claim in the place of the victim's.
        if waiters.is_empty() {
            let mut other = rig.port();
            other.journal_on(1, Taping::Calls).unwrap();
            put(&mut other, "gone", b"");
            get(bystander, "gone");
        }
        [SPACE, PIPE].into_iter().for_each(|it| rebuild(&mut rig.locked(it)));
    });
}

#[test]
fn when_it_is_only_stopped() {
    stop(taped(), Some(|_| {}));
}

/// A rival takes the oldest tuple before one access, and the victim dies before a later one.
/// False if it has got through.
fn race(rivals_step: usize, fatal_step: usize) -> bool {
    let mut scene = Scene::new();
    let mut victim = scene.rig.port();
    warm_up(&mut victim, "t*");
    victim.journal_on(0, Taping::Calls).unwrap();
    scene.put_three(10);
    let Scene { mut rig, bystander, .. } = scene;
    let (steps, names) = (Cell::new(0), Rc::new(RefCell::new(Vec::new())));
    let (rival, rivals, member) = (RefCell::new(bystander), names.clone(), victim.store().member());
    let probe = move |_: Access<'_>| match steps.replace(steps.get() + 1) {
        step if step > fatal_step => LEFT_UNDONE,
        step if step == fatal_step => die(),
        step if step == rivals_step => {
            let take = || get(&mut rival.borrow_mut(), "t*").unwrap().0;
            rivals.borrow_mut().push(with_probe(|_| None, take));
            None
        }
        _ => None,
    };
    let take = move || assert!(victim.take_at_once(SPACE, b"t*", 10));
    let has_died = with_probe(probe, || mortal(take)).is_none();
    rig.keeper.dismiss(member);
    rig.keeper.clear_up().unwrap();
    let name = |it: Vec<u8>| Entry::parse(&it).unwrap().unwrap().name.escape_ascii().to_string();
    let mut names = names.take();
    names.extend(rig.collect_tape().into_iter().map(name));
    names.extend(rig.drain(SPACE).into_iter().map(|it| it.0));
    names.sort();
    assert_eq!(names, ["t1", "t2", "t3"], "{rivals_step}, {fatal_step}");
    has_died
}

#[test]
fn when_a_rival_takes_the_tuple_that_it_has_written_down() {
    let is_within_the_call =
        |&rivals: &usize| (rivals + 1..).take_while(|&it| race(rivals, it)).count() > 0;
    assert!((0..).take_while(is_within_the_call).count() > 5);
}

#[test]
fn what_a_tape_cannot_hold_is_declined_and_changes_nothing() {
    let Scene { mut rig, mut bystander, .. } = Scene::new();
    let (mut port, mut reader) = (rig.port(), TapeReader::all(rig.store()).remove(0));
    port.journal_on(0, Taping::Calls).unwrap();
    let take = |port: &mut sng_store::Port| port.fetch(SPACE, b"t*", Ask::GET, Patience::Endless);
    let store = |port: &mut sng_store::Port, name: &[u8]| {
        port.put(SPACE, name, Value::Bytes(b""), Room::Ordinary)
    };
    let without_polling = |access: Access<'_>| matches!(access, Access::Pause).then_some(0);
    assert_eq!(with_probe(without_polling, || take(&mut port)), Err(Error::Declined), "a sleep");
    put(&mut bystander, "t1", &value(1, TAPED_BYTES));
    assert_eq!(take(&mut port), Err(Error::Declined), "a long entry");
    assert_eq!(store(&mut port, b"t1"), Err(Error::Declined), "an overwrite");
    assert_eq!(rig.drain(SPACE), [("t1".into(), value(1, TAPED_BYTES))]);

    put(&mut bystander, "t1", b"");
    reader.set_shut(rig.store(), true);
    assert_eq!(
        (take(&mut port), store(&mut port, b"t2")),
        (Err(Error::Declined), Err(Error::Declined))
    );
    assert_eq!((rig.drain(SPACE).len(), reader.unread(rig.store())), (1, 0));
    reader.set_shut(rig.store(), false);

    // It is filled three times over, so that entries lie across its end.
    const LEN: usize = 50_000;
    let mut marks = 0..;
    for _ in 0..3 {
        let first = marks.start;
        while !put(&mut bystander, "t1", &value(marks.start, LEN)) && take(&mut port).is_ok() {
            marks.next();
        }
        assert_eq!((marks.start - first, rig.drain(SPACE).len()), (TAPE_BYTES / LEN as u64, 1));
        let mut expected = first..;
        let check =
            |it: &Entry<'_>, _: &[u8]| assert!(it.value == value(expected.next().unwrap(), LEN));
        reader.collect(rig.store(), &mut [0; _], check).unwrap();
        assert_eq!(expected.start, marks.start);
    }
}
