//! Pairs of calls in every order that the memory model allows.

use sng_store::limits::PIPE_BYTES;
use sng_store::{Ask, Draft, Found, Locked, Patience, Port, Room, Value};

use super::checker::explore;
use crate::pipes::part;
use crate::rig::{LARGE, PIPE, Rig, SPACE, Tuple, fetch, get, put, rebuild, tuple_of, warm_up};

fn tuple(name: &str, value: &str) -> Tuple {
    (name.into(), value.into())
}

/// A putter, and a getter whose gets by `t*` take no lock.
fn putter_and_getter(rig: &mut Rig) -> (Box<Port>, Box<Port>) {
    let (mut putter, mut getter) = (rig.port(), rig.port());
    warm_up(&mut getter, "t*");
    put(&mut putter, "old", b"");
    (putter, getter)
}

/// What the getter has got, and then what is left after the old tuple.
fn all_of(rig: &Rig, got: Option<Tuple>) -> Vec<Tuple> {
    got.into_iter().chain(rig.drain(SPACE).into_iter().skip(1)).collect()
}

#[test]
fn a_get_sees_all_of_a_put_or_none() {
    explore(3, |rig, race| {
        let (mut putter, mut getter) = putter_and_getter(rig);
        let puts = |_: &mut Rig| ["t1", "t2"].map(|name| put(&mut putter, name, b"value"));
        race.run(
            rig,
            puts,
            move || get(&mut getter, "t*"),
            |rig, _, got| {
                assert_eq!(all_of(rig, got), [tuple("t1", "value"), tuple("t2", "value")]);
            },
        );
    });
}

#[test]
fn a_get_takes_the_value_before_an_overwrite_or_the_one_after() {
    explore(2, |rig, race| {
        let (mut putter, mut getter) = putter_and_getter(rig);
        put(&mut putter, "t1", b"before");
        let overwrite = |_: &mut Rig| put(&mut putter, "t1", b"after");
        race.run(
            rig,
            overwrite,
            move || get(&mut getter, "t*"),
            |rig, has_replaced, got| {
                let both = [tuple("t1", "before"), tuple("t1", "after")];
                assert_eq!(all_of(rig, got), both[usize::from(has_replaced)..]);
            },
        );
    });
}

#[test]
fn a_get_neither_misses_nor_doubles_a_tuple_that_moves_to_another_ring() {
    explore(2, |rig, race| {
        let (mut putter, mut getter) = putter_and_getter(rig);
        put(&mut putter, "t1", b"value");
        // The second ring is in the memory of the one that the getter knows.
        let rebuilds = |_: &mut Rig| {
            let mut locked = Locked::new(putter.store(), SPACE).unwrap();
            (0..2).for_each(|_| rebuild(&mut locked));
        };
        race.run(
            rig,
            rebuilds,
            move || get(&mut getter, "t*"),
            |rig, (), got| {
                assert_eq!(all_of(rig, Some(got.unwrap())), [tuple("t1", "value")]);
            },
        );
    });
}

#[test]
fn two_gets_take_one_tuple_each() {
    explore(2, |rig, race| {
        let (mut first, mut second) = putter_and_getter(rig);
        warm_up(&mut first, "t*");
        ["t1", "t2"].into_iter().for_each(|name| _ = put(&mut first, name, b""));
        race.run(
            rig,
            |_| get(&mut first, "t*"),
            move || get(&mut second, "t*"),
            |_, a, b| {
                let mut names = [a, b].map(|it| it.unwrap().0);
                names.sort();
                assert_eq!(names, ["t1", "t2"]);
            },
        );
    });
}

#[test]
fn a_waiter_is_woken_by_the_put_that_it_has_just_missed() {
    explore(2, |rig, race| {
        let (mut putter, mut getter) = putter_and_getter(rig);
        let wait = move || fetch(&mut getter, SPACE, "t*", Ask::GET, Patience::Endless);
        race.run(
            rig,
            |_| put(&mut putter, "t1", b"value"),
            wait,
            |rig, _, got| {
                assert_eq!(all_of(rig, Some(got.unwrap())), [tuple("t1", "value")]);
            },
        );
    });
}

