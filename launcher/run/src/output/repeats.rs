//! Drops the lines of one stream that a replacement prints again.
//!
//! Lines are counted. The latest are also compared, since a predecessor's last words may be ones
//! that its replacement never says. In doubt, a line is repeated rather than lost.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};

use sng_wire::journal::Past;
use sng_wire::journal::marks::Mark;

use crate::limits::{COMPARED_BYTES, COMPARED_LINES};

/// How a replacement's next line is judged. A number is that of the line which it should repeat.
#[derive(Clone, Copy)]
enum Mode {
    /// It repeats each line.
    Counting(u64),
    /// It will skip work, and may not say when.
    Wary(u64),
    /// It repeats some lines, from anywhere.
    Skipping,
    /// It may repeat the last few lines.
    Seeking,
    /// It has begun to.
    Following(u64),
}

#[derive(Clone)]
struct Replay {
    mode: Mode,
    /// Its unfinished line, which has not been passed on.
    line: Vec<u8>,
}

#[derive(Default)]
pub struct Repeats {
    /// The number of whole lines, and the hashes of the first and of the latest.
    count: u64,
    first: Vec<u64>,
    latest: VecDeque<u64>,
    /// The unfinished line after them, which has been passed on.
    tail: Vec<u8>,
    /// Where the last two commits were. A module may die before it has made the later one.
    commits: [Option<(u64, Replay)>; 2],
    /// The commit that the replacement will go on from.
    awaited: Option<u64>,
    replay: Option<Replay>,
}

impl Repeats {
    pub fn restart(&mut self, past: &Past) {
        self.awaited = (past.commits > 0 && !past.has_skipped_tasks).then_some(past.commits);
        let is_counted =
            !past.has_skipped_tasks && (past.commits == 0 || self.commit(past.commits).is_some());
        let mode = if is_counted { Mode::Counting(0) } else { Mode::Wary(0) };
        self.replay = Some(Replay { mode, line: Vec::new() });
    }

    fn commit(&self, number: u64) -> Option<&Replay> {
        self.commits.iter().flatten().find(|it| it.0 == number).map(|it| &it.1)
    }

    /// Returns the number of the commit whose place this is, if it is one's.
    pub fn mark(&mut self, mark: Mark) -> Option<u64> {
        match mark {
            Mark::Committing(number) => {
                let here = self.replay.clone().filter(|it| matches!(it.mode, Mode::Counting(_)));
                let end = || Replay { mode: Mode::Counting(self.count), line: self.tail.clone() };
                let here = here.unwrap_or_else(end);
                if self.commits[1].as_ref().is_some_and(|last| last.0 != number) {
                    self.commits.swap(0, 1);
                }
                self.commits[1] = Some((number, here));
                return Some(number);
            }
            Mark::Restored(number) if self.awaited.take() == Some(number) => {
                self.replay = self.commit(number).cloned();
                // Its mark was lost with a host, and so all that has come precedes it.
                if self.replay.is_none() {
                    return self.mark(Mark::Committing(number));
                }
            }
            Mark::Restored(_) => {}
            Mark::Skipping | Mark::CaughtUp => {
                let mode = if mark == Mark::Skipping { Mode::Skipping } else { Mode::Seeking };
                let line = self.replay.take().map_or_else(|| self.tail.clone(), |it| it.line);
                self.replay = Some(Replay { mode, line });
            }
        }
        None
    }

    /// Appends what is new in `bytes` to `fresh`.
    pub fn push(&mut self, mut bytes: &[u8], fresh: &mut Vec<u8>) {
        while !bytes.is_empty() {
            let held = self.replay.as_ref().map_or(&self.tail, |it| &it.line).len();
            let fits = &bytes[..bytes.len().min(COMPARED_BYTES - held)];
            let length = fits.iter().position(|&it| it == b'\n').map_or(fits.len(), |at| at + 1);
            let piece;
            (piece, bytes) = bytes.split_at(length);
            match self.replay.take() {
                None => self.append(piece, fresh),
                Some(mut replay) => {
                    replay.line.extend_from_slice(piece);
                    self.replay = self.judge(replay, fresh);
                }
            }
        }
    }

