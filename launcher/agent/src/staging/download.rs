//! A bundle's bytes as they arrive from the launcher.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::limits::WAITING_PIECES;

type Ask<'a> = Box<dyn FnOnce() + 'a>;

/// Nothing is sent until it is first read.
pub struct Download<'a> {
    ask: Option<Ask<'a>>,
    pieces: Receiver<Vec<u8>>,
    piece: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl<'a> Download<'a> {
    /// `ask` is told where the pieces go. An empty one is the last.
    pub fn new(ask: impl FnOnce(SyncSender<Vec<u8>>) + 'a) -> Self {
        let (sender, pieces) = mpsc::sync_channel(WAITING_PIECES);
        let ask: Ask = Box::new(move || ask(sender));
        Self { ask: Some(ask), pieces, piece: Cursor::default(), has_ended: false }
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.ask.take().into_iter().for_each(|ask| ask());
        if !self.has_ended && self.piece.position() == self.piece.get_ref().len() as u64 {
            let piece = self.pieces.recv().map_err(|_| ErrorKind::ConnectionAborted)?;
            (self.has_ended, self.piece) = (piece.is_empty(), Cursor::new(piece));
        }
        self.piece.read(buffer)
    }
}
