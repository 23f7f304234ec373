//! Finding a worker's tasks in its calls, for profiles and for recovery.
//!
//! A task ends when a get is repeated and its last tuple was not put back. The tuple that a thread
//! ends with is a task only if it led to a result like the one before; else it is an end marker.

/// The patterns of one thread in which tasks are looked for.
pub const PATTERNS: usize = 8;

/// The state of one of a worker's patterns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// The binding of its space.
    pub binding: u8,
    /// The tasks that a further request has ended.
    pub tasks: u64,
    /// Whether its last tuple counts as one more, should the thread end now.
    pub has_open_task: bool,
}

/// A hash that costs a few nanoseconds for the short names of tasks.
#[inline(always)]
pub fn hash(name: &[u8]) -> u64 {
    // Both halves of the product count, so that every bit of a word reaches every bit of the hash.
    #[allow(clippy::cast_possible_truncation, reason = "it takes the two halves")]
    let mix = |sum: u64, word: u64| {
        let product = u128::from(sum ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let length = mix(0, name.len() as u64);
    if let Some(&last) = name.last_chunk() {
        let words = name.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        return words.fold(mix(length, u64::from_le_bytes(last)), mix);
    }
    let word = match (name.first_chunk(), name.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
        }
        _ => name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    mix(length, word)
}

/// A tuple's name, in brief.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Name {
    hash: u64,
    /// Its first byte, with all digits alike.
    initial: u8,
}

impl Name {
    /// Abridges it.
    #[inline]
    pub fn new(name: &[u8]) -> Self {
        let initial = name.first().copied().filter(|byte| !byte.is_ascii_digit()).unwrap_or(b'0');
        Self { hash: hash(name), initial }
    }
}

/// A pattern in a space. All exact names are one pattern, and numbers in a pattern do not count.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Key {
    binding: u8,
    hash: u32,
}

impl Key {
    /// `binding` tells the module's spaces apart.
    #[inline]
    pub fn new(binding: u8, pattern: &[u8]) -> Self {
        let (mut hash, mut is_wild) = (0_u32, false);
        for &byte in pattern.iter().filter(|byte| !byte.is_ascii_digit()) {
            is_wild |= matches!(byte, b'*' | b'?');
            hash = hash.rotate_left(7) ^ u32::from(byte);
        }
        Self { binding, hash: if is_wild { hash } else { 0 } }
    }
}

/// Where a result went, and how its name began.
type Result = (u8, u8);

#[derive(Clone, Copy, Default)]
struct State {
    key: Key,
    tasks: u64,
    /// The last tuple, unless it was put back.
    held: Option<Name>,
    /// What was last put since that came, and in the task before.
    result: Option<Result>,
    last_result: Option<Result>,
}

impl State {
    #[inline]
    fn published(&self) -> Pattern {
        let has_result =
            self.result.is_some() && (self.tasks == 0 || self.result == self.last_result);
        let has_open_task = self.held.is_some() && has_result;
        Pattern { binding: self.key.binding, tasks: self.tasks, has_open_task }
    }
}

/// The tasks of one thread.
#[derive(Default)]
pub struct Tasks {
    patterns: [State; PATTERNS],
    count: usize,
}

impl Tasks {
    #[inline]
    fn number(&self, key: Key) -> Option<usize> {
        self.patterns[..self.count].iter().position(|state| state.key == key)
    }

    /// The pattern's number, if a get with it now ends a task that has put something.
    #[inline]
    pub fn answered(&self, key: Key) -> Option<usize> {
        let is_answered = |state: &State| state.held.is_some() && state.result.is_some();
        self.number(key).filter(|&number| is_answered(&self.patterns[number]))
    }

    /// Takes note of a get, and returns its pattern's number and state.
    #[inline]
    pub fn get(&mut self, key: Key, taken: Option<Name>) -> Option<(usize, Pattern)> {
        let number = self.number(key).or_else(|| {
            self.patterns.get_mut(self.count)?.key = key;
            self.count += 1;
            Some(self.count - 1)
        })?;
        let state = &mut self.patterns[number];
        if state.held.is_some() {
            state.tasks += 1;
            state.last_result = state.result;
        }
        (state.held, state.result) = (taken, None);
        Some((number, state.published()))
    }

    /// The number and state of a known pattern, while a get with it is in progress.
    pub fn asking(&self, key: Key) -> Option<(usize, Pattern)> {
        let (number, state) = self.number(key).map(|number| (number, &self.patterns[number]))?;
        Some((number, Pattern { has_open_task: state.held.is_some(), ..state.published() }))
    }

    /// Takes note of a put or a write, and gives `changed` each pattern that holds a tuple.
    #[inline]
    pub fn put(&mut self, binding: u8, name: Name, mut changed: impl FnMut(usize, Pattern)) {
        for (number, state) in self.patterns[..self.count].iter_mut().enumerate() {
            let Some(held) = state.held else { continue };
            if state.key.binding == binding && held == name {
                state.held = None;
            }
            state.result = Some((binding, name.initial));
            changed(number, state.published());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tasks of each pattern, had the thread ended after `calls`: `<pattern=name` is a get from
    /// space 0, `<pattern=` a miss, `>name` a put there and `)name` a put in space 1.
    fn count(calls: &str) -> Vec<u64> {
        let mut tasks = Tasks::default();
        for (verb, rest) in calls.split(' ').map(|call| call.split_at(1)) {
            if let Some((pattern, name)) = rest.split_once('=') {
                let name = (!name.is_empty()).then(|| Name::new(name.as_bytes()));
                tasks.get(Key::new(0, pattern.as_bytes()), name);
            } else {
                tasks.put(u8::from(verb == ")"), Name::new(rest.as_bytes()), |_, _| ());
            }
        }
        let published = tasks.patterns[..tasks.count].iter().map(State::published);
        published.map(|it| it.tasks + u64::from(it.has_open_task)).collect()
    }

    #[test]
    fn an_end_marker_is_no_task() {
        for end in ["<*=end", "<*=end >end", "<*=end )stats", "<*=end >end )r9", "<*= <*="] {
            assert_eq!(count(&format!("<*=t1 )r1 <*=t2 )r2 {end}")), [2], "{end}");
        }
        assert_eq!(count("<*=end"), [0]);
        assert_eq!(count("<*=t1 <*=t2 <*=end )sum"), [2]);
    }

    #[test]
    fn a_task_may_end_with_its_thread() {
        assert_eq!(count("<t*=t1 )9 <t*=t2 )10"), [2]);
        assert_eq!(count("<t*=t1 >r1"), [1]);
    }

    #[test]
    fn a_counter_has_no_tasks_and_varying_names_are_one_pattern() {
        assert_eq!(count("<t*=t1 <n=n >n )r1 <t*=t2 <n=n >n )r2 <t*=end"), [2, 0]);
        assert_eq!(count("<a=a )r <b=b )r <c=c"), [2]);
        assert_eq!(count("<t9_*=t9_a )r <t10_*=t10_a )r <t11_*=t11_a"), [2]);
    }

    #[test]
    fn names_of_any_length_are_told_apart() {
        let mut seen = std::collections::HashSet::new();
        for length in 1..=127 {
            for at in 0..length {
                let mut name = vec![b'a'; length];
                name[at] = b'b';
                assert!(seen.insert(hash(&name)), "{length} {at}");
            }
        }
    }
}
