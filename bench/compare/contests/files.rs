//! File objects, on files that are in the page cache.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::memory;
use crate::child::{self, Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::module;
use crate::lab::Lab;
use crate::payload::{self, MIB};
use crate::peers::iperf;
use crate::verdict::{Target, Unit};

const COPY: &str = "copy.txt";

pub fn read() -> Contest {
    let mib = |lab: &Lab| lab.size(1024, 8);
    let work = "Reading a cached 1 GiB file object in 1 MiB calls";
    Contest::new("file-read")
        .side(OURS, move |lab| {
            let input = stamped_pieces(lab, mib(lab))?;
            let reader = module("reader", &lab.cc(&["read_file"])?, &format!("{MIB} {}", mib(lab)));
            run(lab.prun(&format!("f: input = {input} -> {reader};"))?)
        })
        .side("iperf3", move |lab| iperf::stream(lab, mib(lab)))
        .row(work, "bandwidth", Unit::BytesPerSecond, Target::AtLeast(0.8))
}

/// The name of a file of `mib` MiB, as `c/read_file.c` expects it.
pub fn stamped_pieces(lab: &Lab, mib: usize) -> Result<String> {
    let mut piece = vec![b'x'; MIB];
    input(lab, "pieces", mib, |file, number| {
        payload::stamp(&mut piece, number);
        file.write_all(&piece)
    })
}

pub fn copy_lines() -> Contest {
    let work = "Copying 5 million lines with `cnf_fgets` and `cnf_fputs`";
    Contest::new("file-lines")
        .side(OURS, |lab| checked_copy(lab, 1, |input| run(copier(lab, input)?)))
        .side("stdio", |lab| {
            let program = lab.build(lab.command("cc"), &["copy_lines_stdio"], &[])?;
            checked_copy(lab, 1, |input| run(lab.program(&program, &format!("{input} {COPY}"))))
        })
        .row(work, "time", Unit::Seconds, Target::AtMost(2.0))
}

pub fn growth() -> Contest {
    memory::growth("memory-file", "Copying 50 million lines", |lab, times| {
        checked_copy(lab, times, |input| memory::private_peaks(copier(lab, input)?))
    })
}

fn copier(lab: &Lab, input: &str) -> Result<Command> {
    let program = lab.cc(&["copy_lines"])?;
    lab.prun(&format!("f: input = {input} -> m: copier = {program} -> f: output = {COPY};"))
}

/// Has `copy` copy a file of `times` the usual lines, and compares the two byte by byte.
fn checked_copy(
    lab: &Lab,
    times: usize,
    copy: impl FnOnce(&str) -> Result<Figures>,
) -> Result<Figures> {
    const TEXT: &str = "the quick brown fox jumps over the lazy dog, and back";
    let input = input(lab, "lines", times * lab.size(5_000_000, 50_000), |file, number| {
        writeln!(file, "{number} {}", &TEXT[..number * 7 % TEXT.len()])
    })?;
    let figures = copy(&input)?;
    let mut cmp = lab.command("cmp");
    cmp.args([&input, COPY]);
    run(cmp).context("the copy differs")?;
    fs::remove_file(lab.path(COPY))?;
    Ok(figures)
}

/// Writes a file of `count` items, unless it is there already, and returns its name.
fn input(
    lab: &Lab,
    kind: &str,
    count: usize,
    mut write_item: impl FnMut(&mut BufWriter<File>, usize) -> io::Result<()>,
) -> Result<String> {
    let name = format!("{kind}.{count}");
    if !lab.path(&name).exists() {
        let mut file = BufWriter::with_capacity(MIB, File::create(lab.path(&name))?);
        for number in 0..count {
            ensure!(child::interruption().is_none(), "interrupted");
            write_item(&mut file, number)?;
        }
        // Or the kernel would write it back in the middle of a round.
        file.into_inner()?.sync_all()?;
    }
    Ok(name)
}
