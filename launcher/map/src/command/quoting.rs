//! Writing words for a person, in a form that a shell would read back.

use std::fmt::Write;

/// The most characters of an item that a message shows.
const SHOWN_CHARACTERS: usize = 200;

/// The words, on one line and with no tab.
pub fn command_line(words: &[impl AsRef<[u8]>]) -> String {
    let mut line = String::new();
    for word in words {
        line.push_str(if line.is_empty() { "" } else { " " });
        quote(word.as_ref(), &mut line);
    }
    line
}

/// One word, cut short if it is long.
pub fn shown(word: &[u8]) -> String {
    let text = command_line(&[word]);
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

fn quote(word: &[u8], line: &mut String) {
    let is_plain = |it: char| it.is_alphanumeric() || "%+,-./:=@_".contains(it);
    let is_hidden = |it: char| it.is_control() || it == '\u{feff}';
    match str::from_utf8(word) {
        Ok(text) if !text.is_empty() && text.chars().all(is_plain) => line.push_str(text),
        Ok(text) if !text.contains(is_hidden) => {
            line.extend(["'", &text.replace('\'', r"'\''"), "'"]);
        }
        _ => _ = write!(line, "$'{}'", word.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_the_same_words_back() {
        let mut words = Vec::from_iter((1..=u8::MAX).map(|byte| vec![byte, b'7']));
        words.extend(["", "it's \"é\"", "$(x)\n'\\"].map(Vec::from));
        let line = command_line(&words);
        assert!(!line.contains(['\n', '\t']));
        let script = format!(r"printf '%s\0' {line}");
        let printed = Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(printed, [words.join(&0), vec![0]].concat());
    }
}
