//! Compares the output that a page shows with the real one.

const UNITS: [&str; 8] = ["ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB"];

/// The first shown line that is not in `output` after those before it.
pub fn missing<'a>(shown: &[&'a str], output: &str, is_timed: bool) -> Option<&'a str> {
    let mut printed = output.lines().map(|line| plain(line, is_timed));
    let mut lines = shown.iter().copied().filter(|line| !matches!(line.trim(), "" | "..."));
    lines.find(|line| !printed.any(|printed| fits(&plain(line, is_timed), &printed)))
}

/// A line with single blanks, and `#` for each number that may differ.
fn plain(line: &str, is_timed: bool) -> String {
    let is_digit = |it: char| it.is_ascii_digit();
    let mut words: Vec<&str> = Vec::new();
    for word in line.split_whitespace() {
        let last = words.last().copied();
        let is_unit = UNITS.contains(&word.trim_end_matches(['.', ',', ')']));
        if (is_timed || last == Some("Elapsed")) && word.contains(is_digit) {
            words.push("#");
        } else if !(is_unit && last == Some("#")) {
            words.push(word);
        }
    }
    words.join(" ")
}

fn fits(pattern: &str, line: &str) -> bool {
    let Some((head, tail)) = pattern.split_once("...") else { return pattern == line };
    let Some(rest) = line.strip_prefix(head) else { return false };
    (0..=rest.len()).filter_map(|start| rest.get(start..)).any(|end| fits(tail, end))
}

#[test]
fn only_what_may_differ_is_overlooked() {
    let output = "sum = 385\ntook  980 ms, on vm\nElapsed [0] Seconds.\n";
    assert_eq!(missing(&["sum = 385", "...", "Elapsed [2] Seconds."], output, false), None);
    assert_eq!(missing(&["took 1.2 s, on ..."], output, true), None);
    assert_eq!(missing(&["sum = 384"], output, false), Some("sum = 384"));
    assert_eq!(missing(&["took 1 s, at ..."], output, true), Some("took 1 s, at ..."));
    assert_eq!(missing(&["took ...", "sum = 385"], output, false), Some("sum = 385"));
}
