//! The stand-alone space's logic, which its crate keeps private.
#![allow(dead_code, reason = "the server uses more of it")]

#[path = "../../tsh/src/classic/budget.rs"]
mod budget;
#[path = "../../tsh/src/classic/connections.rs"]
mod connections;
#[path = "../../tsh/src/classic/decoder.rs"]
mod decoder;
#[path = "../../tsh/src/classic/limits.rs"]
mod limits;
#[path = "../../tsh/src/classic/matching/mod.rs"]
mod matching;
#[path = "../../tsh/src/classic/name.rs"]
mod name;
#[path = "../../tsh/src/classic/owner.rs"]
mod owner;
#[path = "../../tsh/src/classic/records.rs"]
mod records;
#[path = "../../tsh/src/classic/service.rs"]
mod service;
#[path = "../../tsh/src/classic/store/mod.rs"]
mod store;
#[path = "../../tsh/src/classic/unmet.rs"]
mod unmet;

use matching::Pattern;
pub use matching::Rule;
use name::Name;
use tsh_node::connection::Service;

/// A space, and a way to ask how much of its memory is free.
pub fn start(rule: Rule, memory: usize) -> (impl Service, impl Fn() -> usize) {
    let budget = budget::Budget::new(memory);
    (service::Classic::new(rule, budget.clone(), 3, |_| {}), move || budget.free())
}

/// `None` for a bad pattern. Panics if the space's index would hide a match.
pub fn matches(rule: Rule, pattern: &[u8], name: &[u8]) -> Option<bool> {
    let (pattern, name) = (Pattern::new(rule, pattern)?, Name::new(name));
    let has = |run: &Vec<u8>| name.edged().windows(run.len()).any(|it| it == run);
    let is_found = pattern.runs.iter().all(has) && pattern.only_name().is_none_or(|it| it == name);
    let matches = pattern.matches(&name);
    assert!(is_found || !matches);
    Some(matches)
}
