//! Finds the finished tasks of a stateless worker's thread, which its journal need not keep.

use sng_wire::journal::{Answer, Call, Entry, Question};
use sng_wire::tasks::{Key, Name, PATTERNS, Tasks, hash};

/// The takes by one of the patterns that [`Tasks`] tells apart.
#[derive(Clone, Copy, Default)]
struct Series {
    /// Where the first begins in the journal, or the polls before it.
    start: Option<u64>,
    /// The hashes of the very bytes that the first and the last asked for.
    first_pattern: u64,
    last_pattern: u64,
}

#[derive(Default)]
pub(super) struct Tracker {
    tasks: Tasks,
    series: [Series; PATTERNS],
    /// The pattern of the gets that have just missed, and where the first of them begins.
    polls: Option<(u64, u64)>,
    /// Where the first task begins, once one has ended.
    start: Option<u64>,
    /// A replacement would lack their positions, and what their buffers hold.
    open_files: u32,
}

/// No task is looked for in further spaces, which share this number.
const OTHER_SPACES: u8 = u8::MAX;

fn space(question: &Question<'_>) -> u8 {
    question.object.try_into().unwrap_or(OTHER_SPACES)
}

impl Tracker {
    /// Whether the thread may be in a task.
    pub(super) fn has_taken(&self) -> bool {
        self.series.iter().any(|it| it.start.is_some())
    }

    /// If this get ends a task: where the first one begins. All from there on can go.
    ///
    /// A replacement will skip from its first get with this pattern to this one. So the bytes must
    /// be the same, or it could not know what to ask for. And of nested loops, only the outer one
    /// can be entered anew.
    #[inline]
    pub(super) fn ends_task(&mut self, get: &Question<'_>) -> Option<u64> {
        let series = self.series[self.tasks.answered(Key::new(space(get), get.text))?];
        let (exact, start) = (hash(get.text), series.start?);
        let is_end = space(get) != OTHER_SPACES
            && self.open_files == 0
            && [series.first_pattern, series.last_pattern] == [exact; 2]
            && self.start.is_none_or(|it| start <= it);
        is_end.then(|| self.forget_from(start))
    }

    #[inline]
    fn forget_from(&mut self, start: u64) -> u64 {
        // An inner loop's first take has gone with the task.
        for series in self.series.iter_mut().filter(|it| it.start > Some(start)) {
            series.start = None;
        }
        *self.start.insert(start)
    }

    /// Follows an entry, which begins at this position.
    #[inline]
    pub(super) fn note(&mut self, entry: &Entry<'_>, position: u64) {
        let question = &entry.question;
        match (question.call, entry.answer) {
            (Call::Get, Answer::Done) => self.took(entry, position),
            (Call::Get, Answer::Missed) => {
                self.tasks.get(Key::new(space(question), question.text), None);
                let pattern = hash(question.text) ^ u64::from(question.object);
                self.polls = self.polls.filter(|it| it.0 == pattern).or(Some((pattern, position)));
            }
            _ if !entry.is_effect() => {}
            (call, _) => {
                self.polls = None;
                match call {
                    Call::Open => self.open_files += 1,
                    Call::Shut => self.open_files = self.open_files.saturating_sub(1),
                    Call::Put => {
                        self.tasks.put(space(question), Name::new(question.text), |_, _| ())
                    }
                    Call::Send | Call::Write => {
                        self.tasks.put(OTHER_SPACES, Name::new(b""), |_, _| ())
                    }
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn took(&mut self, Entry { question, name, .. }: &Entry<'_>, position: u64) {
        let (key, exact) = (Key::new(space(question), question.text), hash(question.text));
        let polls = self.polls.take().filter(|it| it.0 == exact ^ u64::from(question.object));
        if let Some((number, _)) = self.tasks.get(key, Some(Name::new(name))) {
            let series = &mut self.series[number];
            if series.start.is_none() {
                series.start = Some(polls.map_or(position, |it| it.1));
                series.first_pattern = exact;
            }
            series.last_pattern = exact;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is left of `calls`: `<pattern=name` is a get, `<pattern=` a miss, `>name` a put, and `(`
    /// and `)` open and close a file.
    fn kept(calls: &str) -> String {
        let (mut tracker, mut kept) = (Tracker::default(), Vec::new());
        for word in calls.split(' ') {
            let (text, name) = word[1..].split_once('=').unwrap_or((&word[1..], "-"));
            let kinds = [('<', Call::Get), ('>', Call::Put), ('(', Call::Open), (')', Call::Shut)];
            let call = kinds.into_iter().find(|it| word.starts_with(it.0)).unwrap().1;
            let question = Question { call, object: 0, text: text.as_bytes() };
            if let Some(start) = (call == Call::Get).then(|| tracker.ends_task(&question)).flatten()
            {
                kept.truncate(start.try_into().unwrap());
            }
            let answer = if name.is_empty() { Answer::Missed } else { Answer::Done };
            let entry = Entry { name: name.as_bytes(), ..Entry::new(question, answer) };
            tracker.note(&entry, kept.len() as u64);
            kept.push(word);
        }
        kept.join(" ")
    }

    #[test]
    fn a_task_ends_when_its_get_is_repeated_after_a_put() {
        assert_eq!(kept("<t*=t1 >r1 <t*="), "<t*=");
        assert_eq!(kept("<p=p >speed <t*=t1 >r1 <t*=t2 >r2 <t*=t3"), "<p=p >speed <t*=t3");
        assert_eq!(kept("<t*=t1 >r1 <t*=t2 <t*=t3 <t*=t4"), "<t*=t2 <t*=t3 <t*=t4");
        assert_eq!(kept("<t*= <t*= <t*=t1 ( >r1 ) <t*=t2"), "<t*=t2");
    }

    #[test]
    fn put_backs_varying_patterns_and_open_files_end_nothing() {
        for calls in [
            "<t*=t1 <n=n >n <n=n >n <n=n",
            "<t*=t1 <n=n >n <lock=lock >x <n=n",
            "<t1=t1 >r1 <t2=t2 >r2 <t3=t3",
            "<t1_*=t1_a >r1 <t2_*=t2_a >r2 <t3_*=t3_a",
            "( <t*=t1 >r1 <t*=t2",
        ] {
            assert_eq!(kept(calls), calls);
        }
    }

    #[test]
    fn the_outer_of_two_loops_has_the_tasks() {
        let job = "<j*=j1 <p*=p1 >r <p*=p2 >r";
        assert_eq!(kept(&format!("{job} {job}")), job);
    }
}
