//! The commits of a program that may make none.

use std::fmt::Debug;

use super::settings::MASTER;
use super::thread::Thread;

fn commits(it: &Thread) -> bool {
    it.process.scene.settings.commits[usize::from(it.process.module != MASTER)]
}

pub async fn restore<T: TryFrom<Vec<u64>, Error: Debug>>(it: &mut Thread, first: T) -> T {
    let saved = if commits(it) { it.restore().await } else { None };
    saved.map_or(first, |it| it.try_into().unwrap())
}

/// As one that goes by the clock, it does so only now and then.
pub async fn commit(it: &mut Thread, state: &[u64]) {
    if commits(it) && it.chance(2) {
        it.commit(state).await;
    }
    if it.chance(24) {
        it.secure().await;
    }
}