    /// No more is to come, so an unfinished line cannot turn out to be a repeat.
    pub fn finish(&mut self, fresh: &mut Vec<u8>) {
        if let Some(Replay { line, .. }) = self.replay.take() {
            self.join(&line, fresh);
        }
    }

    /// Returns what is left of the replay.
    fn judge(&mut self, replay: Replay, fresh: &mut Vec<u8>) -> Option<Replay> {
        let Replay { mode, line } = &replay;
        if matches!(*mode, Mode::Counting(at) | Mode::Wary(at) | Mode::Following(at) if at == self.count)
        {
            return (!self.join(line, fresh)).then_some(replay);
        }
        if !is_whole(line) {
            return Some(replay);
        }
        let hash = hash(line);
        let next = match *mode {
            Mode::Counting(at) => {
                if let Some(known) = self.latest_mut(at).filter(|known| **known != hash) {
                    *known = hash;
                    self.end_tail(fresh);
                    fresh.extend_from_slice(line);
                }
                Some(Mode::Counting(at + 1))
            }
            Mode::Wary(at) => {
                (only_place(&self.first, hash) == Some(at)).then_some(Mode::Wary(at + 1))
            }
            Mode::Skipping => {
                if !self.first.contains(&hash) && !self.latest.contains(&hash) {
                    self.join(line, fresh);
                }
                Some(Mode::Skipping)
            }
            Mode::Seeking => {
                only_place(&self.latest, hash).map(|at| Mode::Following(self.forgotten() + at + 1))
            }
            Mode::Following(at) => {
                self.latest_mut(at).is_some_and(|it| *it == hash).then_some(Mode::Following(at + 1))
            }
        };
        if next.is_none() {
            self.join(line, fresh);
        }
        next.map(|mode| Replay { mode, line: Vec::new() })
    }

    /// Puts a replacement's line after all others. False if it is so far only a part of the tail.
    fn join(&mut self, line: &[u8], fresh: &mut Vec<u8>) -> bool {
        if line.len() < self.tail.len() && self.tail.starts_with(line) {
            return false;
        }
        if !line.starts_with(&self.tail) {
            self.end_tail(fresh);
        }
        self.append(&line[self.tail.len()..], fresh);
        true
    }

    /// The replacement is not going to finish its predecessor's last line.
    fn end_tail(&mut self, fresh: &mut Vec<u8>) {
        if !std::mem::take(&mut self.tail).is_empty() {
            fresh.push(b'\n');
        }
    }

    fn append(&mut self, piece: &[u8], fresh: &mut Vec<u8>) {
        fresh.extend_from_slice(piece);
        self.tail.extend_from_slice(piece);
        if !is_whole(&self.tail) {
            return;
        }
        let hash = hash(&self.tail);
        self.tail.clear();
        self.count += 1;
        if self.first.len() < COMPARED_LINES {
            self.first.push(hash);
        }
        if self.latest.len() == COMPARED_LINES {
            self.latest.pop_front();
        }
        self.latest.push_back(hash);
    }

    /// The number of lines before the latest.
    fn forgotten(&self) -> u64 {
        self.count - self.latest.len() as u64
    }

    fn latest_mut(&mut self, line: u64) -> Option<&mut u64> {
        let index = line.checked_sub(self.forgotten())?;
        self.latest.get_mut(usize::try_from(index).ok()?)
    }
}

fn is_whole(line: &[u8]) -> bool {
    line.ends_with(b"\n") || line.len() == COMPARED_BYTES
}

fn hash(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line);
    hasher.finish()
}

/// A line that has come several times may well come again, and so is no sign of a repeat.
fn only_place<'a>(hashes: impl IntoIterator<Item = &'a u64>, hash: u64) -> Option<u64> {
    let mut places = (0..).zip(hashes).filter(|it| *it.1 == hash).map(|it| it.0);
    places.next().filter(|_| places.next().is_none())
}
