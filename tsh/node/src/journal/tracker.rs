//! A worker's side of its journals: which tasks have ended, and telling the homes so.

use super::marks::{Cut, Mark, stamp};
use crate::tasks::{Key, Name, PATTERNS, Tasks, hash};

/// The takes by one of the patterns that [`Tasks`] tells apart.
#[derive(Clone, Copy, Default)]
struct Series {
    /// The place of the first.
    first: u64,
    /// The hashes of the very bytes that the first and the last asked for.
    first_pattern: u64,
    last_pattern: u64,
}

/// Follows the calls of one thread.
#[derive(Default)]
pub struct Tracker {
    tasks: Tasks,
    series: [Series; PATTERNS],
    /// The last get.
    asked: (Key, u64),
    takes: u64,
    cut: Cut,
    ends_no_tasks: bool,
}

impl Tracker {
    /// The number that all further spaces share. No task is looked for in them.
    pub const OTHER_SPACES: u8 = u8::MAX;

    /// Keeps the open task open for good.
    pub fn end_no_tasks(&mut self) {
        self.ends_no_tasks = true;
    }

    /// A get is about to be made in the space with this number.
    ///
    /// A replacement will skip from its first get with this pattern to this one. So the bytes must
    /// be the same, or it could not know what to ask for. And of nested loops, only the outer one
    /// can be entered anew.
    #[inline]
    pub fn asks(&mut self, space: u8, pattern: &[u8]) {
        let (key, exact) = (Key::new(space, pattern), hash(pattern));
        self.asked = (key, exact);
        if let Some(series) = self.tasks.answered(key).map(|number| self.series[number])
            && !self.ends_no_tasks
            && space != Self::OTHER_SPACES
            && series.first_pattern == exact
            && series.last_pattern == exact
            && (self.cut.first == 0 || series.first <= self.cut.first)
        {
            self.cut = Cut { first: series.first, open: self.takes + 1 };
        }
    }

    /// The answer to that get has come: the name of a tuple, or a miss. `told` is its connection's.
    #[inline]
    pub fn got(&mut self, name: Option<&[u8]>, told: &mut Told) {
        let (key, exact) = self.asked;
        let number = self.tasks.get(key, name.map(Name::new)).map(|(number, _)| number);
        if name.is_none() {
            return;
        }
        self.takes += 1;
        told.takes += 1;
        if let Some(series) = number.map(|number| &mut self.series[number]) {
            if series.first == 0 {
                (series.first, series.first_pattern) = (self.takes, exact);
            }
            series.last_pattern = exact;
        }
    }

    /// A put is about to be made.
    #[inline]
    pub fn puts(&mut self, space: u8, name: &[u8]) {
        self.tasks.put(space, Name::new(name), |_, _| ());
    }

    /// The stamp for the next request on a connection, or else a mark to send ahead of it.
    #[inline]
    pub fn tell(&self, told: &mut Told) -> Result<u8, Mark> {
        let Self { takes, cut, .. } = *self;
        let before = std::mem::replace(told, Told { takes, cut });
        let kind = match cut {
            _ if cut == before.cut => Some(stamp::SAME),
            _ if cut.first != before.cut.first => None,
            _ if cut.open == takes => Some(stamp::LAST_OPENED),
            _ => (cut.open == takes + 1).then_some(stamp::NEXT_OPENS),
        };
        match kind.filter(|_| before.takes == takes) {
            Some(kind) => Ok(kind | takes.to_le_bytes()[0] & stamp::TAKES),
            None => Err(Mark {
                takes: takes.into(),
                reserved: 0.into(),
                first: cut.first.into(),
                open: cut.open.into(),
            }),
        }
    }
}

/// What the home at the end of one connection knows of a thread.
#[derive(Clone, Copy, Default)]
pub struct Told {
    takes: u64,
    cut: Cut,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cut after `calls`: `<pattern=name` is a get, `<pattern=` a miss and `>name` a put.
    fn cut(calls: &str) -> (u64, u64) {
        let mut tracker = Tracker::default();
        for (_, rest) in calls.split(' ').map(|call| call.split_at(1)) {
            if let Some((pattern, name)) = rest.split_once('=') {
                tracker.asks(0, pattern.as_bytes());
                let name = Some(name.as_bytes()).filter(|name| !name.is_empty());
                tracker.got(name, &mut Told::default());
            } else {
                tracker.puts(0, rest.as_bytes());
            }
        }
        (tracker.cut.first, tracker.cut.open)
    }

    #[test]
    fn a_task_ends_when_its_get_is_repeated_after_a_put() {
        assert_eq!(cut("<t*=t1 >r1"), (0, 0));
        assert_eq!(cut("<t*=t1 >r1 <t*="), (1, 2));
        assert_eq!(cut("<probe=probe >speed <t*=t1 >r1 <t*=t2 >r2 <t*=t3"), (2, 4));
        assert_eq!(cut("<t*=t1 >r1 <t*=t2 <t*=t3 <t*=t4"), (1, 2));
    }

    #[test]
    fn put_backs_and_varying_patterns_end_nothing() {
        assert_eq!(cut("<t*=t1 <n=n >n <n=n >n <n=n"), (0, 0));
        assert_eq!(cut("<t*=t1 <n=n >n <lock=lock >x <n=n"), (0, 0));
        assert_eq!(cut("<t1=t1 >r1 <t2=t2 >r2 <t3=t3"), (0, 0));
        assert_eq!(cut("<t1_*=t1_a >r1 <t2_*=t2_a >r2 <t3_*=t3_a"), (0, 0));
    }

    #[test]
    fn the_outer_of_two_loops_has_the_tasks() {
        let job = "<j*=j1 <p*=p1 >r <p*=p2 >r";
        assert_eq!(cut(&format!("{job} {job}")), (1, 4));
    }
}
