//! Tells a module that keeps dying at the same point from one that is merely unlucky.

use std::collections::BTreeMap;
use std::time::Duration;

use sng_wire::journal::{Cause, Death, Named, Standing};

use crate::limits::{
    BACKOFF_TIME, ITEMS_LISTED, KILLS_ON_A_HOST, LONGEST_BACKOFF, PATIENCE_WITH_KILLS,
};

/// Deaths with no progress between them.
#[derive(Default)]
struct Series {
    effects: u64,
    tuple: Option<Named>,
    deaths: Vec<Death>,
}

impl Series {
    fn add(&mut self, effects: u64, tuple: Option<&Named>, death: &Death) -> usize {
        // A task that never ends may well go on putting.
        let is_same_task = death.cause == Cause::Timeout && tuple == self.tuple.as_ref();
        if effects != self.effects && !is_same_task {
            self.deaths.clear();
        }
        (self.effects, self.tuple) = (effects, tuple.cloned());
        self.deaths.push(death.clone());
        self.deaths.len()
    }

    fn describe(&self) -> String {
        let mut kinds: Vec<_> = self.deaths.iter().map(|it| (&it.how, &it.host)).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let kinds = kinds.iter().take(ITEMS_LISTED).map(|(how, host)| format!("{how} on {host}"));
        let times = match self.deaths.len() {
            1 => "once".into(),
            count => format!("{count} times in a row"),
        };
        format!("{times}: it {}", kinds.collect::<Vec<_>>().join(", and "))
    }
}

/// The record of one module.
#[derive(Default)]
pub struct Strikes {
    tasks: BTreeMap<u32, Series>,
    without_task: Series,
    /// Its effects and commits at its last death.
    progress: (u64, u64),
    /// Its deaths of any kind since those grew, and the kills among them on its present host.
    stalls: u32,
    kills: u32,
}

impl Strikes {
    /// How long the restart after the last death is to wait.
    pub fn backoff(&self) -> Duration {
        let doubled = |times| BACKOFF_TIME.saturating_mul(2_u32.saturating_pow(times));
        self.stalls.checked_sub(2).map_or(Duration::ZERO, doubled).min(LONGEST_BACKOFF)
    }

    /// Whether the host is the likelier cause of the deaths. The count then starts again.
    pub fn blames_host(&mut self) -> bool {
        let is_blamed = self.kills >= KILLS_ON_A_HOST;
        if is_blamed {
            self.kills = 0;
        }
        is_blamed
    }

    /// Counts a death, and says why the module is not to be started again, if it is not.
    pub fn count(&mut self, standing: &Standing, death: &Death, limit: usize) -> Option<String> {
        let effects = standing.threads.values().map(|thread| thread.effects).sum();
        let progress = (effects, standing.past.commits);
        if std::mem::replace(&mut self.progress, progress) != progress {
            (self.stalls, self.kills) = (0, 0);
        }
        self.stalls = self.stalls.saturating_add(1);
        self.kills = if death.cause == Cause::Kill { self.kills + 1 } else { 0 };
        if death.cause == Cause::LostHost {
            return None;
        }
        let mut had_task = false;
        // A task is not to blame before the replay has reached the point where it was left.
        for (&number, thread) in standing.threads.iter().filter(|(_, it)| it.unreplayed == 0) {
            let Some(held) = &thread.held else { continue };
            had_task = true;
            let series = self.tasks.entry(number).or_default();
            if series.add(thread.effects + standing.past.commits, Some(&held.tuple), death) >= limit
            {
                return Some(format!("died of the task {} {}", held.tuple, series.describe()));
            }
        }
        let patience = if death.cause == Cause::Kill { PATIENCE_WITH_KILLS } else { 1 };
        let is_hopeless = !had_task
            && self.without_task.add(effects + standing.past.commits, None, death)
                >= limit * patience;
        is_hopeless.then(|| format!("died without progress {}", self.without_task.describe()))
    }
}

#[cfg(test)]
mod tests {
    use sng_wire::journal::{Held, ThreadStanding};

    use super::*;

    /// How many of the deaths it takes to give up, at a limit of 3. Each has its effects and task.
    fn deaths_borne(cause: Cause, deaths: &[(u64, &str)]) -> Option<usize> {
        let mut strikes = Strikes::default();
        let death = Death { how: "died".into(), host: "here".into(), cause };
        let gives_up = |&(effects, task): &(u64, &str)| {
            let tuple = Named { name: task.into(), space: "tasks".into() };
            let held = (!task.is_empty()).then_some(Held { place: 1, tuple });
            let thread = ThreadStanding { effects, held, ..ThreadStanding::default() };
            let standing = Standing { threads: [(0, thread)].into(), ..Standing::default() };
            strikes.count(&standing, &death, 3).is_some()
        };
        deaths.iter().position(gives_up).map(|at| at + 1)
    }

    #[test]
    fn only_deaths_at_one_point_add_up() {
        assert_eq!(deaths_borne(Cause::Crash, &[(1, "a"), (3, "b"), (3, "b"), (3, "b")]), Some(4));
        assert_eq!(deaths_borne(Cause::Crash, &[(1, "a"), (2, "a"), (3, "a"), (4, "a")]), None);
        assert_eq!(deaths_borne(Cause::Timeout, &[(1, "a"), (2, "a"), (3, "a")]), Some(3));
        assert_eq!(deaths_borne(Cause::LostHost, &[(1, "a"); 9]), None);
    }

    #[test]
    fn an_idle_worker_may_be_killed_more_often_than_it_may_crash() {
        assert_eq!(deaths_borne(Cause::Crash, &[(0, ""); 99]), Some(3));
        assert_eq!(deaths_borne(Cause::Kill, &[(0, ""); 99]), Some(3 * PATIENCE_WITH_KILLS));
    }
}
