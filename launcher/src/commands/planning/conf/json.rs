//! The plan as JSON. Keys may be added, but none is ever removed or changed.

use std::ffi::OsStr;
use std::io::{self, Write};

use serde_json::{Value, json};
use sng_plan::{Access, CONSOLE, Module, Plan};

use super::parts::{file_path, kind_name, modules};
use crate::commands::planning::placement::Planned;

const FORMAT: u32 = 1;

pub fn write(out: &mut dyn Write, Planned { application, plan, .. }: &Planned) -> io::Result<()> {
    let hosts = plan.hosts.iter().enumerate().map(|(index, host)| {
        json!({
            "name": host.name, "address": host.address, "login": host.login,
            "filesystem": host.filesystem, "console": index == CONSOLE,
        })
    });
    let processes = plan.processes.iter().map(|process| {
        json!({
            "name": process.name, "module": process.module.name, "stdin": process.stdin,
            "host": plan.hosts[process.host].name, "host_index": process.host,
        })
    });
    let names = |side: &[usize]| -> Vec<&str> {
        side.iter().map(|&module| application.modules[module].name.as_str()).collect()
    };
    let objects = application.objects.iter().zip(&plan.objects).map(|(object, placed)| {
        json!({
            "name": object.name, "kind": kind_name(&placed.kind),
            "path": file_path(&placed.kind).as_deref().map(OsStr::to_string_lossy),
            "host": plan.hosts[placed.host].name, "host_index": placed.host,
            "writers": names(&object.writers), "readers": names(&object.readers),
        })
    });
    let warnings = application.warnings.iter().map(ToString::to_string);
    let warnings = warnings.chain(plan.warnings.iter().cloned()).map(|text| json!(text));

    write!(out, "{{\n  \"format\": {FORMAT},\n  \"application\": {},", json!(plan.name))?;
    write!(out, "\n  \"processors\": {}", plan.processors)?;
    write_array(out, "hosts", hosts)?;
    write_array(out, "modules", modules(plan).map(|all| module(plan, &all[0].module, all.len())))?;
    write_array(out, "processes", processes)?;
    write_array(out, "objects", objects)?;
    write_array(out, "warnings", warnings)?;
    writeln!(out, "\n}}")
}

/// One element to a line, and only one in memory at a time.
fn write_array(
    out: &mut dyn Write,
    key: &str,
    items: impl Iterator<Item = Value>,
) -> io::Result<()> {
    write!(out, ",\n  \"{key}\": [")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}\n    {item}", if index == 0 { "" } else { "," })?;
    }
    write!(out, "\n  ]")
}

fn module(plan: &Plan, module: &Module, copies: usize) -> Value {
    let opens = module.bindings.iter().map(|binding| {
        let access = match binding.access {
            Access::Space => "space",
            Access::PipeReader => "pipe_reader",
            Access::PipeWriter => "pipe_writer",
            Access::File => "file",
        };
        json!({ "name": binding.name, "object": plan.objects[binding.object].name, "access": access })
    });
    json!({
        "name": module.name, "program": module.program.to_string_lossy(),
        "directory": module.directory().map(OsStr::to_string_lossy),
        "slave": module.slave, "copies": copies,
        "args": Vec::from_iter(module.args.iter().map(|arg| arg.to_string_lossy())),
        "factor": module.factor, "threshold": module.threshold, "debug": module.debug,
        "opens": opens.collect::<Vec<_>>(),
    })
}
