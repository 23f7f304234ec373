//! Random programs on a pipe, one call at a time, agree with a queue of messages.

use std::collections::VecDeque;

use fastrand::Rng;
use sng_store::limits::{LARGE_BYTES, PIPE_BYTES};
use sng_store::{Ask, Error, Fetched, Form, Found, Patience, Port, Room, Stage, Value};

use crate::rig::{AMPLE, PIPE, Rig, value};

pub fn part(limit: u32) -> Ask {
    Ask { takes: true, form: Form::Part, limit }
}

fn read(port: &mut Port, model: &mut VecDeque<Vec<u8>>, limit: u32) {
    let fetched = port.fetch(PIPE, b"*", part(limit), Patience::None).unwrap();
    assert_eq!(fetched == Fetched::Found, !model.is_empty());
    if let Some(message) = model.pop_front() {
        assert!(port.found.value() == message);
        if message.len() > limit as usize {
            model.push_front(message[limit as usize..].to_vec());
        }
    }
}

fn run(seed: u64) {
    println!("seed {seed}");
    let (mut random, mut rig) = (Rng::with_seed(seed), Rig::new(AMPLE));
    let (mut writer, mut readers) = (rig.port(), [rig.port(), rig.port()]);
    let (mut model, mut for_room) = (VecDeque::<Vec<u8>>::new(), None);
    let longest = [10, LARGE_BYTES, 8 * LARGE_BYTES][usize::try_from(seed % 3).unwrap()];
    for step in 0..3000 {
        let bytes = model.iter().map(Vec::len).sum::<usize>();
        let is_full = bytes + 64 * model.len() >= PIPE_BYTES;
        if let Some(id) = for_room.take() {
            let was_served = rig.keeper.served().unwrap() == [id];
            assert_eq!(was_served, !is_full);
            if was_served {
                Found::default().collect(rig.store(), id).unwrap()
            } else {
                for_room = Some(id)
            }
        }
        if random.u8(..50) == 0 {
            let status = rig.keeper.status().unwrap().swap_remove(1);
            assert_eq!((status.items, status.bytes), (model.len() as u64, bytes as u64));
            assert_eq!(status.bytes_in - status.bytes_out, status.bytes);
            assert_eq!(rig.locked(PIPE).holds(PIPE_BYTES), Ok(is_full));
        } else if random.u8(..10) >= if step / 1000 == 1 { 2 } else { 8 } {
            let limit = random.choice([0, 1, 5000, u32::MAX, u32::MAX]).unwrap();
            read(&mut readers[random.usize(..2)], &mut model, limit);
        } else if is_full {
            for_room.get_or_insert_with(|| rig.locked(PIPE).enlist_for_room(0).unwrap());
        } else {
            let message = value(random.u64(..), random.usize(..longest));
            if bytes + 64 * model.len() + 64 + message.len() < PIPE_BYTES {
                writer.send(PIPE, &message).unwrap();
            } else {
                rig.locked(PIPE).put(b"", Value::Bytes(&message), Room::Granted).unwrap();
            }
            model.push_back(message);
        }
    }
    rig.locked(PIPE).end(Stage::Closed).unwrap();
    for_room.inspect(|&id| Found::default().collect(rig.store(), id).unwrap());
    assert_eq!(writer.send(PIPE, b"late"), Err(Error::Declined));
    while !model.is_empty() {
        read(&mut readers[0], &mut model, 20_000);
    }
    assert_eq!(readers[0].fetch(PIPE, b"*", part(1), Patience::Endless), Ok(Fetched::Ended));
    drop(readers);
    rig.assert_nothing_is_left();
}

#[test]
fn random_programs_agree_with_a_queue() {
    (0..9).for_each(run);
}

#[test]
fn a_pipe_whose_reader_has_ended_drops_its_messages() {
    let mut rig = Rig::new(AMPLE);
    let mut port = rig.port();
    port.send(PIPE, &value(0, 100_000)).unwrap();
    rig.locked(PIPE).end(Stage::Unread).unwrap();
    assert_eq!(port.send(PIPE, b"late"), Err(Error::Declined));
    assert_eq!(port.fetch(PIPE, b"*", part(1), Patience::Endless), Err(Error::Declined));
    rig.assert_nothing_is_left();
}

#[test]
fn all_messages_that_are_restored_come_back_in_order() {
    let mut rig = Rig::new(AMPLE);
    let mut port = rig.port();
    let messages = [b"one", b"two", b"six"];
    messages[..2].iter().for_each(|it| port.send(PIPE, *it).unwrap());
    rig.drain(PIPE);
    port.send(PIPE, messages[2]).unwrap();
    rig.locked(PIPE).restore(&[0, 1].map(|at| (&[][..], Value::Bytes(messages[at])))).unwrap();
    assert_eq!(Vec::from_iter(rig.drain(PIPE).into_iter().map(|it| it.1)), messages);
}
