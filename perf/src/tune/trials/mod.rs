//! Carries out a search's orders, as runs of the application.

mod check;
mod input;
mod knobs;
mod trial;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use sng_record::Profile;
use sng_run::{Job, Verdict};

use self::knobs::Knobs;
pub use self::knobs::Range;
use self::trial::{Ended, Trials};
use super::knob::{Setting, describe};
use super::search::{Limits, Search};
use super::tried::Outcome;
use super::tuning::Tuning;
use crate::page::printable;
use crate::units::time;

/// The usual most runs for the first knob, and for each further one.
const FIRST_RUNS: usize = 15;
const FURTHER_RUNS: usize = 10;

/// The search ends when this many runs in a row have lacked a host, or not reached their modules.
const MOST_UNREACHED: usize = 2;

/// What bounds a search, and what is asked of its runs. Times are seconds.
pub struct Rules {
    /// The most runs, if not the usual number.
    pub runs: Option<usize>,
    /// The most time in all.
    pub budget: f64,
    /// The most time for one run, if the search is not to choose it.
    pub timeout: Option<f64>,
    /// A shell command that must succeed on each run's output.
    pub check: Option<String>,
    /// Whether [`Tuned::profile`] is wanted.
    pub keeps_profile: bool,
}

/// What a search came to.
pub struct Tuned {
    /// Its runs, and the best setting.
    pub tuning: Tuning,
    /// Of the best setting or, with none, of the current one.
    pub profile: Option<Arc<Profile>>,
    /// `Completed` if it found a best setting, and nothing cut it short.
    pub verdict: Verdict,
}

/// A search that has yet to run.
pub struct Tuner {
    knobs: Knobs,
    rules: Rules,
    profiles: HashMap<Setting, Arc<Profile>>,
}

impl Tuner {
    /// Fails if the ranges do not suit the job's application.
    pub fn new(job: Job, ranges: &[Range], rules: Rules) -> Result<Self> {
        Ok(Self { knobs: Knobs::new(job, ranges)?, rules, profiles: HashMap::new() })
    }

    /// The application's name.
    pub fn application(&self) -> &str {
        self.knobs.application()
    }

    /// Makes the runs, and tells `say` of each, in pieces of lines. `None` means that the
    /// application cannot start, which has been said.
    pub fn run(mut self, say: &dyn Fn(&str)) -> Result<Option<Tuned>> {
        let mut trials = Trials::new(self.rules.check.take(), self.rules.budget)?;
        let found = self.search(&mut trials, say);
        trials.warnings.iter().for_each(|warning| say(&format!("sng: {warning}\n")));
        let Some((mut tuning, is_cut_short)) = found else { return Ok(None) };
        let best = tuning.best().cloned();
        if let Some(best) = &best {
            (tuning.csl, tuning.flags) = (self.knobs.csl(best), self.knobs.flags(best));
        }
        let verdict = match trials.interruption() {
            Some(signal) => Verdict::Interrupted(signal),
            None if is_cut_short => Verdict::Broken,
            None if best.is_none() => Verdict::ModuleFailed,
            None => Verdict::Completed,
        };
        let profile = self.profiles.remove(&best.unwrap_or_else(|| self.knobs.current()));
        Ok(Some(Tuned { tuning, profile, verdict }))
    }

    fn limits(&self) -> Limits {
        let Rules { runs, budget, timeout, .. } = self.rules;
        let usual = FIRST_RUNS + FURTHER_RUNS * self.knobs.all.len().saturating_sub(1);
        Limits { runs: runs.unwrap_or(usual), budget, timeout }
    }

    /// The flag says that hosts which no longer answer cut the search short.
    fn search(&mut self, trials: &mut Trials, say: &dyn Fn(&str)) -> Option<(Tuning, bool)> {
        let (limits, knobs) = (self.limits(), &mut self.knobs);
        let (mut search, started) = (Search::new(knobs.all.clone(), limits), Instant::now());
        let spent = || started.elapsed().as_secs_f64();
        let (mut number, mut unreached) = (1, 0);
        while trials.interruption().is_none()
            && unreached < MOST_UNREACHED
            && let Some(order) = search.next(spent())
        {
            let (setting, runs) = (describe(&knobs.all, &order.setting), limits.runs);
            say(&format!("run {number} of at most {runs}, {setting} ({}): ", order.reason));
            let ended = knobs.job(&order.setting).and_then(|job| trials.run(job, order.limit));
            let (outcome, profile) = match ended {
                Ok(Ended::With(outcome, profile)) => (outcome, profile),
                Ok(Ended::Disturbed) => {
                    say("interrupted\n");
                    continue;
                }
                Ok(Ended::Unreached) => {
                    say(&format!("no module had started after {}\n", time(order.limit)));
                    unreached += 1;
                    continue;
                }
                Ok(Ended::Without(hosts)) => {
                    say("a host is down, so the search goes on without it\n");
                    let rest = knobs.without(&hosts);
                    *knobs = rest.inspect_err(|error| say(&format!("sng: {error:#}\n"))).ok()?;
                    if number == 1 {
                        search = Search::new(knobs.all.clone(), limits);
                    }
                    continue;
                }
                Ok(Ended::Deserted) => {
                    say("a host is down, so the run does not count\n");
                    unreached += 1;
                    continue;
                }
                Ok(Ended::NotStarted(reason)) if number > 1 => (Outcome::Failed(reason), None),
                // What is missing at the current setting is missing at every other.
                Ok(Ended::NotStarted(reason)) => {
                    say(&format!("not started\nsng: {reason}\n"));
                    return None;
                }
                Err(error) => (Outcome::Failed(format!("{error:#}")), None),
            };
            let said = match &outcome {
                Outcome::Done(seconds) => time(*seconds),
                Outcome::Failed(reason) => printable(reason),
                Outcome::Overdue => order.overdue(),
            };
            say(&format!("{said}\n"));
            search.record(&order, &outcome, profile.as_deref());
            if let Some(profile) = profile.filter(|_| self.rules.keeps_profile) {
                self.profiles.insert(order.setting, profile);
            }
            (number, unreached) = (number + 1, 0);
        }
        let is_cut_short = unreached == MOST_UNREACHED;
        if is_cut_short {
            say("sng: the search ends early, since its runs do not start on all hosts. `sng cds` \
                 shows whether one is down, and --timeout allows for slow ones\n");
        }
        Some((search.result(knobs.application(), spent()), is_cut_short))
    }
}
