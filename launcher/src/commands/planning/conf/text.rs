//! The plan as three tables: modules, objects and hosts.

use std::ffi::OsStr;
use std::io::{self, Write};

use sng_perf::page::Table;
use sng_plan::{CONSOLE, Kind, Module, Origin, Plan, csl_string};

use super::parts::{file_path, joined, kind_name, modules};
use crate::commands::planning::placement::Planned;

pub fn write(out: &mut dyn Write, planned: &Planned) -> io::Result<()> {
    let Planned { application, pool, plan, .. } = planned;
    let origin = match pool.origin.scheduler() {
        Some(scheduler) => &format!("the {scheduler} allocation"),
        None if pool.origin == Origin::Local => "this machine",
        None => "the hosts file",
    };
    writeln!(out, "Application {}, P = {}, from {origin}\n", shown(&plan.name), plan.processors)?;
    let rows = modules(plan).map(|copies| {
        let module = &copies[0].module;
        let program = shown(joined(module.directory(), &module.program));
        let command = std::iter::once(program).chain(module.args.iter().map(shown));
        let files = module.reads.iter().map(|&object| &application.objects[object]);
        let awaited = files.filter(|object| {
            let mut writers = object.writers.iter();
            object.kind == Kind::File
                && writers.any(|&m| application.modules[m].name != module.name)
        });
        [
            module.name.clone(),
            command.collect::<Vec<_>>().join(" "),
            if module.slave { format!("{} (slave)", copies.len()) } else { "1".into() },
            module.factor.to_string(),
            module.threshold.to_string(),
            list(awaited.map(|file| file.name.clone())),
            opens(plan, module),
        ]
    });
    let heading = ["MODULE", "PROGRAM", "COPIES", "FACTOR", "THRESHOLD", "WAITS FOR", "OPENS"];
    write!(out, "{}", Table::of(heading, rows))?;

    if !plan.objects.is_empty() {
        let names =
            |side: &[usize]| list(side.iter().map(|&m| application.modules[m].name.clone()));
        let rows = application.objects.iter().zip(&plan.objects).map(|(object, placed)| {
            let path = file_path(&placed.kind).map(|path| format!(" {}", shown(&path)));
            [
                object.name.clone(),
                format!("{}{}", kind_name(&placed.kind), path.unwrap_or_default()),
                plan.hosts[placed.host].name.clone(),
                format!("{} -> {}", names(&object.writers), names(&object.readers)),
            ]
        });
        writeln!(out)?;
        write!(out, "{}", Table::of(["OBJECT", "KIND", "HOST", "FLOW"], rows))?;
    }
    writeln!(out)?;
    write_hosts(out, plan)
}

fn write_hosts(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let mut processes = vec![Vec::new(); plan.hosts.len()];
    for process in &plan.processes {
        processes[process.host].push(process.name.clone());
    }
    let rows = plan.used_hosts().into_iter().map(|index| {
        let host = &plan.hosts[index];
        let login = host.login.as_ref().map(|login| format!("{login}@")).unwrap_or_default();
        let mark = if index == CONSOLE { " (console)" } else { "" };
        let processes = list(std::mem::take(&mut processes[index]).into_iter());
        [format!("{}{mark}", host.name), format!("{login}{}", host.address), processes]
    });
    write!(out, "{}", Table::of(["HOST", "ADDRESS", "PROCESSES"], rows))
}

/// Each name that the module may open, with the object if that has another name.
fn opens(plan: &Plan, module: &Module) -> String {
    list(module.bindings.iter().map(|binding| match &plan.objects[binding.object].name {
        object if *object == binding.name => object.clone(),
        object => format!("{}={object}", binding.name),
    }))
}

fn list(names: impl Iterator<Item = String>) -> String {
    let names: Vec<_> = names.collect();
    if names.is_empty() { "-".into() } else { names.join(", ") }
}

/// A value, in quotes unless it is one plain word.
fn shown(value: impl AsRef<OsStr>) -> String {
    let Some(value) = value.as_ref().to_str() else { return csl_string(value) };
    let plain = |c: char| c.is_alphanumeric() || "+$%/._-".contains(c);
    if !value.is_empty() && value.chars().all(plain) { value.into() } else { format!("{value:?}") }
}
