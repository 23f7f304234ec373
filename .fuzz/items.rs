//! The input of `sng map` is cut as by a plain split, and no item adds a word to a command.
#![no_main]

use sng_map::{Items, Template};

libfuzzer_sys::fuzz_target!(|input: (&[u8], u8, bool, Vec<Vec<u8>>, Vec<u8>)| {
    let (bytes, piece, is_null, words, placeholder) = input;
    let delimiter = if is_null { 0 } else { b'\n' };
    let (mut items, mut found) = (Items::new(delimiter), Vec::new());
    for piece in bytes.chunks(usize::from(piece) + 1).chain([&[][..]]) {
        items.push(piece);
        found.extend(std::iter::from_fn(|| items.take()));
    }
    let lines = bytes.split_inclusive(|&byte| byte == delimiter);
    let plain = Vec::from_iter(lines.map(|it| it.strip_suffix(&[delimiter]).unwrap_or(it)));
    assert_eq!(found, plain[..found.len()]);
    assert_eq!(found.len() < plain.len(), items.fault().is_some());

    let (count, template) = (words.len(), Template::new(words, placeholder));
    let _ = template.check(false);
    for item in found.iter().take(4) {
        assert!([count, count + 1].contains(&template.expand(item, 1, 1).len()));
    }
});
