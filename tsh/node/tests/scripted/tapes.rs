//! A call on a tape that a death or a checkpoint falls into, at each step in turn.

use std::cell::Cell;
use std::rc::Rc;

use sng_shm::probe::Access;
use sng_wire::journal::Order;

use crate::coroutine::{Coroutine, give_way};
use crate::disk::Image;
use crate::journals::{CHECKPOINT_TIME, home};
use crate::probing::{LEFT_UNDONE, die, mortal, with_probe};
use crate::world::{Member, READER, SPACE, WRITER, World, get, put};

/// The reader can take the one tuple with no lock.
fn ready_to_take(world: &mut World) -> Member {
    let (writer, mut member) = (world.enlist(WRITER), world.member_with_tape(READER).1);
    (0..8).for_each(|_| assert_eq!(member.take(SPACE), None));
    world.call(writer, &put("t1", b""));
    member
}

#[test]
fn a_dead_members_take_is_in_its_journal_or_has_not_happened() {
    for fatal in 0.. {
        let mut world = home(Image::new()).unwrap().0;
        let (mut member, steps) = (ready_to_take(&mut world), Cell::new(0));
        let probe = move |_: Access<'_>| match steps.replace(steps.get() + 1) {
            step if step < fatal => None,
            step if step == fatal => die(),
            _ => LEFT_UNDONE,
        };
        let peer = member.peer;
        let take = move || assert!(member.port.take_at_once(SPACE, b"*", 0));
        let has_died = with_probe(probe, || mortal(take)).is_none();
        world.close(peer);
        let takes = world.effects(Order::Replace { module: READER, attempt: 1 });
        assert_eq!(takes + world.status(SPACE).items, 1, "at {fatal}");
        if !has_died {
            return;
        }
    }
}

/// Runs a call until it `stops`, and the rest of it at one of the accesses that cut a checkpoint.
/// That must have each put's tuple either in the space or in the reader's journal.
fn race(prepare: fn(&mut World) -> Member, call: fn(&mut Member), stops: fn(Access<'_>) -> bool) {
    let until_blocked = |access: Access<'_>| {
        matches!(access, Access::Pause | Access::Sleep(..)).then(give_way).map(|()| 1)
    };
    for step in 0.. {
        let (mut world, platter) = home(Image::new()).unwrap();
        let mut member = prepare(&mut world);
        let call = Rc::new(Coroutine::new(move || call(&mut member)));
        call.resume(move |access| stops(access).then(give_way).and(None));
        let (steps, racer) = (Rc::new(Cell::new(0)), call.clone());
        let counter = steps.clone();
        let probe = move |_: Access<'_>| {
            (counter.replace(counter.get() + 1) == step).then(|| racer.resume(until_blocked));
            None
        };
        with_probe(probe, || world.pass(CHECKPOINT_TIME));
        while !call.is_done() {
            call.resume(until_blocked);
        }
        world.save();
        let mut world = home(platter.borrow_mut().cut_power()).unwrap().0;
        let [puts, takes] = [WRITER, READER].map(|it| world.effects(Order::Review(it)));
        assert!(puts > 0 && puts == takes + world.status(SPACE).items, "at {step}");
        if steps.get() <= step {
            return;
        }
    }
}

#[test]
fn a_checkpoint_has_a_take_that_had_begun_whole_or_not_at_all() {
    let take = |it: &mut Member| assert!(it.port.take_at_once(SPACE, b"*", 0));
    race(ready_to_take, take, |access| matches!(access, Access::SwapIf(..)));
}

#[test]
fn and_so_a_put_that_serves_a_socket() {
    let prepare = |world: &mut World| {
        let (reader, mut member) = (world.enlist(READER), world.member_with_tape(WRITER).1);
        member.put("other", b"").unwrap();
        world.feed(reader, &get("t*"));
        member
    };
    race(prepare, |it| _ = it.put("t1", b""), |_| true);
}
