//! Two modules at the ends of a pipe. The reader tells the master what it has made of the messages.

use fastrand::Rng;
use sng_wire::journal::checksum;

use super::commits::{commit, restore};
use super::settings::Settings;
use super::thread::Thread;
use super::verdict::{Verdict, compare};

const SPACE: u32 = 1;

#[derive(Debug)]
pub struct Stream {
    messages: u64,
    /// Otherwise the data ends with the writer's module.
    is_closed: bool,
    /// Long messages are read in parts.
    has_parts: bool,
}

fn digest(sum: u64, part: &[u8]) -> u64 {
    (sum * 31 + u64::from(checksum(part))) % 1_000_000_007
}

impl Stream {
    pub fn new(random: &mut Rng) -> Self {
        Self { messages: random.u64(..10), is_closed: random.bool(), has_parts: random.bool() }
    }

    /// What the reader has room for.
    fn room(&self, settings: &Settings) -> usize {
        settings.words * if self.has_parts { 3 } else { 8 }
    }

    pub async fn write(&self, it: &mut Thread) {
        for number in restore(it, [0]).await[0]..self.messages {
            it.send(it.value_of(number)).await;
            commit(it, &[number + 1]).await;
        }
        if self.is_closed {
            it.close().await;
        }
    }

    pub async fn read(&self, settings: &Settings, it: &mut Thread) {
        let [mut sum] = restore(it, [0]).await;
        while let Some(part) = it.receive(self.room(settings).try_into().unwrap()).await {
            sum = digest(sum, &part);
            commit(it, &[sum]).await;
        }
        it.put(SPACE, "digest", sum).await;
    }

    pub async fn check(&self, settings: &Settings, it: &mut Thread) -> Verdict {
        let add = |sum, number| it.value_of(number).chunks(self.room(settings)).fold(sum, digest);
        let expected = (0..self.messages).fold(0, add);
        compare(it.get(SPACE, "digest").await, expected)
    }
}
