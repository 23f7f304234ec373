//! A pipeline in a run that recovers. A journal has one order, so its requests are plain calls, and a
//! fetch that would wait is put off.

use std::collections::VecDeque;

use sng_store::Patience;
use sng_store::pattern::matches;

use super::Reply;
use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::space::Space;
use crate::watch::{WATCHES, wait};

pub(super) struct Serial {
    space: Space,
    ready: VecDeque<(u32, Reply<'static>)>,
    /// The fetches that have been put off, oldest first.
    waiting: VecDeque<(u32, Vec<u8>, Fetch)>,
}

impl Serial {
    pub(super) fn new(space: &Location) -> Self {
        Self { space: Space(space.clone()), ready: VecDeque::new(), waiting: VecDeque::new() }
    }

    pub(super) fn unanswered(&self) -> usize {
        self.ready.len() + self.waiting.len()
    }

    pub(super) fn put(&mut self, tag: u32, name: &[u8], value: &[u8]) -> Result<()> {
        let reply = match self.space.put(name, value) {
            Err(Error::Refused(reason)) => Reply::Refused(reason),
            put => Reply::Put(put?),
        };
        while let Some(at) = self.waiting.iter().position(|it| matches(&it.1, name))
            && self.try_again(at)?
        {}
        self.ready.push_back((tag, reply));
        Ok(())
    }

    pub(super) fn fetch(&mut self, tag: u32, pattern: &[u8], how: Fetch) -> Result<()> {
        let waits = !matches!(how.patience(), Patience::None);
        // An earlier one with this pattern is served first.
        let is_behind = waits && self.waiting.iter().rev().any(|it| it.1 == pattern);
        if is_behind || !self.attempt(tag, pattern, how)? {
            match waits {
                true => self.waiting.push_back((tag, pattern.into(), how)),
                false => self.ready.push_back((tag, Reply::Miss)),
            }
        }
        Ok(())
    }

    fn attempt(&mut self, tag: u32, pattern: &[u8], how: Fetch) -> Result<bool> {
        let Some(tuple) = self.space.find(pattern, how.without_waiting())? else {
            return Ok(false);
        };
        let tuple = tuple.into_tuple()?;
        self.ready.push_back((tag, Reply::Tuple(Incoming::copied(&tuple.name, &tuple.value))));
        Ok(true)
    }

    fn try_again(&mut self, at: usize) -> Result<bool> {
        let (tag, pattern, how) = self.waiting[at].clone();
        Ok(self.attempt(tag, &pattern, how)? && self.waiting.remove(at).is_some())
    }

    pub(super) fn reply(&mut self) -> Result<Option<(u32, Reply<'_>)>> {
        while self.ready.is_empty() && !self.waiting.is_empty() {
            let mut firsts = Vec::new();
            for (at, (_, pattern, _)) in self.waiting.iter().enumerate() {
                if firsts.len() < WATCHES && firsts.iter().all(|&(_, it)| it != pattern) {
                    firsts.push((at, pattern));
                }
            }
            let watches = Vec::from_iter(firsts.iter().map(|it| self.space.watch(it.1)));
            let ready = wait(&watches, None)?.map(|index| firsts[index].0);
            ready.map(|at| self.try_again(at)).transpose()?;
        }
        Ok(self.ready.pop_front())
    }
}
