//! What a run has printed, indexed by line so that any screen of it is found at once.

use std::collections::VecDeque;

use crate::limits::LINE_BYTES;

pub struct Output {
    limit: usize,
    text: VecDeque<u8>,
    /// Where each line that is kept starts, counted from the first byte ever printed.
    starts: VecDeque<usize>,
    dropped_lines: usize,
}

impl Output {
    /// It keeps the last lines that fit in `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, text: VecDeque::new(), starts: VecDeque::new(), dropped_lines: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let mut end = self.starts.front().unwrap_or(&0) + self.text.len();
        let mut is_new_line = self.text.back().is_none_or(|&last| last == b'\n');
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.starts.extend(is_new_line.then_some(end));
            (end, is_new_line) = (end + piece.len(), true);
        }
        self.text.extend(bytes);
        while self.size() > self.limit && self.starts.len() > 1 {
            self.text.drain(..self.starts[1] - self.starts[0]);
            self.starts.pop_front();
            self.dropped_lines += 1;
        }
        // One endless line loses its beginning.
        let excess = self.size().saturating_sub(self.limit);
        self.text.drain(..excess);
        self.starts.front_mut().into_iter().for_each(|start| *start += excess);
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.text.len() + self.starts.len() * size_of::<usize>()
    }

    /// The numbers of the lines that are kept, from 0.
    pub fn kept(&self) -> std::ops::Range<usize> {
        self.dropped_lines..self.dropped_lines + self.starts.len()
    }

    /// A line for the screen: cut if it is very long, and with no colours or control characters but
    /// tabs. Of a counter that rewrites its line, this is the last state.
    pub fn line(&self, number: usize) -> Option<String> {
        let index = number.checked_sub(self.dropped_lines)?;
        let offset = |index| self.starts.get(index).map(|start| start - self.starts[0]);
        let (start, end) = (offset(index)?, offset(index + 1).unwrap_or(self.text.len()));
        let tail = self.text.range(start..end).rev().take(LINE_BYTES).enumerate();
        let mut tail = tail.skip_while(|(_, byte)| matches!(byte, b'\n' | b'\r'));
        let start = tail.find(|&(_, &byte)| byte == b'\r').map_or(start, |(back, _)| end - back);
        let bytes = Vec::from_iter(self.text.range(start..end).take(LINE_BYTES).copied());
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        let text = text.trim_end_matches(['\n', '\r']);
        let text = text.replace(|it: char| it.is_control() && it != '\t', "\u{fffd}");
        Some(if end - start > LINE_BYTES { text + "…" } else { text })
    }

    /// All that is kept, as it was printed.
    pub fn bytes(&self) -> Vec<u8> {
        <[_; 2]>::from(self.text.as_slices()).concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(output: &Output) -> Vec<String> {
        output.kept().map(|number| output.line(number).unwrap()).collect()
    }

    #[test]
    fn lines_are_the_same_however_the_bytes_arrive() {
        let printed = b"one\n\nt\two\r\n\x1b[32m\xff\n1/2\r2/2\r\nhalf";
        for step in 1..=printed.len() {
            let mut output = Output::new(1000);
            printed.chunks(step).for_each(|chunk| output.push(chunk));
            assert_eq!(lines(&output), ["one", "", "t\two", "\u{fffd}", "2/2", "half"]);
            assert_eq!((output.bytes(), output.line(6)), (printed.into(), None));
        }
    }

    #[test]
    fn the_oldest_lines_go_and_the_others_keep_their_numbers() {
        let mut output = Output::new(3 * (4 + 8));
        (100..200).for_each(|number| output.push(format!("{number}\n").as_bytes()));
        assert_eq!((output.kept(), output.line(96)), (97..100, None));
        assert_eq!(lines(&output), ["197", "198", "199"]);
    }

    #[test]
    fn an_endless_line_is_bounded_too() {
        let mut output = Output::new(3 * LINE_BYTES);
        (0..1000).for_each(|_| output.push(&[b'x'; 100]));
        assert_eq!(output.size(), 3 * LINE_BYTES);
        assert_eq!(lines(&output), ["x".repeat(LINE_BYTES) + "…"]);
        output.push(b"\nend\n");
        assert_eq!(output.line(1).unwrap(), "end");
    }
}
