//! Has `sng` parse the commands that a page shows, whether or not they can be run.

use std::fs;
use std::sync::LazyLock;

use super::page::{Page, Step};
use crate::support::{Finished, Sandbox, repository, run};

/// The help of every command, and what other programs take whose flags the manual names.
static HELP: LazyLock<String> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    let help = |command: &str| run(&mut sandbox.sng(&["help", command])).stdout;
    let overview = run(&mut sandbox.sng(&["--help"])).stdout;
    let commands = overview.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let packaging = fs::read_to_string(repository().join("launcher/package.sh")).unwrap();
    commands.map(help).chain([packaging, "cargo fuzz --sanitizer".into()]).collect()
});

/// The long flags in a text, without their values.
fn long_flags(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    words.filter(|word| word.starts_with("--") && word.len() > 2)
}

pub fn check(page: &Page, sandbox: &Sandbox) {
    // The words before `--help` are parsed, and nothing is done.
    let parse = |words: &[&str]| -> Finished { run(sandbox.sng(words).arg("--help")) };

    for step in &page.steps {
        let Step::Block(block) = step else { continue };
        for words in block.session().0.replace("\\\n", "").lines().filter_map(arguments) {
            let parsed = parse(&words.iter().map(String::as_str).collect::<Vec<_>>());
            assert!(parsed.status.success(), "{}:{}: {}", page.name, block.line, parsed.stderr);
        }
    }

    // Inline code has placeholders for values, so only the names are looked at.
    for span in &page.spans {
        if span.starts_with('-') {
            let unknown = long_flags(span).find(|flag| !long_flags(&HELP).any(|it| it == *flag));
            assert_eq!(unknown, None, "{}: no command has this flag", page.name);
        }
        let Some(words) = span.strip_prefix("sng ").and(arguments(span)) else { continue };
        let command = words[0].as_str();
        if !command.starts_with(|it: char| it.is_ascii_lowercase()) {
            continue;
        }
        assert!(parse(&[command]).status.success(), "{}: `{span}`", page.name);
        let path = words.iter().map(String::as_str).take_while(|it| !it.starts_with('-'));
        for flag in words.iter().filter(|word| word.starts_with('-')) {
            let said = parse(&path.clone().chain([flag.as_str()]).collect::<Vec<_>>()).stderr;
            assert!(!said.contains("unexpected argument '-"), "{}: `{span}`: {said}", page.name);
        }
    }
}

/// What follows `sng` in a line of shell, less what it passes to other programs.
fn arguments(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line)?;
    let is_command = |at: &usize| *at == 0 || !words[at - 1].starts_with('-');
    let start = (0..words.len()).filter(|at| words[*at] == "sng").find(is_command)?;
    let is_operator = |word: &str| word.contains(['|', '&', ';', '<', '>']) && !word.contains(' ');
    let is_own = |word: &&String| *word != "--" && !is_operator(word);
    let own: Vec<_> = words[start + 1..].iter().take_while(is_own).cloned().collect();
    // These would take `--help` for a word of their own.
    own.first()
        .is_some_and(|command| !["cc", "help", "map"].contains(&command.as_str()))
        .then_some(own)
}
