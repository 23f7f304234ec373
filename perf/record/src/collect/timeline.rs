//! A timeline of bounded size: the longer it grows, the more of its short spans are joined.

use crate::Span;
use crate::limits::THREAD_SPANS;

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) spans: Vec<Span>,
    /// A span that is shorter takes in the next.
    grain_ns: u64,
}

impl Timeline {
    /// Adds a span that starts where the last one ended.
    pub(super) fn push(&mut self, span: Span) {
        if !self.spans.last_mut().is_some_and(|last| absorb(last, &span, self.grain_ns)) {
            self.spans.push(span);
            self.grain_ns = self.grain_ns.max(fit(&mut self.spans, THREAD_SPANS));
        }
    }
}

/// If there are more than `limit` spans, joins them to half as many or so. Returns the grain used.
pub(super) fn fit(spans: &mut Vec<Span>, limit: usize) -> u64 {
    if spans.len() <= limit {
        return 0;
    }
    let length = spans.iter().map(Span::length_ns).fold(0, u64::saturating_add);
    let grain_ns = length / (limit / 2) as u64 + 1;
    spans.dedup_by(|next, last| absorb(last, next, grain_ns));
    grain_ns
}

fn absorb(last: &mut Span, next: &Span, grain_ns: u64) -> bool {
    let is_short = last.length_ns() < grain_ns;
    if is_short {
        last.computing_ns += next.computing_ns;
        last.transfer_ns += next.transfer_ns;
        last.waiting_ns += next.waiting_ns;
        last.task_ns += next.task_ns;
        last.tasks = last.tasks.saturating_add(next.tasks);
    }
    is_short
}
