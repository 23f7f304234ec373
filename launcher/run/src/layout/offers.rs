//! What hosts are offered of this machine's files. They are read once, so a host may come at any time.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;

use sng_agent::protocol::Program;
use sng_stage::{Bundle, Original, Parcel, pack_staged};

use crate::Job;
use crate::stock::Stock;

/// How many of a program's candidates are the usual places, when it has those.
const USUAL_PLACES: usize = 2;

#[derive(Default)]
pub struct Offers {
    /// By the first of their usual places.
    programs: HashMap<OsString, Original>,
    /// The code that they load from the working directory, by their paths.
    loaded: HashMap<OsString, Bundle>,
    staged: Vec<Bundle>,
}

impl Offers {
    /// Reads the file that this machine has for a program in the usual places, if it has one.
    pub fn add_program(
        &mut self,
        program: &Program,
        job: &Job,
        environment: &[(OsString, OsString)],
        stock: &mut Stock,
    ) -> io::Result<()> {
        let Some((_, usual)) = split(program).filter(|it| !self.programs.contains_key(&it.1[0]))
        else {
            return Ok(());
        };
        let usual = Program { candidates: usual.into(), ..program.clone() };
        let Some(path) = sng_agent::locate(&usual) else { return Ok(()) };
        let (original, contents, loaded) =
            Original::pack(&path, &job.working_directory, environment)
                .map_err(|it| io::Error::other(format!("cannot send {}: {it}", program.name)))?;
        stock.add(&original.bundle, contents)?;
        if let Some(parcel) = loaded {
            self.loaded.insert(original.path.clone(), shelve(parcel, stock)?);
        }
        self.programs.insert(usual.candidates[0].clone(), original);
        Ok(())
    }

    pub fn add_staged(&mut self, job: &Job, stock: &mut Stock) -> io::Result<()> {
        for parcel in pack_staged(&job.staged_directory, &job.staged)? {
            self.staged.push(shelve(parcel, stock)?);
        }
        Ok(())
    }

    /// What is in the usual places here replaces what a host has there.
    pub fn program(&self, program: &Program) -> Program {
        let offer = |(own, usual): (&[_], &[_; USUAL_PLACES])| {
            let original = Some(self.programs.get(&usual[0])?.clone());
            Some(Program { name: program.name.clone(), candidates: own.into(), original })
        };
        split(program).and_then(offer).unwrap_or_else(|| program.clone())
    }

    /// What must be in the working directory of a host that is offered these programs.
    pub fn staged(&self, programs: &[Program]) -> Vec<Bundle> {
        let offered = programs.iter().filter_map(|program| program.original.as_ref());
        let mut bundles = self.staged.clone();
        for loaded in offered.filter_map(|it| self.loaded.get(&it.path)) {
            bundles.extend((!bundles.contains(loaded)).then(|| loaded.clone()));
        }
        bundles
    }
}

/// A program's own candidates, and the usual ones.
fn split(program: &Program) -> Option<(&[OsString], &[OsString; USUAL_PLACES])> {
    program.candidates.split_last_chunk()
}

fn shelve(Parcel { bundle, contents }: Parcel, stock: &mut Stock) -> io::Result<Bundle> {
    stock.add(&bundle, contents).map(|()| bundle)
}
