//! From a job to its exit status.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use sng_run::{Job, Journal, Observer, Run, Verdict, forward_signals};

use crate::console::{Console, reworded};
use crate::input::Input;
use crate::settings::Settings;

/// The command's program, if it is the user's own and so goes to the hosts: one that has a relative
/// path, or lies in `directory`, where commands start. Any other is each host's own.
pub fn own_program(settings: &Settings, directory: &Path) -> Option<PathBuf> {
    let name = settings.template.program().filter(|_| !settings.is_dry_run)?;
    let is_own = match name.is_absolute() {
        true => name.starts_with(directory) && directory.parent().is_some(),
        false => name.as_os_str().as_encoded_bytes().contains(&b'/'),
    };
    is_own.then(|| directory.join(name).components().collect())
}

/// Runs the job, or shows again what its journal has finished. `journal` has admitted it.
pub fn execute(
    job: Job,
    journal: Option<Journal>,
    input: Input,
    mut console: Console,
) -> Result<u8> {
    let status = console.status();
    if let Some(journal) = journal.as_ref().filter(|it| it.is_finished()) {
        journal
            .recall(&job, input, &mut console)
            .map_err(|it| anyhow!(reworded(&it.to_string())))?;
        console.finish(Verdict::Completed);
        console.notice(&journal.finished_notice());
        return Ok(status.or(Verdict::Completed));
    }
    let mut run = Run::new(job).with_input(input);
    if let Some(journal) = journal {
        run = run.with_journal(journal);
    }
    console.control(run.handle());
    forward_signals(run.handle())?;
    Ok(status.or(run.execute(console)?.verdict))
}
