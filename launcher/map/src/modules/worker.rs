//! Runs the command for the items of one chunk after another.

use std::io::{self, Write};
use std::time::{Instant, SystemTime};
use std::{env, mem, thread};

use anyhow::Result;
use bytes::Bytes;
use lil::{Module, Space};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use sng_agent::job_signals::STOPS;
use sng_agent::limits::SPREAD_TIME;
use sng_wire::journal::Cause;

use super::process::{Process, Runner};
use super::spawner::{Spawner, find};
use crate::application::{ANSWERS, CHUNKS, REPORTS};
use crate::command::{command_line, shown};
use crate::halt::When;
use crate::limits::{CHUNK_TIME, DEATHS, REPORT_BYTES};
use crate::messages::{
    Chunk, HALT, Message, Outcome, Output, Report, Status, Timing, answer_name, decode, encode,
};
use crate::settings::Settings;

/// What is committed, and then put.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// How many reports there have been, with this one.
    reports: u64,
    report: Report,
    handed_back: Vec<Chunk>,
    /// The items that are yet to be done here. The first may be running.
    kept: Chunk,
    /// An item, and how many workers have died while it ran.
    deaths: (u64, u32),
}

impl Ledger {
    /// Those of the first item that is kept.
    fn deaths(&self) -> u32 {
        if self.deaths.0 == self.kept.first { self.deaths.1 } else { 0 }
    }
}

struct Worker<'a> {
    module: &'a Module,
    settings: &'a Settings,
    chunks: Space,
    reports: Space,
    answers: Space,
    runner: Runner,
    ledger: Ledger,
    /// When it took its chunk, or last reported.
    since: Instant,
    /// The bytes in the report.
    printed: usize,
    /// Its predecessor died in this chunk. It commits before each item, to learn if one is the cause.
    is_wary: bool,
}

pub fn serve(module: &Module, settings: &Settings) -> Result<()> {
    let host = env::var("SNG_HOST").unwrap_or_default();
    let name = settings.template.program().filter(|_| !settings.is_dry_run);
    let program = name.map(|name| {
        find(name).unwrap_or_else(|why| {
            refuse(&format!(
                "cannot run {} on {host}: {why}",
                shown(name.as_os_str().as_encoded_bytes())
            ))
        })
    });
    let mut worker = Worker {
        module,
        settings,
        chunks: module.space(CHUNKS)?,
        reports: module.space(REPORTS)?,
        answers: module.space(ANSWERS)?,
        runner: Runner::new(Spawner::new(program, settings.template.script())?, settings.timeout)?,
        ledger: Ledger::default(),
        since: Instant::now(),
        printed: 0,
        is_wary: module.replayed_death().is_some_and(|it| it.cause != Cause::LostHost),
    };
    if let Some(ledger) = module.restore()? {
        worker.ledger = decode(&ledger)?;
        if worker.is_wary && !worker.ledger.kept.items.is_empty() {
            worker.ledger.deaths = (worker.ledger.kept.first, worker.ledger.deaths() + 1);
        }
        worker.send()?;
    }
    worker.ledger.report = Report { host, rank: module.rank(), ..Report::default() };
    worker.work()?;
    let name = format!("departure{}", module.rank());
    Ok(worker.reports.put(name, &encode(&Message::Departure)?).map(drop)?)
}

/// The console stops the run at a line from a worker. An exit would only have this one replaced, and
/// a report would be in the journal when the cause has been mended.
fn refuse(reason: &str) -> ! {
    let _ = writeln!(io::stdout(), "{reason}");
    loop {
        thread::park();
    }
}

