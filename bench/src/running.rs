//! A whole sweep on its hosts: from the user's settings to what was measured, and how it ended.

use std::io;

use anyhow::Result;
use sng_run::Verdict;

use crate::bench::Bench;
use crate::launcher::{Launcher, Say, Stopped};
use crate::site::Site;
use crate::sweep::Settings;

/// A sweep that has yet to call its hosts.
pub struct Sweep {
    settings: Settings,
    site: Site,
}

/// What a sweep came to.
pub struct Swept {
    /// What it measured, if anything.
    pub bench: Option<Bench>,
    /// That of its last run. The user has been told why that did not complete.
    pub verdict: io::Result<Verdict>,
}

impl Sweep {
    /// Fails if the settings ask for too much.
    pub fn new(settings: Settings, site: Site) -> Result<Self> {
        let sweep = Self { settings, site };
        sweep.bench()?;
        Ok(sweep)
    }

    fn bench(&self) -> Result<Bench> {
        Bench::new(self.settings.clone(), self.site.hosts()).map_err(anyhow::Error::msg)
    }

    /// Measures on the hosts that answer. `progress` is given the rounds done, and all the rounds.
    pub fn run(mut self, say: Say, progress: &(impl Fn(u64, u64) + Sync)) -> Result<Swept> {
        if let Err(reason) = self.site.leave_out_silent(&*say) {
            say(&format!("sng: {reason}\n"));
            return Ok(Swept { bench: None, verdict: Ok(Verdict::NotStarted) });
        }
        let mut bench = self.bench()?;
        let (rounds, launcher) = (bench.rounds(), Launcher::new(self.site, say)?);
        progress(0, rounds);
        let ending = bench.run(|job, out| launcher.run(job, out), &|done| progress(done, rounds));
        let verdict = match ending {
            Ok(()) => Ok(Verdict::Completed),
            Err(Stopped::Run(verdict, reason)) => {
                reason.into_iter().for_each(|reason| bench.set_stopped(reason));
                Ok(verdict)
            }
            Err(Stopped::Here(error)) => Err(error),
        };
        Ok(Swept { bench: bench.has_measured().then_some(bench), verdict })
    }
}
