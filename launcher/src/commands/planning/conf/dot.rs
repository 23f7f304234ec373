//! The plan in the language of Graphviz. A slave's copies are one node.

use std::collections::BTreeSet;
use std::io::{self, Write};

use sng_plan::PlacedKind;

use super::parts::{file_path, kind_name, modules};
use crate::commands::planning::placement::Planned;

pub fn write(out: &mut dyn Write, Planned { application, plan, .. }: &Planned) -> io::Result<()> {
    writeln!(out, "digraph {} {{\n  rankdir=LR;", label(&[&plan.name]))?;
    for (index, copies) in modules(plan).enumerate() {
        let module = &copies[0].module;
        let (shape, title) = match module.slave {
            true => ("box3d", format!("{} x {}", module.name, copies.len())),
            false => ("box", module.name.clone()),
        };
        let place = match copies.iter().map(|copy| copy.host).collect::<BTreeSet<_>>().len() {
            1 => format!("on {}", plan.hosts[copies[0].host].name),
            hosts => format!("on {hosts} hosts"),
        };
        let label = label(&[&title, &module.program.to_string_lossy(), &place]);
        writeln!(out, "  m{index} [shape={shape}, label={label}];")?;
    }
    for (index, (object, placed)) in application.objects.iter().zip(&plan.objects).enumerate() {
        let shape = match placed.kind {
            PlacedKind::Space => "ellipse",
            PlacedKind::Pipe { .. } => "hexagon",
            PlacedKind::File { .. } => "note",
        };
        let what = file_path(&placed.kind).unwrap_or_else(|| kind_name(&placed.kind).into());
        let what = what.to_string_lossy();
        let label = label(&[&object.name, &what, &format!("on {}", plan.hosts[placed.host].name)]);
        writeln!(out, "  o{index} [shape={shape}, label={label}];")?;
        object.writers.iter().try_for_each(|module| writeln!(out, "  m{module} -> o{index};"))?;
        object.readers.iter().try_for_each(|module| writeln!(out, "  o{index} -> m{module};"))?;
    }
    writeln!(out, "}}")
}

/// Graphviz acts on backslashes and on HTML entities, even within quotes.
fn label(lines: &[&str]) -> String {
    let escaped = lines.iter().map(|line| {
        let line = line.replace(char::is_control, " ").replace('&', "&amp;");
        line.replace('\\', r"\\").replace('"', "\\\"")
    });
    format!("\"{}\"", escaped.collect::<Vec<_>>().join(r"\n"))
}
