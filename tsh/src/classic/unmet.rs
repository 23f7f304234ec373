//! Noticing a client that expects regular expressions of a server that matches by wildcard.
//!
//! It asks for `B` to get `B0`. Any client may ask for `row_1` just before that comes, and while
//! `row_10` is there, so only a pattern that stays unmet counts.

use std::collections::VecDeque;
use std::time::Instant;

use super::limits::{UNMET_PATTERNS, UNMET_TIME};
use super::matching::{Pattern, Rule};
use super::name::Name;
use super::store::Store;

struct Suspect {
    text: Vec<u8>,
    /// It has a waiter, or has missed more than once.
    persists: bool,
    /// It was there at the last review.
    is_old: bool,
}

/// The latest patterns that missed, and that no tuple has matched since.
#[derive(Default)]
pub(super) struct Unmet {
    suspects: VecDeque<Suspect>,
    /// Whether a review could find what the last one did not.
    has_news: bool,
    next_review: Option<Instant>,
}

impl Unmet {
    pub(super) fn missed(&mut self, text: &[u8], waits: bool) {
        if has_wildcard(text) {
            return;
        }
        self.has_news = true;
        if let Some(suspect) = self.suspects.iter_mut().find(|it| it.text == text) {
            suspect.persists = true;
            return;
        }
        if self.suspects.len() == UNMET_PATTERNS {
            self.suspects.pop_front();
        }
        self.suspects.push_back(Suspect { text: text.into(), persists: waits, is_old: false });
    }

    pub(super) fn put(&mut self, name: &Name) {
        self.suspects.retain(|it| !sng_store::pattern::matches(&it.text, name.bare()));
        self.has_news = !self.suspects.is_empty();
    }

    /// When [`Unmet::review`] next has work.
    pub(super) fn next_review(&self) -> Option<Instant> {
        self.next_review
    }

    /// An unmet pattern, and a stored name that it would match as a regular expression.
    pub(super) fn review(&mut self, store: &Store, now: Instant) -> Option<(Vec<u8>, Name)> {
        if self.next_review.take_if(|due| *due <= now).is_some() {
            let mut ripe = self.suspects.iter().filter(|it| it.is_old && it.persists);
            let found = ripe.find_map(|it| {
                Some((it.text.clone(), store.best_name(&Pattern::new(Rule::Regex, &it.text)?)?))
            });
            if found.is_some() {
                return found;
            }
            self.has_news = self.suspects.iter().any(|it| !it.is_old);
            self.suspects.iter_mut().for_each(|it| it.is_old = true);
        }
        if self.has_news {
            self.next_review.get_or_insert(now + UNMET_TIME);
        }
        None
    }
}

/// Whether it was plainly written for wildcards. As a regular expression, `B*` matches every name.
fn has_wildcard(text: &[u8]) -> bool {
    text.iter().enumerate().any(|(at, byte)| match byte {
        b'*' => !matches!(text[..at].last(), Some(b'.' | b']')),
        b'?' => !matches!(text[..at].last(), Some(b'\\')),
        _ => false,
    })
}
