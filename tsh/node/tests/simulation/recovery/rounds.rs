//! A solver: each thread keeps a slice, which every round changes by what all found in the last.

use super::commits::{commit, restore};
use super::settings::Settings;
use super::thread::Thread;
use super::verdict::{Verdict, compare};

const SPACE: u32 = 0;

fn relax(slice: u64, step: u64) -> u64 {
    (slice * 31 + step + 1) % 1_000_003
}

pub async fn work(rounds: u64, it: &mut Thread) {
    let rank = it.get(SPACE, "seat*").await;
    let [first, mut slice] = restore(it, [0, rank]).await;
    for round in first..rounds {
        it.get(SPACE, &format!("go{rank}_*")).await;
        slice = relax(slice, it.read(SPACE, "step").await);
        it.put(SPACE, &format!("part{round}_{rank}"), slice).await;
        commit(it, &[round + 1, slice]).await;
    }
}

pub async fn lead(rounds: u64, settings: &Settings, it: &mut Thread) -> Verdict {
    it.put(SPACE, "step", 0).await;
    let [first, mut step] = restore(it, [0, 0]).await;
    for round in first..rounds {
        it.replace(SPACE, "step", step).await;
        for rank in 0..settings.seats() {
            it.put(SPACE, &format!("go{rank}_{round}"), round).await;
        }
        step = 0;
        for _ in 0..settings.seats() {
            step += it.get(SPACE, &format!("part{round}_*")).await;
        }
        commit(it, &[round + 1, step]).await;
    }
    it.get(SPACE, "step").await;
    let mut slices = Vec::from_iter(0..settings.seats());
    let round = |step, _| {
        slices.iter_mut().for_each(|slice| *slice = relax(*slice, step));
        slices.iter().sum()
    };
    compare(step, (0..rounds).fold(0, round))
}
