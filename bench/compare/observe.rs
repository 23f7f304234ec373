//! What the kernel tells of the processes of a run.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use procfs::process::{FDTarget, MMapPath, Process, all_processes};

use crate::child::{Child, Figures};

const SAMPLING: Duration = Duration::from_millis(2);

/// The name of the file in memory in which a daemon keeps its spaces.
const STORE: &str = "sng-store";

/// The `tsh` that this `prun` started on its own host, which is home to the run's objects.
pub fn daemon(prun: Pid) -> Result<Pid> {
    match in_role(prun, "sng tsh")?.as_slice() {
        [home] => Ok(Pid::from_raw(home.pid)),
        // With `--transport tcp` there is a second, which looks the same.
        daemons => bail!("the run has {} tsh here, and not one", daemons.len()),
    }
}

fn in_role(root: Pid, wanted: &str) -> Result<Vec<Process>> {
    let mut members = family(root)?;
    members.retain(|process| role(process).is_some_and(|role| role == wanted));
    Ok(members)
}

/// In all its threads, the kernel's share included.
pub fn cpu_seconds(process: Pid) -> Result<f64> {
    Ok(Duration::from(clock_getcpuclockid(process)?.now()?).as_secs_f64())
}

/// The share of one core, in percent, that these processes and their descendants use.
pub fn cpu_percent(roots: &[Pid], period: Duration) -> Result<f64> {
    let mut members = Vec::new();
    for &root in roots {
        members.extend(family(root)?.iter().map(|process| Pid::from_raw(process.pid)));
    }
    let read = || members.iter().map(|&member| cpu_seconds(member).ok()).collect::<Vec<_>>();
    let (start, before) = (Instant::now(), read());
    thread::sleep(period);
    let period = start.elapsed().as_secs_f64();
    let spent = read().into_iter().zip(before).filter_map(|(after, before)| Some(after? - before?));
    Ok(100.0 * spent.sum::<f64>() / period)
}

/// Of the `prun` at or below `root`: the most `memory` that it has had resident, and its
/// `launcher_cpu` so far.
pub fn launcher(root: Pid) -> Result<Figures> {
    let prun = in_role(root, "sng prun")?.into_iter().next().context("there is no prun")?;
    let memory = prun.status()?.vmhwm.context("prun has ended")? as f64 * 1024.0;
    let cpu = cpu_seconds(Pid::from_raw(prun.pid))?;
    Ok([("memory".into(), memory), ("launcher_cpu".into(), cpu)].into())
}

/// A server's anonymous memory, and every page of its store. Its resident size would leave out
/// the pages that only modules have touched.
pub fn held_bytes(server: Pid) -> Result<f64> {
    let kib = anonymous_kib(&Process::new(server.as_raw())?).context("the process has ended")?;
    Ok((kib * 1024 + store_bytes(server)?) as f64)
}

fn store_bytes(server: Pid) -> Result<u64> {
    // By inode, since a file may be open more than once.
    let mut blocks = BTreeMap::new();
    let process = Process::new(server.as_raw())?;
    for file in process.fd()?.flatten() {
        if matches!(&file.target, FDTarget::MemFD(name) if name.starts_with(STORE)) {
            let store = fs::metadata(format!("/proc/{server}/fd/{}", file.fd))?;
            blocks.insert(store.ino(), store.blocks());
        }
    }
    let is_store = |path: &Path| path.to_string_lossy().starts_with(&format!("/memfd:{STORE}"));
    let is_mapped = process
        .maps()?
        .iter()
        .any(|map| matches!(&map.pathname, MMapPath::Path(it) if is_store(it)));
    ensure!(!is_mapped || !blocks.is_empty(), "the store is not open, so it cannot be measured");
    Ok(512 * blocks.values().sum::<u64>())
}

fn anonymous_kib(process: &Process) -> Option<u64> {
    let status = process.status().ok()?;
    Some(status.rssanon? + status.vmswap?)
}

