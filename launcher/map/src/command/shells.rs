//! Recognising commands that are written for a shell.

const SHELLS: [&str; 17] = [
    "sh", "ash", "bash", "rbash", "dash", "ksh", "ksh93", "lksh", "mksh", "oksh", "pdksh", "posh",
    "yash", "zsh", "csh", "tcsh", "fish",
];
const OPERATORS: [&str; 10] = ["|", "||", "&&", ";", "<", ">", ">>", "2>", "&>", "2>&1"];

/// Whether this is a line for a shell, in place of a program's name.
pub fn is_line(word: &[u8]) -> bool {
    word.iter().any(|byte| b" \t\n|&;<>$`=".contains(byte))
}

pub fn is_operator(word: &[u8]) -> bool {
    OPERATORS.iter().any(|it| it.as_bytes() == word)
}

/// The place of the script in `sh -c SCRIPT`, which may follow `env`, `nice` and the like.
pub fn script(words: &[Vec<u8>]) -> Option<usize> {
    let is_shell = |word: &Vec<u8>| {
        let name = word.rsplit(|&byte| byte == b'/').next();
        SHELLS.iter().any(|it| Some(it.as_bytes()) == name)
    };
    let (mut at, mut has_script) = (words.iter().position(is_shell)? + 1, false);
    loop {
        match &words.get(at)?[..] {
            b"--rcfile" | b"--init-file" | b"--emulate" => at += 1,
            [b'-', b'-', ..] => {}
            [b'-' | b'+', letters @ ..] => {
                has_script |= letters.contains(&b'c');
                at += usize::from(letters.contains(&b'o') || letters.contains(&b'O'));
            }
            _ => return has_script.then_some(at),
        }
        at += 1;
    }
}