#[test]
fn a_waiter_that_gives_up_has_the_tuple_or_leaves_it() {
    explore(2, |rig, race| {
        let (mut putter, getter) = putter_and_getter(rig);
        let id = getter.locked(SPACE, |it| it.enlist(b"t*", Ask::GET, 0)).unwrap();
        let give_up = move || {
            let mut found = Found::default();
            let is_served = !getter.locked(SPACE, |it| it.cancel(id)).unwrap();
            is_served.then(|| found.collect(getter.store(), id).map(|()| tuple_of(&found)).unwrap())
        };
        race.run(
            rig,
            |_| put(&mut putter, "t1", b"value"),
            give_up,
            |rig, _, got| {
                assert_eq!(all_of(rig, got), [tuple("t1", "value")]);
            },
        );
    });
}

#[test]
fn a_writer_that_begins_to_wait_for_room_learns_of_a_take_with_no_lock() {
    explore(2, |rig, race| {
        let (writer, mut reader) = (rig.port(), rig.port());
        assert_eq!(fetch(&mut reader, PIPE, "*", part(100), Patience::None), None);
        let draft = Draft::new(writer.store(), PIPE_BYTES - 100, Room::Granted).unwrap();
        for message in [Value::Bytes(&[0; 100]), Value::Large(draft.value(PIPE_BYTES - 100))] {
            rig.locked(PIPE).put(b"", message, Room::Granted).unwrap();
        }
        drop(draft);
        let enlist = |_: &mut Rig| writer.locked(PIPE, |it| it.enlist_for_room(0)).unwrap();
        let read = move || fetch(&mut reader, PIPE, "*", part(100), Patience::None);
        race.run(rig, enlist, read, |_, id, _| {
            Found::default().collect(writer.store(), id).unwrap()
        });
    });
}

#[test]
fn a_daemon_that_goes_to_sleep_sees_the_news_or_is_rung() {
    explore(3, |rig, race| {
        let mut putter = rig.port();
        let id = rig.locked(SPACE).enlist(b"t*", Ask::GET, 0).unwrap();
        let doze = |rig: &mut Rig| {
            let served =
                if rig.keeper.take_news() { rig.keeper.served().unwrap() } else { Vec::new() };
            (served, rig.keeper.may_sleep())
        };
        race.run(
            rig,
            doze,
            move || put(&mut putter, "t1", b""),
            |rig, (served, sleeps), _| {
                assert!(
                    served == [id] || rig.keeper.take_news() && (!sleeps || rig.bell.has_rung())
                );
            },
        );
    });
}

#[test]
fn a_daemon_that_is_short_of_room_sees_a_returned_loan_or_hears_of_it() {
    explore(2, |rig, race| {
        let draft = Draft::new(rig.port().store(), LARGE, Room::Granted).unwrap();
        let look = |rig: &mut Rig| {
            _ = rig.keeper.make_room();
            rig.store().used()
        };
        race.run(
            rig,
            look,
            move || drop(draft),
            |rig, used, ()| {
                assert!(used == 0 || rig.keeper.take_news());
            },
        );
    });
}

#[test]
fn a_waiter_that_sees_it_is_served_sees_all_of_its_answer() {
    explore(2, |rig, race| {
        let (mut putter, getter) = putter_and_getter(rig);
        let id = getter.locked(SPACE, |it| it.enlist(b"t*", Ask::GET, 0)).unwrap();
        let look = move || {
            let mut found = Found::default();
            found.collect(getter.store(), id).ok().map(|()| tuple_of(&found))
        };
        race.run(
            rig,
            |_| put(&mut putter, "t1", b"value"),
            look,
            |_, _, got| {
                assert!(got.is_none_or(|it| it == tuple("t1", "value")));
            },
        );
    });
}
