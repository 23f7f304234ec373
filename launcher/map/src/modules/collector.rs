//! Passes the workers' reports on to the console, gives the feeder its credits, and ends the work.
//!
//! Its calls and its output follow from the reports alone, so a replacement repeats them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;

use anyhow::Result;
use lil::Module;
use serde::{Deserialize, Serialize};

use super::lingering::Lingering;
use crate::application::{ANSWERS, CHUNKS, CREDITS, REPORTS};
use crate::halt::Halt;
use crate::limits::COMMIT_BYTES;
use crate::messages::{Chunk, Credit, HALT, Message, answer_name, decode, encode, frame};

/// What is committed.
#[derive(Default, Serialize, Deserialize)]
struct Counts {
    messages: u64,
    done: u64,
    failed: u64,
    total: Option<u64>,
    departures: usize,
    is_ending: bool,
}

pub fn serve(module: &Module, halt: Halt) -> Result<()> {
    let (chunks, reports) = (module.space(CHUNKS)?, module.space(REPORTS)?);
    let (credits, answers) = (module.space(CREDITS)?, module.space(ANSWERS)?);
    let mut console = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut counts: Counts =
        module.restore()?.map(|it| decode(&it)).transpose()?.unwrap_or_default();
    let mut uncommitted = 0;
    let (lingering, mut awaited) = (Lingering::start()?, HashSet::new());
    while counts.departures < module.processors() {
        lingering.set_idle(awaited.is_empty());
        let bytes = reports.get("*")?.value;
        lingering.set_idle(false);
        let message = decode(&bytes)?;
        counts.add(&message);
        let halts = halt.is_due(counts.done, counts.failed);
        if (halts || counts.total == Some(counts.done)) && !counts.is_ending {
            counts.is_ending = true;
            answers.put(HALT, &[])?;
            credits.put(HALT, &encode(&Credit::None)?)?;
            chunks.put(Chunk::default().name(), &encode(&Chunk::default())?)?;
        }
        if !matches!(message, Message::Departure) || counts.departures == module.processors() {
            console.write_all(&frame(&bytes))?;
        }
        if let Message::Report(report) = message {
            if report.lingers {
                awaited.insert(report.rank);
            } else {
                awaited.remove(&report.rank);
            }
            if report.timing.is_some() {
                credits.put(counts.messages.to_string(), &encode(&report.timing)?)?;
            }
            if report.wants_answer {
                answers.put(answer_name(report.rank), &[])?;
            }
        }
        uncommitted += bytes.len();
        if uncommitted >= COMMIT_BYTES {
            module.commit(&encode(&counts)?)?;
            uncommitted = 0;
        }
    }
    Ok(())
}

impl Counts {
    fn add(&mut self, message: &Message) {
        self.messages += 1;
        match message {
            Message::Report(report) => {
                self.done += report.finished.len() as u64;
                self.failed +=
                    report.finished.iter().filter(|it| !it.status.is_success()).count() as u64;
            }
            Message::Total(total, _) => self.total = Some(*total),
            Message::Departure => self.departures += 1,
        }
    }
}