impl Worker<'_> {
    fn work(&mut self) -> Result<()> {
        let halt = self.settings.halt;
        loop {
            self.leave_if_stopped()?;
            if self.ledger.kept.items.is_empty() {
                self.runner.signals.obey()?;
                let tuple = self.chunks.get("*")?;
                (self.ledger.kept, self.since) = (decode(&tuple.value)?, Instant::now());
            }
            let Some(item) = self.ledger.kept.items.front().cloned() else {
                return Ok(self
                    .chunks
                    .put(self.ledger.kept.name(), &encode(&self.ledger.kept)?)
                    .map(drop)?);
            };
            if halt.when != When::Never && self.answers.try_read(HALT)?.is_some() {
                self.ledger.kept.items.clear();
                self.report(None)?;
                continue;
            }
            if self.is_wary {
                self.report(None)?;
                self.is_wary = self.ledger.kept.items.len() > 1;
            }
            let outcome = self.run(item)?;
            let Ledger { report, kept, .. } = &mut self.ledger;
            // It starts nothing more until the collector has said whether this item halts the run.
            report.wants_answer = halt.when != When::Never
                && halt.counted(1, (!outcome.status.is_success()).into()) > 0;
            self.printed += outcome.output.streams.iter().map(Bytes::len).sum::<usize>();
            report.finished.push(outcome);
            kept.items.pop_front();
            kept.first += 1;
            if self.since.elapsed() >= CHUNK_TIME {
                self.hand_back();
            } else if !(kept.items.is_empty()
                || report.wants_answer
                || self.printed >= REPORT_BYTES)
            {
                continue;
            }
            self.report(None)?;
        }
    }

    /// Reports what has finished, and ends this process, if it has been told to stop.
    fn leave_if_stopped(&mut self) -> Result<()> {
        self.runner.signals.read()?;
        if self.runner.signals.is_stopped() {
            self.report(None)?;
            self.runner.signals.obey()?;
        }
        Ok(())
    }

    /// Tries the first item that is kept, until it succeeds or has had its tries.
    fn run(&mut self, item: Bytes) -> Result<Outcome> {
        let number = self.ledger.kept.first;
        let words = self.settings.template.expand(&item, number, self.module.rank() + 1);
        let mut tries = 0;
        loop {
            let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
            let started = Instant::now();
            let (status, output) = if self.settings.is_dry_run {
                let streams = [(command_line(&words) + "\n").into(), Bytes::new()];
                (Status::Exited(0), Output { continues: false, streams })
            } else if self.ledger.deaths() >= DEATHS {
                (Status::Deadly, Output::default())
            } else {
                self.try_once(&words)?
            };
            let seconds = started.elapsed().as_secs_f64();
            if looks_stopped(status) {
                // A scheduler that ends the job may have yet to reach this process. Then it is no failure.
                self.runner.signals.await_stop(SPREAD_TIME)?;
            }
            if !status.is_success() {
                // What a stop has cut short has not failed.
                self.leave_if_stopped()?;
            }
            tries += 1;
            if status.is_success() || status == Status::Deadly || tries >= self.settings.tries {
                return Ok(Outcome { number, item, start, seconds, status, output });
            }
        }
    }

    fn try_once(&mut self, words: &[Vec<u8>]) -> Result<(Status, Output)> {
        let (mut process, mut continues) = (self.runner.start(words)?, false);
        let mut take = |process: &mut Process| Output {
            continues: mem::replace(&mut continues, true),
            streams: mem::take(&mut process.output).map(Bytes::from),
        };
        let mut lingers = false;
        loop {
            let holds_others = !self.ledger.report.finished.is_empty() || self.can_hand_back();
            let pause = holds_others.then(|| self.since + CHUNK_TIME);
            if let Some(status) = self.runner.follow(&mut process, pause, !lingers)? {
                return Ok((status, take(&mut process)));
            }
            self.hand_back();
            let piece = (process.printed() >= REPORT_BYTES).then(|| take(&mut process));
            lingers = self.runner.signals.is_stopped();
            self.ledger.report.lingers = lingers;
            self.report(piece)?;
        }
    }

    /// A lone worker keeps all, and so runs the items in their order.
    fn can_hand_back(&self) -> bool {
        self.ledger.kept.items.len() > 1 && self.module.processors() > 1
    }

    /// Keeps one item, and divides the rest for the workers.
    fn hand_back(&mut self) {
        if self.can_hand_back() {
            let Ledger { kept, handed_back, .. } = &mut self.ledger;
            let rest = Vec::from(kept.items.split_off(1));
            let size = rest.len().div_ceil(self.module.processors());
            let firsts = (kept.first + 1..).step_by(size);
            let chunk = |(first, items): (u64, &[Bytes])| Chunk {
                first,
                items: items.to_vec().into(),
                is_new: false,
            };
            handed_back.extend(firsts.zip(rest.chunks(size)).map(chunk));
        }
    }

    fn report(&mut self, piece: Option<Output>) -> Result<()> {
        let Ledger { reports, report, kept, .. } = &mut self.ledger;
        *reports += 1;
        let timing = Timing {
            count: report.finished.len().max(1) as u64,
            seconds: self.since.elapsed().as_secs_f64(),
        };
        report.timing = mem::take(&mut kept.is_new).then_some(timing);
        // What is not paid for by a credit waits for its answer, so that a slow reader holds up the workers.
        report.wants_answer |= piece.is_some() || report.timing.is_none();
        // Once stopped, it starts nothing that would have to be held up.
        report.wants_answer &= piece.is_some() || !self.runner.signals.is_stopped();
        // The piece is left out, since a replacement runs its item anew.
        self.module.commit(&encode(&self.ledger)?)?;
        self.ledger.report.piece = piece.map(|piece| (self.ledger.kept.first, piece));
        self.send()
    }

    /// Makes the calls that follow a commit.
    fn send(&mut self) -> Result<()> {
        let Ledger { reports, report, handed_back, .. } = &mut self.ledger;
        for chunk in handed_back.drain(..) {
            self.chunks.put(chunk.name(), &encode(&chunk)?)?;
        }
        let (rank, wants_answer) = (report.rank, report.wants_answer);
        let next = Report { host: report.host.clone(), rank, ..Report::default() };
        let message = encode(&Message::Report(mem::replace(report, next)))?;
        self.reports.put(format!("{rank}.{reports}"), &message)?;
        if wants_answer {
            // The collector may have stopped, so a signal must be able to end this wait.
            self.runner.signals.allow()?;
            self.answers.get(answer_name(rank))?;
        }
        (self.since, self.printed) = (Instant::now(), 0);
        Ok(())
    }
}

/// Whether a signal that ends jobs has ended it, or one of a shell's commands.
fn looks_stopped(status: Status) -> bool {
    let mut signals = STOPS.into_iter().chain([Signal::SIGKILL]).map(|it| it as i32);
    signals.any(|it| [Status::Killed(it), Status::Exited(128 + it)].contains(&status))
}
