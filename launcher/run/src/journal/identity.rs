//! What must be the same for one run to go on from another's journal. The hosts need not be.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sng_plan::{Access, Binding, Placed, PlacedKind, Process, csl_string};
use sng_stage::digest;
use sng_wire::journal::Role;

use crate::Job;
use crate::layout::{file_path, program, roles};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    pub processors: usize,
    modules: Vec<Module>,
    objects: Vec<Object>,
    /// Digests by the module's name, where the launcher can read its program.
    programs: BTreeMap<String, String>,
    /// Digests by path, of the files that no module writes and that the launcher can read.
    inputs: BTreeMap<String, String>,
}

/// All the copies of one.
#[derive(Clone, Serialize, Deserialize)]
struct Module {
    name: String,
    program: String,
    slave: bool,
    role: Role,
    arguments: Vec<String>,
    factor: i32,
    threshold: i32,
    opens: Vec<(String, String, usize)>,
    writes: Vec<usize>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Object {
    name: String,
    /// Only a file has one.
    path: Option<String>,
}

impl Identity {
    pub fn of(job: &Job) -> Self {
        let firsts = job.plan.processes.iter().zip(roles(job)).filter(|it| it.0.rank == 0);
        let path = |object| file_path(job, object).map(|path| path.to_string_lossy().into_owned());
        let is_input = |it: &&Placed| matches!(&it.kind, PlacedKind::File { writers, .. } if writers.is_empty());
        let home = std::env::home_dir().unwrap_or_default();
        let inputs = job.plan.objects.iter().filter(is_input).filter_map(|object| {
            Some((path(object)?, digest_of(&home.join(file_path(job, object)?))?))
        });
        let objects = job.plan.objects.iter();
        let mut identity = Self {
            modules: firsts.map(|(process, role)| Module::of(process, role)).collect(),
            objects: objects.map(|it| Object { name: it.name.clone(), path: path(it) }).collect(),
            inputs: inputs.collect(),
            ..Self::default()
        };
        identity.refresh(job);
        identity
    }

    /// Takes in what may differ once the hosts have answered, and have taken hold of the programs.
    pub fn refresh(&mut self, job: &Job) {
        let mut known = BTreeMap::new();
        let firsts = job.plan.processes.iter().filter(|process| process.rank == 0);
        let programs = firsts.filter_map(|process| {
            let path = sng_agent::locate(&program(process, &job.program_directory))?;
            let digest = known.entry(path).or_insert_with_key(|path| digest_of(path));
            Some((process.module.name.clone(), digest.clone()?))
        });
        (self.programs, self.processors) = (programs.collect(), job.plan.processors);
    }

    /// The first thing that differs in a `later` run.
    pub fn difference(&self, later: &Self) -> Option<String> {
        let names = |it: &Self| Vec::from_iter(it.modules.iter().map(|it| it.name.clone()));
        if names(self) != names(later) || self.objects.len() != later.objects.len() {
            return Some("it is that of an application with other modules or objects".into());
        }
        if self.processors != later.processors {
            let (old, new) = (self.processors, later.processors);
            return Some(format!("it was made with -n {old}, and this run has -n {new}"));
        }
        let differs = |old: Option<&String>, new| old.zip(new).is_some_and(|(old, new)| old != new);
        for (old, new) in self.modules.iter().zip(&later.modules) {
            if let Some(what) = old.difference(new) {
                return Some(what);
            }
            if differs(self.programs.get(&old.name), later.programs.get(&old.name)) {
                return Some(format!("the program {} has changed", new.program));
            }
        }
        if let Some((old, _)) = self.objects.iter().zip(&later.objects).find(|it| it.0 != it.1) {
            return Some(match &old.path {
                Some(path) => format!("the object {} is no longer the file {path}", old.name),
                None => format!("the object {} has changed", old.name),
            });
        }
        let mut inputs = self.inputs.iter();
        let changed = inputs.find(|(path, old)| differs(Some(old), later.inputs.get(*path)));
        changed.map(|(path, _)| format!("the input file {path} has changed"))
    }
}

impl Module {
    fn of(Process { module, .. }: &Process, role: Role) -> Self {
        let opening = |Binding { name, object, access }: &Binding| {
            let access = match access {
                Access::Space => "space",
                Access::PipeReader => "pipe_reader",
                Access::PipeWriter => "pipe_writer",
                Access::File => "file",
            };
            (name.clone(), access.into(), *object)
        };
        Self {
            name: module.name.clone(),
            program: text(&module.program),
            slave: module.slave,
            role,
            arguments: module.args.iter().map(|arg| text(arg)).collect(),
            factor: module.factor,
            threshold: module.threshold,
            opens: module.bindings.iter().map(opening).collect(),
            writes: module.writes.clone(),
        }
    }

    fn difference(&self, later: &Self) -> Option<String> {
        let Self { name, program, arguments, factor, threshold, .. } = self;
        Some(if Path::new(program).file_name() != Path::new(&later.program).file_name() {
            format!("the program of {name} was {program}")
        } else if *arguments != later.arguments {
            format!("the arguments of {name} have changed: they were {arguments:?}")
        } else if (*factor, *threshold) != (later.factor, later.threshold) {
            format!("{name} had the factor {factor} and the threshold {threshold}")
        } else if (self.slave, &self.opens, &self.writes)
            != (later.slave, &later.opens, &later.writes)
        {
            format!("the type or the connections of {name} have changed")
        } else if self.role != later.role {
            let was = if self.role == Role::Stateless { "was" } else { "was not" };
            format!("{name} {was} declared stateless")
        } else {
            return None;
        })
    }
}

/// Bytes that are not UTF-8 are told apart by their escapes.
fn text(value: &OsStr) -> String {
    value.to_str().map_or_else(|| csl_string(value), String::from)
}

/// Only of a regular file: a look at a pipe or a device would use it up.
fn digest_of(path: &Path) -> Option<String> {
    path.is_file().then(|| File::open(path).and_then(digest).ok())?
}
