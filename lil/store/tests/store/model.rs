//! What a space means, said as plainly as possible.

use sng_store::pattern::matches;
use sng_store::{Ask, Form};

use crate::rig::Tuple;

/// The tuples, oldest first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Space(pub Vec<Tuple>);

pub fn is_match(pattern: &str, name: &str) -> bool {
    matches(pattern.as_bytes(), name.as_bytes())
}

/// Whether an ask is given a value of this length, and whether that then leaves the space.
pub fn effect(ask: Ask, len: usize) -> (bool, bool) {
    let is_given = ask.form == Form::Cut || ask.form == Form::Whole && len <= ask.limit as usize;
    (is_given, is_given && ask.takes)
}

impl Space {
    /// True if it has replaced one.
    pub fn put(&mut self, name: &str, value: &[u8]) -> bool {
        let same = self.0.iter_mut().find(|it| it.0 == name).map(|it| it.1 = value.to_vec());
        if same.is_none() {
            self.0.push((name.into(), value.to_vec()));
        }
        same.is_some()
    }

    pub fn fetch(&mut self, pattern: &str, ask: Ask) -> Option<Tuple> {
        let at = self.0.iter().position(|it| is_match(pattern, &it.0))?;
        Some(if effect(ask, self.0[at].1.len()).1 { self.0.remove(at) } else { self.0[at].clone() })
    }

    pub fn count(&self, pattern: &str) -> u64 {
        self.0.iter().filter(|it| is_match(pattern, &it.0)).count() as u64
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|it| it.1.len() as u64).sum()
    }
}
