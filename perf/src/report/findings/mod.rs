//! What limits a run, and what to change.

mod batching;
mod overhead;
mod slowness;

use serde::Serialize;
use sng_record::{Module, Profile, Role};

use super::losses::{self, Losses};
use crate::units::counted;
use crate::units::{number, percent, time};
use crate::{Summary, Worker};

/// A loss of this share of the workers' time is worth a word.
const NOTABLE: f64 = 0.1;

/// Below this efficiency the greatest loss is named, however small.
const EFFICIENT: f64 = 0.75;

/// Nobody can tune the launch, so it is named only from this share on.
const NOTABLE_LAUNCH: f64 = 0.25;

/// Enough that a worker's last task is a small part of its time.
const TASKS_PER_WORKER: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cause {
    None,
    NoFarm,
    Incomplete,
    SmallChunks,
    ManyCalls,
    Undealt,
    LargePayloads,
    SaturatedDaemon,
    CrowdedHost,
    SaturatedMaster,
    Straggler,
    SlowHost,
    SlowWorker,
    SerialPart,
    Waiting,
    Launch,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Finding {
    pub cause: Cause,
    /// Of the workers' time, what it costs.
    pub share: f64,
    pub headline: String,
    pub evidence: String,
    /// Empty if there is none to give.
    pub advice: String,
}

/// The module whose `factor` is likeliest to cut the work.
pub(super) fn master(profile: &Profile) -> Option<&Module> {
    profile.modules.iter().find(|module| module.role == Role::Master).or(profile.modules.first())
}

/// At least one, the weightiest first.
pub(super) fn all(profile: &Profile, summary: &Summary, losses: &Losses) -> Vec<Finding> {
    let run = Evidence { profile, summary, losses };
    if let Some(finding) = run.unfit() {
        return vec![finding];
    }
    let mut all = vec![run.master(), run.straggler(), run.serial(), run.waiting()];
    let overhead = run.overhead();
    let launch =
        run.launch(losses.launch + if overhead.is_none() { losses.overhead() } else { 0.0 });
    all.extend(overhead.into_iter().chain(Some(launch).filter(|it| it.share >= NOTABLE_LAUNCH)));
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    let least = if summary.efficiency() < EFFICIENT { all[0].share } else { NOTABLE };
    all.retain(|finding| finding.share >= least.clamp(NOTABLE / 2.0, NOTABLE));
    all.extend(run.slowness());
    if let Some(undealt) = run.undealt() {
        // Chunks seem small when each must be asked for, and that time is not to be named twice.
        all.retain(|it| it.cause != Cause::SmallChunks || it.share > 2.0 * undealt.share);
        all.push(undealt);
    }
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    if all.is_empty() { vec![run.nothing()] } else { all }
}

/// To two significant digits.
fn roughly(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

struct Evidence<'a> {
    profile: &'a Profile,
    summary: &'a Summary,
    losses: &'a Losses,
}

impl Evidence<'_> {
    fn finding(&self, cause: Cause, lost: f64, [headline, evidence, advice]: [&str; 3]) -> Finding {
        let share = (lost / self.summary.wall.max(1e-9)).clamp(0.0, 1.0);
        let cost = match lost {
            0.0 => String::new(),
            _ => format!(" That costs {} of the workers' time.", percent(share)),
        };
        let (headline, advice) = (headline.into(), advice.into());
        Finding { cause, share, headline, evidence: format!("{evidence}{cost}"), advice }
    }

    fn workers(&self) -> f64 {
        self.summary.workers.len() as f64
    }

    fn tasks(&self) -> f64 {
        self.summary.tasks.max(1) as f64
    }

    fn computing_per_task(&self) -> f64 {
        (self.summary.total().computing / self.tasks()).max(1e-9)
    }

    /// Each host that has more workers than cores, and words for that.
    fn crowds(&self) -> impl Iterator<Item = (usize, String)> {
        let hosts = self.profile.hosts.iter().zip(&self.summary.hosts).enumerate();
        hosts.filter(|(_, (host, it))| (1..it.workers).contains(&host.cores)).map(
            |(at, (host, it))| {
                (at, format!("{} workers on {}", it.workers, counted(host.cores as u64, "core")))
            },
        )
    }

    /// How to scale the tasks, should `factor` be their size.
    fn resize(&self, ratio: f64) -> String {
        let factor = master(self.profile).map_or(0, |module| module.factor);
        let rounded = roughly((f64::from(factor) * ratio).clamp(1.0, 1e9)).round();
        if factor < 1 || rounded == f64::from(factor) {
            return String::new();
        }
        format!(
            " If factor is the size of a chunk, try --factor {rounded}, or let sng tune find the best."
        )
    }

    /// Runs that allow no advice.
    fn unfit(&self) -> Option<Finding> {
        let gap = self.profile.hosts.iter().find_map(|it| Some((&it.name, it.gap.as_ref()?)));
        let partial = "The figures cover only what was recorded, so no advice is drawn from them.";
        let (cause, headline, evidence) = match (&self.profile.run.failure, gap) {
            (Some(why), _) => {
                (Cause::Incomplete, format!("The run did not complete: {why}."), partial)
            }
            (_, Some((host, why))) => (
                Cause::Incomplete,
                format!("The profile is incomplete: on {host}, {why}."),
                partial,
            ),
            _ if self.profile.run.joiners > 0 => (
                Cause::Incomplete,
                "Workers joined this run, and were there for only part of it.".into(),
                "Their absence counts as start-up and final idling, so there are figures and no advice.",
            ),
            _ if self.summary.is_farm => return None,
            _ => (
                Cause::NoFarm,
                "This run is no farm.".into(),
                "No workers took tasks from a common space, so there are figures and no advice.",
            ),
        };
        Some(self.finding(cause, 0.0, [&headline, evidence, ""]))
    }

    fn nothing(&self) -> Finding {
        let share = percent(self.summary.efficiency());
        let caveat = self.crowds().next().map_or(String::new(), |(host, crowd)| {
            format!(
                " That includes any wait for a processor: {} has {crowd}.",
                self.profile.hosts[host].name
            )
        });
        let evidence = format!("The workers compute for {share} of the run.{caveat}");
        self.finding(Cause::None, 0.0, ["Nothing needs changing.", &evidence, ""])
    }

    fn master(&self) -> Finding {
        let name = losses::master(self.summary).map_or("The master", |master| &master.name);
        let busy =
            self.summary.total().computing / (self.summary.wall - self.summary.head).max(1e-9);
        let evidence = format!(
            "{name} is busy for {} of the loop, and keeps only {} of the {} workers going.",
            percent(self.losses.master_load.min(1.0)),
            number((busy * 10.0).round() / 10.0),
            self.workers(),
        );
        let advice = "More workers will not help. Move its work for each task or result into the \
            workers. If that work is the same for any chunk, make the chunks larger.";
        let is_saturated = self.losses.master_load >= losses::SATURATED;
        let headline = if is_saturated {
            "The master is saturated."
        } else {
            "The master keeps the workers waiting."
        };
        let texts = [headline, &evidence, advice];
        self.finding(Cause::SaturatedMaster, self.losses.master_work, texts)
    }

    fn last_worker(&self) -> Option<&Worker> {
        self.summary.workers.iter().min_by(|a, b| a.split.idle.total_cmp(&b.split.idle))
    }

    fn straggler(&self) -> Finding {
        let (summary, each) = (self.summary, self.tasks() / self.workers());
        let [usual, longest] = [50.0, 100.0].map(|it| summary.task_times.seconds(it));
        let last = self
            .last_worker()
            .map_or(String::new(), |it| format!("{} on {}", it.name, summary.hosts[it.host].name));
        let is_uneven = longest > 2.0 * usual;
        let lengths = match is_uneven {
            true => {
                format!("The longest task takes {}, and the median {}.", time(longest), time(usual))
            }
            false => format!(
                "There are {} of about {} for {} workers.",
                counted(summary.tasks, "task"),
                time(usual),
                self.workers()
            ),
        };
        let evidence = format!("The others idle until {last} has finished. {lengths}");
        let ratio =
            (summary.total().computing / self.workers() / TASKS_PER_WORKER / longest.max(1e-9))
                .min(0.5);
        let advice = match is_uneven && each >= 4.0 {
            true => {
                "Make the chunks smaller, at least near the end as the factoring schedule does, \
                or hand out the costliest first."
            }
            false => "The chunks are too large: make them smaller, so that each worker gets many.",
        };
        let advice = format!("{advice}{}", self.resize(ratio));
        let texts = ["A last straggler holds up the run.", &evidence, &advice];
        self.finding(Cause::Straggler, self.losses.straggling, texts)
    }

    fn serial(&self) -> Finding {
        let Losses { head, tail, .. } = *self.losses;
        let evidence = format!(
            "The master works alone for {} before the first task and {} after the last.",
            time(head),
            time(tail)
        );
        let advice = "Neither workers nor chunks change that. Shorten those parts, or put tasks \
            as soon as each is ready and use results as they come.";
        let texts = ["The serial part limits the run.", &evidence, advice];
        self.finding(Cause::SerialPart, head + tail, texts)
    }

    fn waiting(&self) -> Finding {
        let evidence = format!(
            "Each waits {} for tuples while the master waits too, as at the end of a round or for \
             a shared tuple that another holds.",
            time(self.losses.waiting)
        );
        let advice = "Give each round more and evener tasks, let rounds overlap, and take shared \
            tuples seldom and briefly.";
        let texts = ["The workers wait for each other.", &evidence, advice];
        self.finding(Cause::Waiting, self.losses.waiting, texts)
    }

    fn launch(&self, lost: f64) -> Finding {
        let evidence = format!(
            "Processes take {} to start, reach their first task and end, and the tasks only {}.",
            time(lost),
            time(self.summary.total().computing / self.workers()),
        );
        let advice = "Tune on a larger input, or use fewer workers.";
        let texts = ["The run is too short for its start-up.", &evidence, advice];
        self.finding(Cause::Launch, lost, texts)
    }
}
