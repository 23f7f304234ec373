//! The children's output pipes, read in turn and only as fast as the launcher shows them.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, ErrorKind, PipeWriter, Read};
use std::time::Instant;

use mio::{Interest, Registry, Token};

use crate::limits::{OUTPUT_WINDOW, PROMPT_TIME, READ_BYTES, UNFINISHED_BYTES};
use crate::lines::Lines;
use crate::protocol::{Launch, Report, Source, Stream, output_cost};
use crate::watch::watch;

struct Pipe {
    file: File,
    source: Source,
    stream: Stream,
    lines: Lines,
    prompts: bool,
    queued: bool,
    /// The launcher finds its lines, since it must first drop what is repeated.
    is_raw: bool,
    /// Bytes that must be read before [`Report::Flushed`].
    owed: usize,
}

pub struct Outputs {
    pipes: HashMap<Token, Pipe>,
    opened: usize,
    /// Pipes that may have something to read.
    queue: VecDeque<Token>,
    /// When each unfinished line that may be a prompt is due.
    prompts: HashMap<Token, Instant>,
    /// The cost of what is sent and not yet shown.
    in_flight: usize,
    unfinished: usize,
    /// What the launcher was last told: pipes wait to be read.
    has_backlog: bool,
    /// No writer is left, so an empty pipe has ended.
    draining: bool,
    is_flushing: bool,
    buffer: Vec<u8>,
}

impl Outputs {
    pub fn new() -> Self {
        Self {
            pipes: HashMap::new(),
            opened: 0,
            queue: VecDeque::new(),
            prompts: HashMap::new(),
            in_flight: 0,
            unfinished: 0,
            has_backlog: false,
            draining: false,
            is_flushing: false,
            buffer: vec![0; READ_BYTES],
        }
    }

    /// Makes a pipe, and returns the end for the child.
    pub fn open(
        &mut self,
        registry: &Registry,
        source: Source,
        stream: Stream,
        launch: Option<&Launch>,
    ) -> io::Result<PipeWriter> {
        let (reader, writer) = io::pipe()?;
        let token = Token(self.opened);
        self.opened += 1;
        let file = watch(registry, reader, token, Interest::READABLE)?;
        let (prompts, is_raw) = launch.map_or((false, false), |it| (it.prompts, it.tag.is_some()));
        let (lines, queued, owed) = Default::default();
        self.pipes
            .insert(token, Pipe { file, source, stream, lines, prompts, queued, is_raw, owed });
        Ok(writer)
    }

    pub fn readable(&mut self, token: Token) {
        if let Some(pipe) = self.pipes.get_mut(&token)
            && !std::mem::replace(&mut pipe.queued, true)
        {
            self.queue.push_back(token);
        }
    }

    pub fn credit(&mut self, cost: usize) {
        self.in_flight = self.in_flight.saturating_sub(cost);
    }

    /// Reads every pipe to its end from now on.
    pub fn drain(&mut self) {
        self.draining = true;
        for token in 0..self.opened {
            self.readable(Token(token));
        }
    }

    /// Has [`Report::Flushed`] follow all that the pipes hold now.
    pub fn flush(&mut self) {
        self.is_flushing = true;
        for token in Vec::from_iter(self.pipes.keys().copied()) {
            if self.note_contents(token) {
                self.readable(token);
            }
        }
    }

    /// Passes on what a dead module has written, whatever the window, and closes its pipes.
    pub fn close(&mut self, module: u32, now: Instant, reports: &mut Vec<Report>) {
        let pipes = self.pipes.iter().filter(|(_, pipe)| pipe.source == Source::Module(module));
        for token in Vec::from_iter(pipes.map(|(&token, _)| token)) {
            self.note_contents(token);
            while self.pipes.get(&token).is_some_and(|pipe| pipe.owed > 0) {
                self.read(token, now, reports);
            }
            self.pipes.remove(&token);
            self.queue.retain(|&queued| queued != token);
        }
    }