/// Runs `prun` to its end. The figure `private.ROLE` is the most anonymous memory, resident or
/// swapped, that a process in that role was seen to hold.
pub fn private_peaks(prun: Child) -> Result<Figures> {
    peaks(prun, |family| {
        let sizes = family.iter().filter_map(private_kib);
        sizes.map(|(role, kib)| (format!("private.{role}"), kib * 1024)).collect()
    })
}

/// Runs a program to its end. The figure `total` is the most that it and its descendants were seen
/// to hold at once, in anonymous memory and in their daemons' stores.
pub fn total_peak(program: Child) -> Result<Figures> {
    let held = |process: &Process| {
        let rollup = process.smaps_rollup().ok()?.memory_map_rollup;
        let anonymous = *rollup.iter().next()?.extension.map.get("Pss_Anon")?;
        let is_daemon = role(process)? == "sng tsh";
        Some(anonymous + if is_daemon { store_bytes(Pid::from_raw(process.pid)).ok()? } else { 0 })
    };
    peaks(program, |family| vec![("total".into(), family.iter().filter_map(held).sum())])
}

/// The highest of each figure that `look` finds in a program's family, until the program ends.
fn peaks(
    program: Child,
    look: impl Fn(&[Process]) -> Vec<(String, u64)> + Sync,
) -> Result<Figures> {
    let (root, ended) = (program.pid(), AtomicBool::new(false));
    let sample = || {
        let mut peaks = Figures::new();
        while !ended.load(Ordering::Relaxed) {
            for (figure, bytes) in look(&family(root)?) {
                let peak = peaks.entry(figure).or_default();
                *peak = peak.max(bytes as f64);
            }
            thread::sleep(SAMPLING);
        }
        Ok(peaks)
    };
    thread::scope(|scope| {
        let sampler = scope.spawn(sample);
        let outcome = program.figures();
        ended.store(true, Ordering::Relaxed);
        outcome.and(sampler.join().map_err(|_| anyhow!("sampling failed"))?)
    })
}

fn private_kib(process: &Process) -> Option<(String, u64)> {
    let (role, kib) = (role(process)?, anonymous_kib(process)?);
    // Between fork and exec, a child has its parent's command line and memory.
    let forked_only = process.stat().ok()?.flags & nix::libc::PF_FORKNOEXEC.cast_unsigned() != 0;
    (!forked_only).then_some((role, kib))
}

/// A process's program and first argument, such as `sng tsh`.
fn role(process: &Process) -> Option<String> {
    let words = process.cmdline().ok()?;
    let program = Path::new(words.first()?).file_name()?.to_str()?;
    let is_sng = ["prun", "agent", "tsh", "fah"].contains(&words.get(1).map_or("", |word| word));
    let program = if is_sng { "sng" } else { program.split('+').next()? };
    let verb = words.get(1).filter(|word| word.starts_with(char::is_alphabetic));
    Some(verb.map_or(program.into(), |verb| format!("{program} {verb}")))
}

/// Kills a process and its descendants, as the end of a job's time does, and waits until they are dead.
pub fn kill_family(root: Pid) -> Result<()> {
    let members = family(root)?;
    members.iter().for_each(|member| _ = kill(Pid::from_raw(member.pid), Signal::SIGKILL));
    let is_alive = |it: &Process| it.stat().is_ok_and(|it| it.state != 'Z' || it.num_threads > 1);
    while members.iter().any(is_alive) {
        thread::sleep(SAMPLING);
    }
    Ok(())
}

/// A process and its descendants.
fn family(root: Pid) -> Result<Vec<Process>> {
    let stats: Vec<_> = all_processes()?.filter_map(|process| process.ok()?.stat().ok()).collect();
    let mut members = vec![root.as_raw()];
    let mut next = 0;
    while let Some(&parent) = members.get(next) {
        members.extend(stats.iter().filter(|stat| stat.ppid == parent).map(|stat| stat.pid));
        next += 1;
    }
    Ok(members.into_iter().filter_map(|pid| Process::new(pid).ok()).collect())
}
