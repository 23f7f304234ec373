//! A pattern, a newline and a name: as wildcards against a plain table, and as a regular expression.
#![no_main]

#[path = "support/classic.rs"]
mod classic;

use classic::Rule;
use sng_wire::limits::NAME_BYTES;

fn matches_by_table(pattern: &[u8], name: &[u8]) -> bool {
    // Whether the pattern so far covers each start of the name.
    let mut covers: Vec<_> = (0..=name.len()).map(|length| length == 0).collect();
    for &symbol in pattern {
        let mut next = vec![symbol == b'*' && covers[0]];
        for (at, &byte) in name.iter().enumerate() {
            next.push(match symbol {
                b'*' => next[at] || covers[at + 1],
                _ => covers[at] && (symbol == b'?' || symbol == byte),
            });
        }
        covers = next;
    }
    covers[name.len()]
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut words =
        input.splitn(2, |&byte| byte == b'\n').map(|it| &it[..it.len().min(NAME_BYTES)]);
    let [pattern, name] = [(); 2].map(|()| words.next().unwrap_or_default());
    let expected = matches_by_table(pattern, name);
    assert_eq!(sng_store::pattern::matches(pattern, name), expected);
    // In the classic protocol, a NUL ends the text.
    if !input.contains(&0) {
        assert_eq!(classic::matches(Rule::Wildcard, pattern, name), Some(expected));
        classic::matches(Rule::Regex, pattern, name);
    }
});
