//! Cutting input into items. No I/O happens here.

use std::collections::VecDeque;

use bytes::{Buf, Bytes, BytesMut};

use crate::limits::ITEM_BYTES;

/// The items of an input that comes in pieces.
pub struct Items {
    delimiter: u8,
    bytes: BytesMut,
    /// The lengths of the whole items at the start of `bytes`, and their sum with delimiters.
    lengths: VecDeque<usize>,
    whole: usize,
    has_ended: bool,
    fault: Option<String>,
}

impl Items {
    /// Each item ends at `delimiter`, or with the input.
    pub fn new(delimiter: u8) -> Self {
        let (bytes, lengths, whole, has_ended, fault) = Default::default();
        Self { delimiter, bytes, lengths, whole, has_ended, fault }
    }

    /// Takes more input. No bytes mean its end.
    pub fn push(&mut self, bytes: &[u8]) {
        if self.has_ended {
            return;
        }
        self.bytes.extend_from_slice(bytes);
        if bytes.is_empty() && self.bytes.len() > self.whole {
            self.bytes.extend([self.delimiter]);
        }
        loop {
            let rest = &self.bytes[self.whole..];
            let rest = &rest[..rest.len().min(ITEM_BYTES + 1)];
            match memchr::memchr2(self.delimiter, 0, rest) {
                Some(length) if rest[length] == self.delimiter => {
                    self.lengths.push_back(length);
                    self.whole += length + 1;
                    continue;
                }
                Some(_) => {
                    let remedy = "Give -0 if NULs end the items, or convert UTF-16 with iconv";
                    self.fault = Some(format!("has a NUL byte, as no argument can. {remedy}"));
                }
                None if rest.len() > ITEM_BYTES => {
                    self.fault = Some(format!("is over {ITEM_BYTES} bytes, as no argument can be"));
                }
                None => {}
            }
            self.has_ended = bytes.is_empty() || self.fault.is_some();
            return;
        }
    }

    /// How many items can be taken.
    pub fn ready(&self) -> usize {
        self.lengths.len()
    }

    /// The bytes that it holds.
    pub fn buffered(&self) -> usize {
        self.bytes.len()
    }

    /// Whether no more will become ready.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// What is wrong with the item after the last, if the input ends for that.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// The oldest that is ready.
    pub fn take(&mut self) -> Option<Bytes> {
        let length = self.lengths.pop_front()?;
        let item = self.bytes.split_to(length).freeze();
        self.bytes.advance(1);
        self.whole -= length + 1;
        Some(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(input: &[u8], delimiter: u8, piece: usize) -> (Vec<Bytes>, bool) {
        let (mut items, mut found) = (Items::new(delimiter), Vec::new());
        for piece in input.chunks(piece).chain([&[][..]]) {
            items.push(piece);
            found.extend(std::iter::from_fn(|| items.take()));
        }
        assert!(items.has_ended());
        (found, items.fault().is_some())
    }

    #[test]
    fn items_and_faults_do_not_depend_on_the_pieces() {
        let longest = "x".repeat(ITEM_BYTES);
        for piece in [997, 1 << 20] {
            let cut = |input: &str, delimiter| cut(input.as_bytes(), delimiter, piece);
            let found = |items: &[&str], fault| {
                (items.iter().map(|it| Bytes::from(it.to_string())).collect(), fault)
            };
            assert_eq!(cut("", b'\n'), found(&[], false));
            assert_eq!(cut("a\n\nb\r\nc", b'\n'), found(&["a", "", "b\r", "c"], false));
            assert_eq!(cut("a\nb\0\0", 0), found(&["a\nb", ""], false));
            assert_eq!(cut("a\nb\0c\nd\n", b'\n'), found(&["a"], true));
            assert_eq!(cut(&format!("{longest}\nb"), b'\n'), found(&[&longest, "b"], false));
            assert_eq!(cut(&format!("a\n{longest}x\nb"), b'\n'), found(&["a"], true));
        }
    }
}
