//! Taking out of the files what was added after the checkpoint that a run goes on from.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::rc::Rc;

use sng_wire::control::Report;

use crate::outcome::Failure;
use crate::state::State;

pub(crate) async fn roll_back(state: Rc<State>, files: Vec<(u32, u64)>) {
    let done = async {
        // A run that is refused leaves every file as it was.
        for_each(&state, &files, check).await?;
        for_each(&state, &files, cut).await
    };
    state.report(done.await.map_or_else(|it| Report::Fault(it.text), |()| Report::RolledBack));
}

async fn for_each(
    state: &State,
    files: &[(u32, u64)],
    step: fn(&Path, u64) -> io::Result<()>,
) -> Result<(), Failure> {
    for &(number, length) in files {
        let Some(object) = state.file_numbered(number) else { continue };
        let path = object.path.clone();
        let done = object.off_thread(move || step(&path, length)).await;
        done.map_err(|error| Failure::new("resume the run's output in", &object.path, &error))?;
        object.shared.changes.lock().await.is_anchored = true;
    }
    Ok(())
}

fn check(path: &Path, length: u64) -> io::Result<()> {
    let found = match fs::metadata(path) {
        Ok(found) if found.len() >= length => return Ok(()),
        Ok(found) => format!("has {} bytes", found.len()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => "is missing".into(),
        Err(error) => return Err(error),
    };
    Err(io::Error::other(format!(
        "it {found}, and the journal has it at {length} bytes; put it back, or remove the journal \
         to start afresh"
    )))
}

fn cut(path: &Path, length: u64) -> io::Result<()> {
    if fs::metadata(path)?.len() == length {
        return Ok(());
    }
    let file = File::options().write(true).open(path)?;
    file.set_len(length)?;
    file.sync_data()
}
