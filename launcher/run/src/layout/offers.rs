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
    /// By the program's name, with the code that it loads from the working directory.
    programs: HashMap<String, (Original, Option<Bundle>)>,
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
        let own = program.candidates.len().checked_sub(USUAL_PLACES);
        let Some(own) = own.filter(|_| !self.programs.contains_key(&program.name)) else {
            return Ok(());
        };
        let usual = Program { candidates: program.candidates[own..].into(), ..program.clone() };
        let Some(path) = sng_agent::locate(&usual) else { return Ok(()) };
        let (original, contents, loaded) =
            Original::pack(&path, &job.working_directory, environment)
                .map_err(|it| io::Error::other(format!("cannot send {}: {it}", program.name)))?;
        stock.add(&original.bundle, contents)?;
        let loaded = loaded.map(|parcel| shelve(parcel, stock)).transpose()?;
        self.programs.insert(program.name.clone(), (original, loaded));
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
        let own = program.candidates.len().checked_sub(USUAL_PLACES);
        let Some((own, (original, _))) = own.zip(self.programs.get(&program.name)) else {
            return program.clone();
        };
        let (name, candidates) = (program.name.clone(), program.candidates[..own].into());
        Program { name, candidates, original: Some(original.clone()) }
    }

    /// What must be in the working directory of a host that is offered these programs.
    pub fn staged(&self, programs: &[Program]) -> Vec<Bundle> {
        let offered = programs.iter().filter(|program| program.original.is_some());
        let mut bundles = self.staged.clone();
        for loaded in offered.filter_map(|it| self.programs.get(&it.name)?.1.as_ref()) {
            bundles.extend((!bundles.contains(loaded)).then(|| loaded.clone()));
        }
        bundles
    }
}

fn shelve(Parcel { bundle, contents }: Parcel, stock: &mut Stock) -> io::Result<Bundle> {
    stock.add(&bundle, contents).map(|()| bundle)
}
