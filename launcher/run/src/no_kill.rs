//! Whether Slurm will let a job outlive one of its nodes.
//!
//! No command or variable of Slurm's tells, so this looks where the user may have asked for it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use procfs::process::Process;
use sng_plan::Origin;

use crate::Job;
use crate::limits::SCRIPT_BYTES;

/// For a run that recovers, on several nodes, unless its job is seen to have `--no-kill`.
pub fn warning(job: &Job) -> Option<String> {
    let pool = &job.planning.as_ref()?.pool;
    let is_exposed = job.recovery.is_some() && pool.origin == Origin::Slurm && pool.lines.len() > 1;
    (is_exposed && !is_asked_for()).then(|| {
        "warning: Slurm ends the whole job when one of its nodes fails, unless it was submitted \
         with --no-kill. Add `#SBATCH --no-kill` to its script"
            .into()
    })
}

fn is_asked_for() -> bool {
    let is_set = |name| std::env::var(name).is_ok_and(|value| !is_off(&value));
    let processes = std::iter::successors(Process::myself().ok(), parent);
    is_set("SBATCH_NO_KILL") || is_set("SALLOC_NO_KILL") || processes.into_iter().any(asks)
}

fn parent(process: &Process) -> Option<Process> {
    Process::new(process.stat().ok()?.ppid).ok()
}

/// Whether this process is an `salloc` or an `srun` with the flag, or runs a batch script with it.
fn asks(process: Process) -> bool {
    // `procfs` would refuse the whole line for one argument that is not UTF-8.
    let line = read_start(process.open_relative("cmdline").ok());
    let words = Vec::from_iter(line.split('\0'));
    let name = |word| Path::new(word).file_name().and_then(OsStr::to_str);
    if matches!(name(words[0]), Some("salloc" | "srun")) {
        return words.iter().any(|word| is_flag(word));
    }
    let script = words.iter().find(|word| name(word) == Some("slurm_script"));
    script.is_some_and(|path| script_asks(&read_start(File::open(path).ok())))
}

fn read_start(file: Option<File>) -> String {
    let mut bytes = Vec::new();
    let _ = file.map(|file| file.take(SCRIPT_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into()
}

/// `sbatch` reads no further than the first command.
fn script_asks(script: &str) -> bool {
    let head =
        script.lines().take_while(|line| line.trim().is_empty() || line.trim().starts_with('#'));
    let options = head.filter_map(|line| line.strip_prefix("#SBATCH")?.split('#').next());
    options.flat_map(str::split_whitespace).any(is_flag)
}

fn is_flag(word: &str) -> bool {
    matches!(word, "-k" | "--no-kill")
        || word.strip_prefix("--no-kill=").is_some_and(|it| !is_off(it))
}

fn is_off(value: &str) -> bool {
    ["off", "no"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_directive_that_sbatch_heeds_counts() {
        assert!(script_asks("#!/bin/sh\n\n#SBATCH -N2 --no-kill\nsng prun app"));
        assert!(script_asks("#!/bin/sh\n#SBATCH -k # survive\n"));
        for line in ["#SBATCH --no-kill=off", "##SBATCH -k", "#SBATCH -N2 # -k", "cd\n#SBATCH -k"] {
            assert!(!script_asks(&format!("#!/bin/sh\n{line}\n")), "{line}");
        }
    }
}
