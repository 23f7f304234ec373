//! A run on this process's standard streams.

mod keyboard;
mod logs;
mod status_line;
mod streams;

use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::stat::{SFlag, fstat};
use nix::unistd::{getpgrp, tcgetpgrp};

use self::keyboard::Keyboard;
pub use self::logs::Logs;
use self::streams::write_to;
use crate::{Observer, Outcome, Progress, Stream, Verdict};

/// Prints a run as `sng prun` does: modules' output on its own stream, messages on standard error,
/// live progress if that is a terminal, and the closing line.
pub struct Terminal {
    /// Whether the closing line is left out.
    pub is_quiet: bool,
    /// Whether each line starts with the name of its writer.
    pub tags: bool,
    /// Where modules' output goes as well.
    pub logs: Option<Logs>,
    application: String,
    /// Both streams lead to the same place, and so share their last line.
    merged: bool,
    shows_progress: bool,
    progress_visible: bool,
    /// For each stream, who left its last line unfinished.
    unfinished: [Option<String>; 2],
    /// The user's Enter has ended the terminal's last line.
    entered: Arc<AtomicBool>,
}

/// The writer of our own lines. No module has this name.
const LAUNCHER: &str = "";

impl Terminal {
    /// For a run of the named application.
    pub fn new(application: &str) -> Self {
        let [out, err] = [fstat(io::stdout()).ok(), fstat(io::stderr()).ok()];
        let merged =
            out.zip(err).is_some_and(|(a, b)| (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino));
        // The reader of a pipe may write to the terminal too, at moments that we cannot know.
        let piped = out.is_some_and(|out| {
            let kind = SFlag::from_bits_truncate(out.st_mode) & SFlag::S_IFMT;
            kind == SFlag::S_IFIFO || kind == SFlag::S_IFSOCK
        });
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self {
            is_quiet: false,
            tags: false,
            logs: None,
            application: application.into(),
            merged,
            shows_progress: io::stderr().is_terminal() && !piped && !dumb,
            progress_visible: false,
            unfinished: [None, None],
            entered: Arc::default(),
        }
    }

    /// Standard input, which waits instead of being stopped while the process is in the background.
    pub fn input(&self) -> impl Read + Send + 'static {
        Keyboard::new(Arc::clone(&self.entered))
    }

    /// Whether progress is shown unasked.
    pub fn shows_progress(&self) -> bool {
        self.shows_progress
    }

    /// Draws a line of ASCII below the output, on a standard error that is a terminal.
    pub fn show_status(&mut self, text: String) {
        let stderr = io::stderr();
        if !in_background(stderr.as_fd()) && self.last_writer(Stream::Err).is_none() {
            let columns = rustix::termios::tcgetwinsize(&stderr).map_or(0, |size| size.ws_col);
            // A terminal that was never given a size says 0.
            let width = if columns == 0 { 80 } else { columns };
            let _ = write_to(Stream::Err, status_line::draw(text, width.into()).as_bytes());
            self.progress_visible = true;
        }
    }

    fn last_writer(&mut self, stream: Stream) -> &mut Option<String> {
        if self.entered.swap(false, Ordering::Relaxed) {
            let on_screen = [io::stdout().is_terminal(), io::stderr().is_terminal()];
            for (writer, _) in self.unfinished.iter_mut().zip(on_screen).filter(|it| it.1) {
                *writer = None;
            }
        }
        &mut self.unfinished[usize::from(stream == Stream::Err && !self.merged)]
    }

    fn erase_progress(&mut self) {
        if std::mem::take(&mut self.progress_visible) {
            let _ = write_to(Stream::Err, status_line::ERASE.as_bytes());
        }
    }

    fn show(&mut self, source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if stream == Stream::Err
            || self.merged
            || self.progress_visible && io::stdout().is_terminal()
        {
            self.erase_progress();
        }
        let writer = (!bytes.ends_with(b"\n")).then(|| source.to_owned());
        let last = std::mem::replace(self.last_writer(stream), writer);
        let goes_on = last.as_deref() == Some(source);
        if last.is_some() && !goes_on {
            write_to(stream, b"\n")?;
        }
        if !self.tags || source == LAUNCHER {
            return write_to(stream, bytes);
        }
        let mut tagged = Vec::new();
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            if index > 0 || !goes_on {
                tagged.extend(source.bytes().chain(*b": "));
            }
            tagged.extend_from_slice(line);
        }
        write_to(stream, &tagged)
    }
}

impl Observer for Terminal {
    fn output(&mut self, source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        // Past `ulimit -f`, a write is to fail and not to kill this process.
        let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
        let logged = self.logs.as_mut().map_or(Ok(()), |logs| logs.append(source, stream, bytes));
        logged.and(self.show(source, stream, bytes))
    }

    fn notice(&mut self, text: &str) {
        let _ = self.show(LAUNCHER, Stream::Err, format!("sng: {text}\n").as_bytes());
    }

    fn is_interactive(&self) -> bool {
        io::stdout().is_terminal() || io::stdin().is_terminal()
    }

    fn progress(&mut self, progress: &Progress) {
        if self.shows_progress {
            self.show_status(status_line::text(progress));
        }
    }

    fn suspended(&mut self) {
        self.erase_progress();
    }

    fn ended(&mut self, outcome: &Outcome) {
        self.erase_progress();
        if outcome.verdict == Verdict::Completed && !self.is_quiet {
            let (name, seconds) = (&self.application, outcome.elapsed.as_secs());
            let line = format!("== ({name}) completed. Elapsed [{seconds}] Seconds.\n");
            // All the modules' output has been delivered, so a reader that has left missed none.
            let _ = self.show(LAUNCHER, Stream::Out, line.as_bytes());
        }
    }
}

fn in_background(terminal: BorrowedFd) -> bool {
    tcgetpgrp(terminal).is_ok_and(|foreground| foreground != getpgrp())
}
