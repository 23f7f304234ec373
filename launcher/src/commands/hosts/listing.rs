//! A hosts file's lines, numbered or as JSON.

use std::io::{self, Write};

use serde_json::json;
use sng_perf::page::Table;
use sng_plan::{Entry, HostsFile, Slots};

pub fn write_list(out: &mut dyn Write, file: &HostsFile) -> io::Result<()> {
    let rows = file.entries().zip(1..).map(|(Entry { host, slots, selected }, number)| {
        [
            format!("{number}"),
            if *selected { "selected" } else { "deselected" }.into(),
            host.address.clone(),
            host.name.clone(),
            host.login.clone().unwrap_or("-".into()),
            host.filesystem.clone().unwrap_or("none".into()),
            slots.to_string(),
        ]
    });
    let headings = ["LINE", "STATE", "ADDRESS", "NAME", "LOGIN", "FILESYSTEM", "SLOTS"];
    write!(out, "{}", Table::of(headings, rows))
}

pub fn write_json(out: &mut dyn Write, file: &HostsFile) -> io::Result<()> {
    let lines = file.entries().map(|Entry { host, slots, selected }| {
        let slots = match slots {
            Slots::Count(count) => json!(count),
            Slots::Cores => json!("cores"),
        };
        json!({
            "address": host.address, "name": host.name, "login": host.login,
            "filesystem": host.filesystem, "slots": slots, "selected": selected,
        })
    });
    writeln!(out, "{:#}", json!({ "format": 1, "lines": lines.collect::<Vec<_>>() }))
}
