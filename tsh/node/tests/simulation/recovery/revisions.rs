//! A master that puts some tasks again, which may be dealt or done by then. Doing one twice is harmless.

use super::settings::Settings;
use super::thread::Thread;
use super::verdict::{Verdict, compare};

const TASKS: u32 = 0;
const RESULTS: u32 = 1;
const END: u64 = u64::MAX;

pub async fn work(it: &mut Thread) {
    let rank = it.get(TASKS, "seat*").await;
    while let Some(task) = Some(it.get(TASKS, "t*").await).filter(|&task| task != END) {
        it.store(RESULTS, &format!("r{task}"), 3 * task).await;
    }
    it.put(TASKS, "t-end", END).await;
    it.put(RESULTS, &format!("last{rank}"), rank).await;
}

pub async fn lead(count: u64, settings: &Settings, it: &mut Thread) -> Verdict {
    for task in 0..count {
        it.put(TASKS, &format!("t{task}"), task).await;
    }
    for task in (3..count).step_by(7) {
        it.read(RESULTS, &format!("r{}", task - 3)).await;
        it.store(TASKS, &format!("t{task}"), task).await;
    }
    it.put(TASKS, "t-end", END).await;
    for _ in 0..settings.seats() {
        it.get(RESULTS, "last*").await;
    }
    for task in 0..count {
        compare(it.glance(RESULTS, &format!("r{task}")).await, Some(3 * task))?;
        it.get(RESULTS, &format!("r{task}")).await;
    }
    compare(it.get(TASKS, "t*").await, END)
}
