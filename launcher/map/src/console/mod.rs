//! What the user sees of the run: it observes the collector's frames.

mod failed;
mod joblog;
mod order;
mod printer;
mod printout;
mod record;
mod records;
mod spool;
mod tally;

use std::io::{self, IsTerminal};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use nix::libc::SIGTERM;
use sng_run::{Handle, INPUT_DIFFERS, Observer, Progress, Stream, Terminal, Verdict};

use self::order::Order;
use self::printer::Printer;
use self::printout::Pieces;
pub use self::records::Records;
use self::spool::Spool;
use self::tally::Tally;
use crate::application::{COLLECTOR, WORKER};
use crate::blanks::is_blank;
use crate::command::command_line;
use crate::halt::When;
use crate::limits::PROGRESS_TIME;
use crate::messages::{Message, Outcome, Report, decode, unframe};
use crate::settings::Settings;

/// The choices that concern only the console. A resumed run may make others.
pub struct Presentation {
    /// Whether outputs come in the order of their items.
    pub keeps_order: bool,
    /// Whether each line starts with its item.
    pub tags: bool,
    /// Whether progress is shown wherever the output goes.
    pub has_bar: bool,
    /// The job log, and the list of failed items.
    pub records: Records,
    /// The number of items, once that is known.
    pub total: Arc<OnceLock<u64>>,
}

/// The exit status, once the console has [finished](Console::finish).
#[derive(Clone, Default)]
pub struct Status(Arc<OnceLock<u8>>);

impl Status {
    /// A run that is interrupted may not wait for its console.
    pub fn or(&self, verdict: Verdict) -> u8 {
        self.0.get().copied().unwrap_or(verdict.status())
    }
}

/// Prints the commands' output, keeps the records, and stops the run when that is due.
pub struct Console {
    settings: Settings,
    presentation: Presentation,
    printer: Printer,
    /// The start of a frame.
    unread: Vec<u8>,
    spool: Spool,
    pieces: Pieces,
    order: Order,
    tally: Tally,
    /// What the run comes to, whatever else happens. With this it has been stopped.
    verdict: Option<Verdict>,
    input_fault: Option<String>,
    /// The number of items, once the feeder has met the input's proper end.
    fed: Option<u64>,
    has_met_blank: bool,
    run: Option<Handle>,
    status: Status,
    started: Instant,
    next_progress: Duration,
}

impl Console {
    /// For a run with these settings.
    pub fn new(settings: Settings, presentation: Presentation, terminal: Terminal) -> Self {
        let (unread, spool, pieces, order, tally, verdict, input_fault, run, status) =
            Default::default();
        let (printer, started) = (Printer::new(terminal, presentation.tags), Instant::now());
        let next_progress = PROGRESS_TIME;
        Self {
            settings,
            presentation,
            printer,
            unread,
            spool,
            pieces,
            order,
            tally,
            verdict,
            input_fault,
            fed: None,
            has_met_blank: false,
            run,
            status,
            started,
            next_progress,
        }
    }

    /// Lets it stop this run.
    pub fn control(&mut self, run: Handle) {
        self.run = Some(run);
    }

    /// Where its verdict will be.
    pub fn status(&self) -> Status {
        self.status.clone()
    }

    /// Says the last words on a run that has ended so.
    pub fn finish(&mut self, ended: Verdict) {
        let mut verdict = self.verdict.unwrap_or(ended);
        if ended != Verdict::OutputClosed
            && let Err(error) = self.print_in_order(true).and_then(|()| self.flush())
            && verdict == Verdict::Completed
        {
            self.printer.terminal.notice(&format!("cannot write the output: {error}"));
            verdict = Verdict::Broken;
        }
        let terminal = &mut self.printer.terminal;
        terminal.suspended();
        if self.tally.done > 0 || !matches!(verdict, Verdict::Refused | Verdict::NotStarted) {
            // An error may have cut the list short, and a refused input goes on past its old end.
            let is_sound = matches!(verdict, Verdict::Completed | Verdict::Interrupted(_));
            match self.presentation.records.close(is_sound && self.fed == Some(self.tally.done)) {
                Ok(notice) => notice.iter().for_each(|text| terminal.notice(text)),
                Err(error) => {
                    terminal.notice(&format!("cannot write {error}"));
                    verdict = if verdict == Verdict::Completed { Verdict::Broken } else { verdict };
                }
            }
        }
        if self.presentation.has_bar {
            let total = self.presentation.total.get().copied();
            terminal.notice(&self.tally.progress(total, 1, self.started.elapsed()));
        }
        self.tally.summary().inspect(|text| terminal.notice(text));
        self.input_fault.iter().for_each(|text| terminal.notice(text));
        let halt = self.settings.halt;
        let is_excused = halt.seeks_success() && halt.is_due(self.tally.done, self.tally.failed);
        if verdict == Verdict::Completed && self.input_fault.is_some() {
            verdict = Verdict::Refused;
        } else if verdict == Verdict::Completed && self.tally.failed > 0 && !is_excused {
            verdict = Verdict::ModuleFailed;
        }
        self.status.0.get_or_init(|| verdict.status());
    }

    fn stop(&mut self, verdict: Verdict, reason: &str) {
        if self.verdict.is_none() {
            self.verdict = Some(verdict);
            self.printer.terminal.notice(reason);
            self.run.iter().for_each(|run| run.interrupt(SIGTERM));
        }
    }

