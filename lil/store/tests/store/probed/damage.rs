//! A region that has been overwritten fails calls, and does nothing worse.

use std::cell::OnceCell;
use std::rc::Rc;

use fastrand::Rng;
use sng_shm::Word;
use sng_shm::probe::Access;
use sng_store::{Error, Room, Value};

use super::probing::with_probe;
use super::scheduler::Scheduler;
use super::scribble::play;
use crate::rig::{AMPLE, LARGE, Rig, SPACE, put};

#[test]
fn random_scribbles_neither_crash_nor_hang_anybody() {
    let play_seed = |&seed: &u64| {
        println!("seed {seed}");
        let mut script = [0; 600];
        Rng::with_seed(seed).fill(&mut script);
        play(&script)
    };
    assert!((0..2000).filter(play_seed).count() > 200);
}

#[test]
fn a_lock_that_nobody_holds_fails_the_status_and_so_ends_the_wait_for_it() {
    // A large put takes the heap's lock first, and a small one the object's.
    for len in [0, LARGE] {
        let (mut rig, mut scheduler) = (Rig::new(AMPLE), Scheduler::new(0));
        let (mut port, bytes) = (rig.port(), vec![0; len]);
        let lock = Rc::new(OnceCell::new());
        let seen = lock.clone();
        let probe = move |access: Access<'_>| {
            if let Access::SwapIf(word, 0, _) = access {
                seen.get_or_init(|| std::ptr::from_ref(word).addr());
            }
            None
        };
        with_probe(probe, || put(&mut port, "name", &bytes));
        let offset = lock.get().unwrap() - rig.region.span(0, 0).unwrap().as_ptr().addr();
        rig.region.at::<Word>(offset as u64).unwrap().set(0x5555_5555);
        scheduler.spawn(move || {
            let result = port.put(SPACE, b"name", Value::Bytes(&bytes), Room::Ordinary);
            assert_eq!(result, Err(Error::Damaged));
        });
        assert!((0..100).all(|_| scheduler.turn()));
        rig.keeper.spread(rig.keeper.status().unwrap_err());
        assert!((0..100).any(|_| !scheduler.turn()));
    }
}
