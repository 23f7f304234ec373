//! `--journal`: what a kill of the whole run loses, how soon it resumes, and what grows.

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::memory;
use crate::child::{Child, Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::chain;
use crate::lab::Lab;
use crate::verdict::{Target, Unit};
use crate::{disk, observe};

pub fn all() -> Vec<Contest> {
    let redone = "Tasks of 100 µs: the most that a worker does again, after any of five kills";
    let resumed = "A run that is resumed after ten million empty tasks, to its end";
    let growth = |name, master, peaks| {
        memory::growth(name, &format!("`--stateless --journal`, a {master} master"), peaks)
    };
    vec![
        Contest::new("journal-redone").rounds(5).side(OURS, redo).row(
            redone,
            "again",
            Unit::Seconds,
            Target::Ceiling(1.0),
        ),
        Contest::new("journal-resume")
            .rounds(5)
            .side("Resumed", resume)
            .side("From the start", |lab| Campaign::of_empty_tasks(lab)?.timed())
            .row(resumed, "time", Unit::Seconds, Target::AtMost(1.0)),
        growth("journal-memory-commits", "committing", |lab, times| peaks(lab, times, true)),
        growth("journal-memory-plain", "plain", |lab, times| peaks(lab, times, false)),
        sizes("journal-size-commits", true)
            .row("A committing master: the compacted journal", "size", Unit::Bytes, LEVEL)
            .row("The same: its largest size", "peak", Unit::Bytes, Target::None),
        sizes("journal-size-plain", false).row(
            "A plain master: the compacted journal, for each task",
            "each",
            Unit::Bytes,
            LEVEL,
        ),
    ]
}

const LEVEL: Target = Target::AtMost(1.1);

/// Enough for a run that stands still to get to disk.
const SETTLING: Duration = Duration::from_millis(1500);

/// `c/campaign.c`, and its journal.
struct Campaign<'a> {
    lab: &'a Lab,
    waves: usize,
    wave: usize,
    chain: String,
    directory: TempDir,
}

impl<'a> Campaign<'a> {
    fn new(
        lab: &'a Lab,
        (waves, wave): (usize, usize),
        micros: u32,
        commits: bool,
    ) -> Result<Self> {
        let program = lab.cc_with(&["campaign", "queue_space"], &[&format!("-DWAVE={wave}")])?;
        let chain =
            chain(&program, |role| format!("{role} {waves} {micros} {}", u8::from(commits)));
        _ = fs::remove_file(lab.path("tally"));
        Ok(Self { lab, waves, wave, chain, directory: disk::directory()? })
    }

    fn of_empty_tasks(lab: &'a Lab) -> Result<Self> {
        Self::new(lab, (lab.size(1000, 2), lab.size(10_000, 100)), 0, false)
    }

    /// Tasks of 10 µs, so that even the usual run has several checkpoints.
    fn lasting(lab: &'a Lab, multiple: usize, commits: bool) -> Result<Self> {
        Self::new(lab, (multiple * lab.size(50, 2), lab.size(10_000, 100)), 10, commits)
    }

    fn prun(&self) -> Result<Command> {
        let mut prun = self.lab.prun_with(&self.chain, &["-n", "2", "--stateless", "--journal"])?;
        // Each resumption has its line.
        prun.arg(self.directory.path()).stderr(Stdio::null());
        Ok(prun)
    }

    /// Runs it until it has done so many waves, and returns the journal's largest size until then.
    fn kill_after(&self, wave: usize, variable: (&str, &str), delay: Duration) -> Result<f64> {
        let (reached, mut peak) = (self.lab.path("reached"), 0_f64);
        let mut prun = Child::start(self.prun()?.env("REACH", wave.to_string()).envs([variable]))?;
        while fs::remove_file(&reached).is_err() {
            prun.ensure_running()?;
            peak = peak.max(disk::bytes(self.directory.path()));
            sleep(Duration::from_millis(5));
        }
        sleep(delay);
        observe::kill_family(prun.pid()).map(|()| peak)
    }

    fn kill_at_rest(&self, wave: usize) -> Result<f64> {
        self.kill_after(wave, ("HOLD", "1"), SETTLING)
    }

    fn finish(&self, prun: Command) -> Result<Figures> {
        let figures = run(prun)?;
        let tasks = (self.waves * self.wave) as f64;
        ensure!(figures.get("tasks") == Some(&tasks), "the master has not finished");
        Ok(figures)
    }

    fn timed(&self) -> Result<Figures> {
        let (prun, start) = (self.prun()?, Instant::now());
        self.finish(prun)?;
        Ok([("time".into(), start.elapsed().as_secs_f64())].into())
    }
}

/// The kills lie one to two seconds apart, so that they fall anywhere between two checkpoints.
fn redo(lab: &Lab) -> Result<Figures> {
    let (kills, stride, mut wave) = (lab.size(5, 1), lab.size(20, 1), 0);
    let campaign = Campaign::new(lab, (2 * stride * kills + 10, 1000), 100, false)?;
    for life in 0..kills {
        wave += fastrand::usize(stride..2 * stride);
        campaign.kill_after(wave, ("LIFE", &life.to_string()), Duration::ZERO)?;
    }
    let mut prun = campaign.prun()?;
    prun.env("LIFE", kills.to_string());
    campaign.finish(prun)
}

fn resume(lab: &Lab) -> Result<Figures> {
    let campaign = Campaign::of_empty_tasks(lab)?;
    campaign.kill_at_rest(campaign.waves)?;
    campaign.timed()
}

fn peaks(lab: &Lab, multiple: usize, commits: bool) -> Result<Figures> {
    let campaign = Campaign::lasting(lab, multiple, commits)?;
    memory::private_peaks(campaign.prun()?)
}

fn sizes(name: &'static str, commits: bool) -> Contest {
    let size = move |multiple| {
        move |lab: &Lab| {
            let campaign = Campaign::lasting(lab, multiple, commits)?;
            let peak = campaign.kill_at_rest(campaign.waves - 1)?;
            // A resumed run compacts its journal, where any other may be just about to.
            campaign.kill_at_rest(campaign.waves)?;
            let size = disk::bytes(campaign.directory.path());
            campaign.finish(campaign.prun()?)?;
            let each = size / (campaign.waves * campaign.wave) as f64;
            Ok([("size", size), ("peak", peak), ("each", each)].map(|(k, v)| (k.into(), v)).into())
        }
    };
    Contest::new(name).rounds(1).side("Tenfold", size(10)).side("Usual", size(1))
}