    fn read(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut unread = std::mem::take(&mut self.unread);
        unread.extend_from_slice(bytes);
        let mut rest = &unread[..];
        while let Some((message, after)) = unframe(rest) {
            rest = after;
            match decode(message)? {
                Message::Report(report) => self.take(report)?,
                Message::Total(total, fault) => {
                    self.presentation.total.get_or_init(|| total);
                    self.fed = fault.is_none().then_some(total);
                    self.input_fault =
                        fault.map(|it| format!("the input ends early: item {} {it}", total + 1));
                }
                Message::Departure => self.halt_if_due()?,
            }
        }
        unread.drain(..unread.len() - rest.len());
        self.unread = unread;
        self.flush()
    }

    fn take(&mut self, Report { host, rank, finished, piece, .. }: Report) -> io::Result<()> {
        // Items that the stop itself has cut short have not failed.
        if self.verdict.is_some() {
            return Ok(());
        }
        finished.into_iter().try_for_each(|outcome| self.take_outcome(outcome, &host, rank))?;
        piece.map_or(Ok(()), |(number, it)| self.pieces.add(number, &it, &mut self.spool))?;
        if self.settings.halt.when == When::Now { self.halt_if_due() } else { Ok(()) }
    }

    fn take_outcome(&mut self, mut outcome: Outcome, host: &str, rank: usize) -> io::Result<()> {
        let (number, item, output) =
            (outcome.number, outcome.item.clone(), std::mem::take(&mut outcome.output));
        if number == 1 && self.settings.delimiter == b'\n' {
            self.warn_of_windows(&item);
        }
        if is_blank(&item) && !std::mem::replace(&mut self.has_met_blank, true) {
            let text = format!(
                "warning: item {number} is blank, and its command gets it so; -r skips those"
            );
            self.printer.terminal.notice(&text);
        }
        self.tally.add(&outcome, host);
        let printout = self.pieces.complete(number, item, output, &mut self.spool);
        if let Some(log) = &mut self.presentation.records.joblog {
            let command =
                command_line(&self.settings.template.expand(&outcome.item, number, rank + 1));
            log.log(&outcome, host, printout.output_bytes(), &command)?;
        }
        if let Some(failed) = &mut self.presentation.records.failed
            && !outcome.status.is_success()
        {
            failed.add(&outcome.item)?;
        }
        if !self.presentation.keeps_order {
            return self.printer.print(printout, &mut self.spool);
        }
        self.order.add(number, printout, &mut self.spool)?;
        self.print_in_order(false)
    }

    fn warn_of_windows(&mut self, item: &[u8]) {
        let what = match (item.ends_with(b"\r"), item.starts_with("\u{feff}".as_bytes())) {
            (true, _) => "ends in a carriage return",
            (_, true) => "starts with a byte order mark",
            _ => return,
        };
        let text = format!(
            "warning: the first item {what}, which its command gets too; dos2unix removes those"
        );
        self.printer.terminal.notice(&text);
    }

    fn print_in_order(&mut self, skips: bool) -> io::Result<()> {
        while let Some(printout) = self.order.next(skips, &mut self.spool)? {
            self.printer.print(printout, &mut self.spool)?;
        }
        Ok(())
    }

    fn halt_if_due(&mut self) -> io::Result<()> {
        let halt = self.settings.halt;
        if halt.is_due(self.tally.done, self.tally.failed) {
            self.flush()?;
            self.stop(Verdict::Completed, &format!("halting, as --halt {halt} asks"));
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.presentation.records.flush()?;
        self.printer.flush()
    }
}

/// A run's message in the terms of items, which need not have come as standard input.
pub(crate) fn reworded(text: &str) -> String {
    let items = "the items have changed. To continue, give the first run's items; \
                 keep them in a file, as a pattern such as *.txt may match others by now";
    text.replace(INPUT_DIFFERS, items)
}

impl Observer for Console {
    fn output(&mut self, source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match stream {
            Stream::Out if source == COLLECTOR => self.read(bytes),
            Stream::Out if source.starts_with(WORKER) => {
                self.stop(Verdict::NotStarted, String::from_utf8_lossy(bytes).trim_end());
                Ok(())
            }
            _ => self.printer.terminal.output(source, Stream::Err, bytes),
        }
    }

    fn notice(&mut self, text: &str) {
        // A run that the console has stopped would blame a signal, and commands cannot commit.
        let misleads =
            self.verdict.is_some() && text.contains("SIGTERM") || text.contains("sng_commit");
        // One that has halted would halt again.
        let is_futile =
            self.verdict == Some(Verdict::Completed) && text.contains("continues this run");
        if !misleads && !is_futile {
            self.printer.terminal.notice(&reworded(text));
        }
    }

    fn progress(&mut self, Progress { workers, elapsed, .. }: &Progress) {
        let (terminal, has_bar) = (&mut self.printer.terminal, self.presentation.has_bar);
        let text = self.tally.progress(self.presentation.total.get().copied(), *workers, *elapsed);
        if terminal.shows_progress() || has_bar && io::stderr().is_terminal() {
            terminal.show_status(text);
        } else if has_bar && *elapsed >= self.next_progress {
            self.next_progress = *elapsed + PROGRESS_TIME;
            terminal.notice(&text);
        }
    }

    fn suspended(&mut self) {
        self.printer.terminal.suspended();
    }

    fn ended(&mut self, outcome: &sng_run::Outcome) {
        self.finish(outcome.verdict);
    }
}
