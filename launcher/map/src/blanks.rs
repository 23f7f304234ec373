//! `-r`: an input without its blank items.

use std::collections::VecDeque;
use std::io::{self, Read};

use crate::limits::ITEM_BYTES;

pub fn is_blank(item: &[u8]) -> bool {
    item.iter().all(u8::is_ascii_whitespace)
}

pub struct WithoutBlanks<R> {
    source: R,
    delimiter: u8,
    /// The start of an item, while that may yet prove blank.
    doubtful: Option<Vec<u8>>,
    passed: VecDeque<u8>,
}

impl<R> WithoutBlanks<R> {
    pub fn new(source: R, delimiter: u8) -> Self {
        Self { source, delimiter, doubtful: Some(Vec::new()), passed: VecDeque::new() }
    }

    /// `piece` has no delimiter, or one at its end.
    fn sift(&mut self, piece: &[u8]) {
        let text = piece.strip_suffix(&[self.delimiter]).unwrap_or(piece);
        match &mut self.doubtful {
            Some(start) if is_blank(text) && start.len() + text.len() <= ITEM_BYTES => {
                start.extend(text)
            }
            doubtful => {
                self.passed.extend(doubtful.take().unwrap_or_default());
                self.passed.extend(piece);
            }
        }
        if text.len() < piece.len() {
            self.doubtful = Some(Vec::new());
        }
    }
}

impl<R: Read> Read for WithoutBlanks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.passed.is_empty() {
            let (length @ 1.., delimiter) = (self.source.read(buffer)?, self.delimiter) else {
                return Ok(0);
            };
            buffer[..length].split_inclusive(|&it| it == delimiter).for_each(|it| self.sift(it));
        }
        self.passed.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blank_items_go_wherever_a_read_ends() {
        let input = b"\n \n a \n\r\n\nb\n\t";
        for (first, second) in (0..input.len()).map(|at| input.split_at(at)) {
            let sifted = io::read_to_string(WithoutBlanks::new(first.chain(second), b'\n'));
            assert_eq!(sifted.unwrap(), " a \nb\n");
        }
    }
}
