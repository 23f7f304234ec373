//! Asking which lines to act on, when the command line does not say.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use sng_hosts::edit::{Action, choose};
use sng_hosts::file::Target;
use sng_plan::HostsFile;

use super::listing::write_list;
use crate::commands::output::print;

/// The key that picks an action, its name, and the action. Without one, a tag is asked for.
type Offer<'a> = (&'a str, &'a str, Option<Action>);

/// Lists the lines and asks what to do with which, until the answer is `c` or the input ends.
/// The file is not locked while the user thinks.
pub fn converse(target: &Target, offers: &[Offer]) -> anyhow::Result<()> {
    let menu: String = offers.iter().map(|(key, name, _)| format!("{key} ({name}), ")).collect();
    let mut answers = Answers::default();
    loop {
        let shown = target.read()?;
        print(|out| write_list(out, &shown))?;
        let Some(key) = answers.ask(&format!("{menu}c (continue)? "))? else { return Ok(()) };
        let picks =
            |(short, name, _): &&Offer| [*short, *name].contains(&key.to_lowercase().as_str());
        let step = match offers.iter().find(picks) {
            Some((_, _, action)) => act(target, &shown, action.clone(), &mut answers),
            None if key.to_lowercase().starts_with(['c', 'q']) => return Ok(()),
            None => Err(anyhow::anyhow!("expected {menu}or c, found {key:?}")),
        };
        match step {
            // A person can try again, but a script's later answers would be out of step.
            Err(error) if io::IsTerminal::is_terminal(&io::stdin()) => {
                answers.typed_ahead.clear();
                let _ = writeln!(io::stderr(), "sng: {error:#}");
            }
            step => step?,
        }
    }
}

fn act(
    target: &Target,
    shown: &HostsFile,
    action: Option<Action>,
    answers: &mut Answers,
) -> anyhow::Result<()> {
    let mut ask = |question| answers.ask(question)?.context("the input ended; nothing was changed");
    let (from, to) = (ask("From line? ")?, ask("To line? ")?);
    let is_number = |word: &String| word.parse::<usize>().is_ok();
    ensure!(is_number(&from) && is_number(&to), "expected two numbers, found {from:?} and {to:?}");
    let lines = choose(shown, &[format!("{from}-{to}")])?;
    let action = action.map_or_else(|| ask("Tag? ").map(Action::Tag), Ok)?;
    let outcome = target.edit_existing(|file| action.apply_as_listed(file, shown, &lines))?;
    print(|out| writeln!(out, "{outcome}"))
}

/// Standard input as words, so that answers may come one to a line or several.
#[derive(Default)]
struct Answers {
    /// Last first.
    typed_ahead: Vec<String>,
}

impl Answers {
    fn ask(&mut self, question: &str) -> anyhow::Result<Option<String>> {
        while self.typed_ahead.is_empty() {
            let _ = write!(io::stderr(), "{question}");
            let mut line = String::new();
            if io::stdin().read_line(&mut line).context("cannot read the answer")? == 0 {
                let _ = writeln!(io::stderr());
                return Ok(None);
            }
            self.typed_ahead = line.split_whitespace().rev().map(String::from).collect();
        }
        Ok(self.typed_ahead.pop())
    }
}
