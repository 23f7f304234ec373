//! The paths that a shell script mentions. Scripts in other languages are read the same way.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::source::{Need, Needs};

/// These act on a symbolic link, and not on what it leads to.
const FILE_COMMANDS: [&str; 7] = ["cp", "mv", "rm", "tar", "cpio", "rsync", "find"];

pub fn read(text: &[u8]) -> Needs {
    let mut needs = Needs::default();
    let has = |word: &[u8]| text.windows(word.len()).any(|it| it == word);
    let may_move = has(b"cd ") && (has(b"$0") || has(b"${0") || has(b"BASH_SOURCE"));
    let lines = text.split(|&byte| byte == b'\n').filter(|it| !it.trim_ascii().starts_with(b"#"));
    for line in lines {
        let mut previous = Vec::new();
        for word in words(line) {
            let (start, path) = split(&word);
            let command = word.rsplit(|byte| b"/(`".contains(byte)).next();
            let file_command = FILE_COMMANDS.into_iter().find(|it| Some(it.as_bytes()) == command);
            needs.file_command = needs.file_command.or(file_command);
            let need = match (&previous[..], PathBuf::from(OsStr::from_bytes(path))) {
                (b"." | b"source", path) => Some(Need::Sourced(path)),
                (b"-m", _) => {
                    Some(Need::Module(String::from_utf8_lossy(path).split('.').collect()))
                }
                // A bare word is a command on the `PATH`.
                _ if start.is_empty() && !path.iter().any(|byte| b"./".contains(byte)) => None,
                (_, path) => Some(Need::Code(path)),
            };
            match start {
                _ if path.starts_with(b"/") => {}
                b"$HOME" | b"${HOME}" => {}
                b"" if may_move => {
                    needs.beside.extend(need.clone());
                    needs.in_directory.extend(need);
                }
                b"" | b"$PWD" | b"${PWD}" | b"$(pwd)" => needs.in_directory.extend(need),
                _ => needs.beside.extend(need),
            }
            // The path of `. $(dirname $0)/file` is in a later word.
            if !word.starts_with(b"$(") || word.contains(&b'/') {
                previous = word;
            }
        }
    }
    needs
}

/// The words of a line, without their quotes.
fn words(line: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut quote) = (vec![Vec::new()], None);
    for &byte in line {
        match (byte, quote) {
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, Some(open)) if byte == open => quote = None,
            (b' ' | b'\t' | b'\r' | b';' | b'&' | b'|' | b'<' | b'>' | b'=', None) => {
                words.push(Vec::new());
            }
            _ => words.last_mut().into_iter().for_each(|word| word.push(byte)),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// What the shell computes of a word, and the path that follows it.
fn split(word: &[u8]) -> (&[u8], &[u8]) {
    let computed = word.windows(2).rposition(|it| matches!(it, b")/" | b"}/" | b"`/"));
    let after = computed.max(word.iter().rposition(|&byte| byte == b'$'));
    let slash = after.and_then(|at| Some(at + word[at..].iter().position(|&it| it == b'/')?));
    let (start, path) = slash.map_or((&[][..], word), |at| (&word[..at], &word[at + 1..]));
    let is_bracket = |byte: &u8| b"()`".contains(byte);
    (start, path.split(is_bracket).find(|it| !it.is_empty()).unwrap_or_default())
}
