//! Patterns under either rule.

mod basic_regex;

use std::rc::Rc;

use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

use super::limits::REGEX_BYTES;
use super::name::{EDGE, Name};

/// How a stand-alone space matches a pattern with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// `*` is any run of bytes, `?` is one byte, and the whole name must match.
    Wildcard,
    /// A POSIX basic regular expression, found anywhere in the name.
    Regex,
}

enum Test {
    Wildcard,
    /// Having the runs is all that it takes.
    Runs,
    /// Built in full, so that the time to try a name does not depend on the pattern.
    Automaton(Box<dense::DFA<Vec<u32>>>),
}

pub(super) struct Pattern {
    pub(super) text: Rc<[u8]>,
    /// Every match has each of these in its [`Name::edged`].
    pub(super) runs: Vec<Vec<u8>>,
    test: Test,
}

impl Pattern {
    /// `None` for a bad pattern.
    pub(super) fn new(rule: Rule, text: &[u8]) -> Option<Self> {
        let (mut runs, test) = match rule {
            Rule::Wildcard => {
                let edged = Name::new(text);
                let runs = edged.edged().split(|byte| b"*?".contains(byte));
                (runs.map(Vec::from).collect(), Test::Wildcard)
            }
            Rule::Regex => {
                let regex = basic_regex::translate(text)?;
                let test = if regex.is_plain { Test::Runs } else { compile(&regex.syntax)? };
                (regex.runs, test)
            }
        };
        runs.retain(|run| !matches!(run[..], [] | [EDGE]));
        Some(Self { text: text.into(), runs, test })
    }

    pub(super) fn matches(&self, name: &Name) -> bool {
        #[cfg(test)]
        TRIALS.set(TRIALS.get() + 1);
        match &self.test {
            Test::Wildcard => sng_store::pattern::matches(&self.text, name.bare()),
            Test::Runs => {
                self.runs.iter().all(|run| name.edged().windows(run.len()).any(|it| it == run))
            }
            Test::Automaton(automaton) => {
                let input = Input::new(name.bare()).earliest(true);
                matches!(automaton.try_search_fwd(&input), Ok(Some(_)))
            }
        }
    }

    /// The one name that matches, if the pattern spells it out.
    pub(super) fn only_name(&self) -> Option<Name> {
        let [EDGE, name @ .., EDGE] = &self.runs.first()?[..] else { return None };
        Some(Name::new(name))
    }

    /// Roughly the bytes that it takes.
    pub(super) fn memory(&self) -> usize {
        let automaton = match &self.test {
            Test::Automaton(automaton) => size_of_val(&**automaton) + automaton.memory_usage(),
            _ => 0,
        };
        automaton + 2 * self.text.len() + 64 * self.runs.len()
    }
}

fn compile(syntax: &str) -> Option<Test> {
    let limit = Some(REGEX_BYTES);
    let config = dense::Config::new().start_kind(StartKind::Unanchored).accelerate(false);
    let automaton = dense::Builder::new()
        .configure(config.dfa_size_limit(limit).determinize_size_limit(limit))
        .syntax(syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true))
        .thompson(thompson::Config::new().utf8(false).nfa_size_limit(limit))
        .build(syntax);
    Some(Test::Automaton(Box::new(automaton.ok()?)))
}

#[cfg(test)]
thread_local! {
    /// Names tried against patterns, by which tests see how the work grows.
    pub(super) static TRIALS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[cfg(test)]
mod tests;
