//! What a chunk costs: a fixed overhead, and a time for each item.

/// A guess at the overhead that no worker's time includes: a get and a put, and the master's work on
/// a result, which holds up every worker.
const UNTIMED_SECONDS: f64 = 20e-6;
const UNTIMED_SECONDS_PER_WORKER: f64 = 5e-6;

/// The time of a chunk, as `overhead + count * per_item`.
#[derive(Clone, Debug)]
pub(super) struct Costs {
    /// For each power of two, the quickest chunk of about that size: its items and seconds.
    quickest: [Option<(f64, f64)>; 64],
    overhead: f64,
    untimed: f64,
    /// The share of the sums below that outlives one more chunk.
    memory: f64,
    chunks: f64,
    items: f64,
    seconds: f64,
}

impl Costs {
    /// Remembers about one chunk for each worker.
    pub(super) fn new(workers: usize) -> Self {
        let memory = 1.0 - 1.0 / (workers as f64 + 1.0);
        let untimed = UNTIMED_SECONDS + UNTIMED_SECONDS_PER_WORKER * workers as f64;
        Self {
            quickest: [None; 64],
            overhead: 0.0,
            untimed,
            memory,
            chunks: 0.0,
            items: 0.0,
            seconds: 0.0,
        }
    }

    /// `count` is not 0.
    pub(super) fn record(&mut self, count: u64, seconds: f64) {
        self.chunks = self.chunks * self.memory + 1.0;
        self.items = self.items * self.memory + count as f64;
        self.seconds = self.seconds * self.memory + seconds;
        let quickest = &mut self.quickest[count.ilog2() as usize];
        if quickest.is_none_or(|(_, record)| seconds < record) {
            *quickest = Some((count as f64, seconds));
            self.overhead = self.intercept();
        }
    }

    /// Slow workers and costly items only add time, so the overhead is where a line under all the
    /// chunks meets a size of 0. Until sizes differ, it may be all of the quickest chunk's time.
    fn intercept(&self) -> f64 {
        let chunks = || self.quickest.iter().flatten();
        let Some(&(items, seconds)) = chunks().min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return 0.0;
        };
        let larger = chunks().filter(|it| it.0 >= 2.0 * items);
        let slope = larger.map(|it| (it.1 - seconds) / (it.0 - items)).reduce(f64::min);
        (seconds - items * slope.unwrap_or(0.0)).max(0.0)
    }

    /// The seconds that one more chunk costs.
    pub(super) fn overhead(&self) -> f64 {
        self.overhead + self.untimed
    }

    /// The seconds that a chunk should take. `None` until one is recorded.
    pub(super) fn expected(&self, count: u64) -> Option<f64> {
        Some(self.overhead() + count as f64 * self.per_item()?)
    }

    /// The seconds of an item lately, above 0. `None` until a chunk is recorded.
    pub(super) fn per_item(&self) -> Option<f64> {
        // Where the overhead is nearly all, what remains of a time is mostly noise.
        let working = (self.seconds - self.chunks * self.overhead).max(self.seconds * 0.1);
        (self.items > 0.0).then(|| (working / self.items).max(1e-12))
    }
}

/// The whole items in `items`. Those beyond `u64` saturate.
#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "that is its job")]
pub(super) fn whole(items: f64) -> u64 {
    items as u64
}