    /// Says whether the pipe holds anything.
    fn note_contents(&mut self, token: Token) -> bool {
        let Some(pipe) = self.pipes.get_mut(&token) else { return false };
        let held = rustix::io::ioctl_fionread(&pipe.file).ok().and_then(|it| it.try_into().ok());
        pipe.owed = held.unwrap_or(READ_BYTES);
        pipe.owed > 0
    }

    pub fn all_ended(&self) -> bool {
        self.pipes.is_empty()
    }

    /// When [`Outputs::forward`] next has work that no event will announce.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        match (self.has_credit(), self.queue.is_empty()) {
            (false, _) => None,
            (true, false) => Some(now),
            (true, true) => self.prompts.values().min().copied(),
        }
    }

    /// Passes on what the window has room for.
    pub fn forward(&mut self, now: Instant, reports: &mut Vec<Report>) {
        while self.has_credit()
            && let Some(token) = self.queue.pop_front()
        {
            self.read(token, now, reports);
        }
        if self.has_credit() {
            let due: Vec<_> = self.prompts.extract_if(|_, due| *due <= now).collect();
            for (token, _) in due {
                self.pause(token, reports);
            }
        }
        if self.has_backlog == self.queue.is_empty() {
            self.has_backlog = !self.has_backlog;
            reports.push(Report::Backlog(self.has_backlog));
        }
    }

    pub fn report_flush(&mut self, reports: &mut Vec<Report>) {
        if self.is_flushing && self.pipes.values().all(|pipe| pipe.owed == 0) {
            self.is_flushing = false;
            reports.push(Report::Flushed);
        }
    }

    fn has_credit(&self) -> bool {
        self.in_flight < OUTPUT_WINDOW
    }

    fn read(&mut self, token: Token, now: Instant, reports: &mut Vec<Report>) {
        let Some(pipe) = self.pipes.get_mut(&token) else { return };
        match pipe.file.read(&mut self.buffer) {
            Ok(length @ 1..) => {
                pipe.owed = pipe.owed.saturating_sub(length);
                let is_raw = pipe.is_raw;
                if pipe.prompts {
                    self.prompts.entry(token).or_insert(now + PROMPT_TIME);
                }
                let buffer = std::mem::take(&mut self.buffer);
                if buffer[..length].contains(&b'\n')
                    && let Some(due) = self.prompts.get_mut(&token)
                {
                    *due = now + PROMPT_TIME;
                }
                let read = &buffer[..length];
                self.pass_on(token, reports, |it| if is_raw { read.into() } else { it.push(read) });
                self.buffer = buffer;
                if self.unfinished > UNFINISHED_BYTES {
                    self.pass_on(token, reports, Lines::take);
                }
                self.queue.push_back(token);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock && !self.draining => {
                (pipe.queued, pipe.owed) = (false, 0);
            }
            Ok(0) | Err(_) => {
                self.pass_on(token, reports, Lines::take);
                self.pipes.remove(&token);
            }
        }
    }

    /// Has an unfinished line shown.
    fn pause(&mut self, token: Token, reports: &mut Vec<Report>) {
        match self.pipes.get(&token) {
            Some(&Pipe { is_raw: true, source: Source::Module(module), stream, .. }) => {
                reports.push(Report::Pause(module, stream));
            }
            _ => self.pass_on(token, reports, Lines::take),
        }
    }

    fn pass_on(
        &mut self,
        token: Token,
        reports: &mut Vec<Report>,
        cut: impl FnOnce(&mut Lines) -> Vec<u8>,
    ) {
        let Some(pipe) = self.pipes.get_mut(&token) else { return };
        self.unfinished -= pipe.lines.held();
        let bytes = cut(&mut pipe.lines);
        self.unfinished += pipe.lines.held();
        if !bytes.is_empty() {
            self.in_flight += output_cost(bytes.len());
            reports.push(Report::Output { source: pipe.source, stream: pipe.stream, bytes });
        }
    }
}
