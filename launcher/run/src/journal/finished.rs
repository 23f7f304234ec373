//! What a finished journal does in place of a run.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use sng_wire::journal::Past;

use super::directory::{Directory, OUTPUT};
use super::error::Fault;
use super::note::Note;
use super::printed::Printed;
use crate::limits::JOINERS;
use crate::output::{Outlet, Transcript};
use crate::tally::Tally;
use crate::{Job, Observer, input};

/// How long input may take to go on past its old end. A pipe that nobody closes must not hold us.
const SURPLUS_TIME: Duration = Duration::from_secs(2);

fn has_more(mut input: impl Read + Send + 'static) -> io::Result<bool> {
    let (tell, told) = mpsc::channel();
    thread::Builder::new().spawn(move || tell.send(input.read_exact(&mut [0]).is_ok()))?;
    Ok(told.recv_timeout(SURPLUS_TIME).unwrap_or(false))
}

/// Refuses other input than the run had.
pub(super) fn compare_input(
    note: &Note,
    mut input: impl Read + Send + 'static,
) -> Result<(), Fault> {
    let is_same = Tally::verify(&mut input, &note.input)?.is_some()
        && !(note.input_has_ended && has_more(input)?);
    is_same.then_some(()).ok_or(Fault::Differs(input::DIFFERS.into()))
}

/// Shows the run's output again, since the command's `>` has just emptied the file that had it.
pub(super) fn reprint(
    (directory, note): (&Directory, &Note),
    job: &Job,
    observer: &mut impl Observer,
) -> Result<(), Fault> {
    let (file, plan) = (directory.file(OUTPUT)?, &job.plan);
    let tally = Tally::verify(&file, &note.output)?.ok_or(Fault::Damaged(OUTPUT))?;
    let pasts = vec![Past { has_ended: true, ..Past::default() }; plan.processes.len() + JOINERS];
    let mut reprint = Printed::new(file, tally)?.resume(directory.file(OUTPUT)?, &pasts)?;
    let name = |module: usize| match plan.processes.get(module) {
        Some(process) => process.name.clone(),
        None => plan.joiner(module - plan.processes.len()).map(|it| it.name).unwrap_or_default(),
    };
    let mut show = |(module, stream): Outlet, bytes: Vec<u8>| match bytes.is_empty() {
        true => Ok(()),
        false => observer.output(&name(module as usize), stream, &bytes),
    };
    let (mut transcript, mut outlets) = (Transcript::new(String::new()), BTreeSet::new());
    while let Some(batch) = Some(reprint.next_batch()?).filter(|it| !it.is_empty()) {
        for (outlet, entry) in batch {
            outlets.insert(outlet);
            show(outlet, transcript.lines(outlet, &[entry]))?;
        }
    }
    Ok(outlets.into_iter().try_for_each(|it| show(it, transcript.take_unfinished(it)))?)
}
