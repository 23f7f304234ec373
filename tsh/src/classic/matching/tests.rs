use std::fs::{self, File};
use std::process::Command;

use fastrand::Rng;

use super::*;

fn finds(pattern: &str, name: &str) -> bool {
    Pattern::new(Rule::Regex, pattern.as_bytes()).unwrap().matches(&Name::new(name.as_bytes()))
}

#[test]
fn an_expression_is_found_anywhere_in_the_name() {
    assert!(finds("A", "A12") && finds("row_1", "C_row_10") && finds("B*", "anything"));
    assert!(finds("*", "a*b") && !finds("*", "ab") && finds("a?", "a?") && !finds("a?", "ab"));
    assert!(finds("^row_1$", "row_1") && !finds("^row_1$", "row_10"));
    assert!(finds("^..$", "é") && finds("^a.b$", "a\nb") && !finds("^b", "a\nb"));
    assert!(finds(r"^a\{1,32767\}$", &"a".repeat(127)) && !finds(r"a\{200\}", &"a".repeat(127)));
}

#[test]
fn back_references_and_huge_expressions_are_bad_patterns() {
    for text in [r"\(a\)\1", r"a.\{40\}b", r"\(\(\(a\{99\}\)\{99\}\)\{99\}\)\{99\}"] {
        assert!(Pattern::new(Rule::Regex, text.as_bytes()).is_none(), "{text}");
    }
    assert!(finds(&format!("{}a{}", r"\(".repeat(31), r"\)".repeat(31)), "a"));
    assert!(finds(&format!("a{}", r"\+".repeat(63)), "a"));
}

/// Up to `most` of the blank-separated `parts`, with `~` for a byte that is not UTF-8.
fn text(random: &mut Rng, parts: &str, most: usize) -> Vec<u8> {
    let parts: Vec<_> = parts.split(' ').collect();
    let bytes = (0..random.usize(1..=most)).flat_map(|_| random.choice(&parts).unwrap().bytes());
    bytes.map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect()
}

fn ask_the_c_library(names: &[Vec<u8>], patterns: &[Vec<u8>]) -> String {
    let dir = tempfile::tempdir().unwrap();
    let [program, input] = ["regcomp", "input"].map(|name| dir.path().join(name));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/classic/matching/regcomp.c");
    assert!(Command::new("cc").args([source, "-o"]).arg(&program).status().unwrap().success());
    fs::write(&input, [[names, patterns].concat().join(&0), vec![0]].concat()).unwrap();
    let output = Command::new(program).stdin(File::open(input).unwrap()).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[cfg(target_env = "gnu")]
fn agrees_with_glibc() {
    let grammars = [
        r"a a b b . * * ^ $ \( \) \| \+ \? \{2\} \{,1\} \{1,\} [ab] [^a] ~",
        r"a b 1 - * ? + ( ) { } | ^ $ \. \* \[ \\ \^ \$ \} \a \w \W \s \S \< \> \b \B \` \'",
        r"[ [ [^ ] ] ] a b - - ^ \ ~ & [:alpha:] [:punct:] [:x:] [.a.] [.-.] [=b=] [: [. : .",
        r"a a\{ a\{ \{ \} \} \} , , 0 1 2 40000",
    ];
    let mut random = Rng::with_seed(7);
    let mut names: Vec<_> = (0..60).map(|_| text(&mut random, "a a b", 5)).collect();
    let letters = "a a b b 1 - * ? + ( ) { } | ^ $ . [ ] \\ & : ~ \t";
    names.extend((0..200).map(|_| text(&mut random, letters, 3)));
    names.push(Vec::new());
    let patterns: Vec<_> = (0..6000).map(|at| text(&mut random, grammars[at % 4], 7)).collect();
    let answers = ask_the_c_library(&names, &patterns);
    assert_eq!(answers.lines().count(), patterns.len());
    assert!(answers.lines().filter(|line| line.contains('1') && line.contains('0')).count() > 1000);

    let names: Vec<_> = names.iter().map(|name| Name::new(name)).collect();
    for (text, answer) in patterns.iter().zip(answers.lines()) {
        let (pattern, text) = (Pattern::new(Rule::Regex, text), text.escape_ascii());
        assert_eq!(pattern.is_none(), answer == "bad", "whether {text} is bad");
        let Some(pattern) = pattern else { continue };
        for (name, digit) in names.iter().zip(answer.chars()) {
            let is_found = pattern.matches(name);
            assert_eq!(is_found, digit == '1', "{text} on {}", name.bare().escape_ascii());
            let has = |run: &Vec<u8>| name.edged().windows(run.len()).any(|it| it == run);
            assert!(!is_found || pattern.runs.iter().all(has), "the runs of {text}");
        }
    }
}
