//! Cutting a stream at its line ends.

use crate::limits::LINE_BYTES;

/// The unfinished line of one stream.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    /// Takes more bytes and returns those that can be passed on.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        if whole == 0 {
            self.0.extend_from_slice(bytes);
            return if self.0.len() > LINE_BYTES { self.take() } else { Vec::new() };
        }
        self.0.extend_from_slice(&bytes[..whole]);
        std::mem::replace(&mut self.0, bytes[whole..].to_vec())
    }

    /// Gives up the unfinished line.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.0)
    }

    /// Its length.
    pub fn held(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_lines_pass() {
        let mut lines = Lines::default();
        assert_eq!(lines.push(b"on"), b"");
        assert_eq!(lines.push(b"e\ntwo\nthr"), b"one\ntwo\n");
        assert_eq!(lines.take(), b"thr");
    }

    #[test]
    fn a_line_is_held_up_to_the_limit() {
        let mut lines = Lines::default();
        assert_eq!(lines.push(&vec![b'x'; LINE_BYTES]), b"");
        assert_eq!(lines.push(b"x").len(), LINE_BYTES + 1);
        assert_eq!(lines.held(), 0);
    }
}
