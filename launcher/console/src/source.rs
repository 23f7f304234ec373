//! A CSL file as the editor holds it, and back: a browser knows neither CR LF nor byte order marks.

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What the editor shows. `None` if saving that would lose something, as with other encodings.
pub fn editable(contents: &[u8]) -> Option<String> {
    let text = str::from_utf8(contents).ok().filter(|text| !text.contains('\0'))?;
    Some(with_line_feeds(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)))
}

/// The editor's `text`, written in the manner of the `old` contents.
pub fn saved(text: &str, old: &[u8]) -> Vec<u8> {
    let text = with_line_feeds(text);
    if editable(old).is_none_or(|shown| shown == text) {
        return old.into();
    }
    let mark = if old.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    let line_end = if old.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    [mark, &text.replace('\n', line_end)].concat().into()
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_line_ends_and_the_byte_order_mark() {
        let old = "\u{feff}a\r\nb\r\n".as_bytes();
        assert_eq!(editable(old).unwrap(), "a\nb\n");
        assert_eq!(saved("a\nc\n", old), "\u{feff}a\r\nc\r\n".as_bytes());
        assert_eq!(saved("a\r\nc", b"a\n"), b"a\nc");
    }

    #[test]
    fn a_file_that_was_not_or_could_not_be_edited_keeps_its_bytes() {
        assert_eq!(saved("a\nb\nc\n", b"a\r\nb\nc\r"), b"a\r\nb\nc\r");
        for old in [&b"/* caf\xe9 */"[..], b"m\0:\0"] {
            assert_eq!(editable(old), None);
            assert_eq!(saved("", old), old);
        }
    }
}
