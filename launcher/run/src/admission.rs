//! Choosing a run's hosts from what they answer, before anything starts. No I/O happens here.

use std::collections::BTreeSet;
use std::sync::mpsc::Sender;

use sng_agent::{Facts, Portion};
use sng_plan::{Application, Host, Options, Origin, PlacementError, Plan, Pool, Slots};

use crate::Share;
use crate::network::Survey;

/// What a plan was made from, for making it again once the hosts have answered.
#[derive(Clone, Debug)]
pub struct Planning {
    /// The CSL file.
    pub application: Application,
    /// The hosts to choose from.
    pub pool: Pool,
    /// What the user asked of the placement.
    pub options: Options,
    /// A host gets no more workers than fit in its free memory at this many bytes each.
    pub worker_memory: Option<u64>,
    /// Nor more than it has the cores and GPUs for. This is the job's [`share`](crate::Job::share).
    pub share: Share,
    /// Gets the index of each host that the run leaves out, because it does not answer.
    pub left_out: Option<Sender<usize>>,
}

impl Planning {
    /// With no demand on memory, cores or GPUs.
    pub fn new(application: Application, pool: Pool, options: Options) -> Self {
        Self {
            application,
            pool,
            options,
            worker_memory: None,
            share: Share::default(),
            left_out: None,
        }
    }

    /// Whether what a host has limits its workers.
    pub(crate) fn has_demands(&self) -> bool {
        self.worker_memory.is_some() || self.share.room(0, 0).is_some()
    }

    /// The hosts to ask first. All have a say in P and in the placement, unless the user has set P
    /// and every host's share is known.
    pub(crate) fn first_hosts(&self, plan: &Plan) -> BTreeSet<usize> {
        let uncounted = |&(host, slots): &(usize, Slots)| {
            self.options.per_host.unwrap_or(slots) == Slots::Cores
                && self.pool.hosts[host].cores.is_none()
        };
        let is_settled = self.options.workers.is_some()
            && !self.has_demands()
            && !self.pool.lines.iter().any(uncounted);
        if is_settled { plan.used_hosts().into_iter().collect() } else { self.all_hosts() }
    }

    /// Less those that are known to be down.
    pub(crate) fn all_hosts(&self) -> BTreeSet<usize> {
        (0..self.pool.hosts.len()).filter(|&host| !self.pool.hosts[host].down).collect()
    }

    /// The plan for the hosts that are not down, or why there is none.
    pub(crate) fn plan(&mut self, survey: &Survey) -> Result<Plan, String> {
        for (&index, facts) in survey {
            let host = &mut self.pool.hosts[index];
            host.shares = self.share.room(*host.cores.get_or_insert(facts.cores), facts.gpus);
            let fit = |each: u64| usize::try_from(facts.free_memory / each.max(1)).ok();
            host.max_workers = self.worker_memory.and_then(fit).or(host.max_workers);
        }
        let plan = Plan::new(&self.application, &self.pool, &self.options);
        plan.map_err(|error| match error {
            PlacementError::NoRoom { .. } => {
                format!("{error}: {}", self.demands(survey).join("; "))
            }
            // A host that listens on another port is down.
            PlacementError::NoSlots if let Some(question) = self.pool.likely_port() => {
                format!("{error}; {question}")
            }
            _ => error.to_string(),
        })
    }

    /// What a worker takes of each resource, and the most that any host has.
    fn demands(&self, survey: &Survey) -> Vec<String> {
        let most = |amount: &dyn Fn(&Host, &Facts) -> u64| {
            let hosts =
                self.pool.lines.iter().map(|it| (&self.pool.hosts[it.0], survey.get(&it.0)));
            let amounts =
                hosts.filter_map(|(host, facts)| Some((amount(host, facts?), &host.name)));
            amounts.max_by_key(|it| it.0)
        };
        let memory = self.worker_memory.zip(most(&|_, facts| facts.free_memory >> 20));
        let memory = memory.map(|(each, (most, host))| {
            let each = each.div_ceil(1 << 20);
            format!("each takes {each} MiB, and the most free memory is {most} MiB, on {host}")
        });
        let cores = (self.share.cores, most(&|host, _| host.cores.unwrap_or(0) as u64), "core");
        let gpus = (self.share.gpus, most(&|_, facts| facts.gpus as u64), "GPU");
        let counted = [cores, gpus].into_iter().filter_map(|demand| {
            let (Some(Portion::Exactly(each)), Some((most, host)), unit) = demand else {
                return None;
            };
            let plural = if each == 1 { "" } else { "s" };
            Some(match most {
                0 => format!("each takes {each} {unit}{plural}, and no host has any"),
                _ => format!(
                    "each takes {each} {unit}{plural}, and the most on a host is {most}, on {host}"
                ),
            })
        });
        memory.into_iter().chain(counted).collect()
    }

    /// A hint for a user who has left the number of workers to the hosts' lines.
    pub(crate) fn idle_cores(&self, plan: &Plan) -> Option<String> {
        let Options { workers, per_host, .. } = self.options;
        let is_chosen = workers.is_some() || per_host.is_some() || self.worker_memory.is_some();
        let workers = plan.processes.iter().filter(|process| process.module.slave);
        let hosts: BTreeSet<_> = workers.clone().map(|process| process.host).collect();
        let sum = |amount: fn(&Host) -> Option<usize>| {
            hosts.iter().filter_map(|&host| amount(&plan.hosts[host])).sum::<usize>()
        };
        let (cores, room) = (sum(|it| it.cores), sum(|it| it.shares.min(it.cores)));
        let busy = workers.clone().count();
        // A job that has asked for several cores a task has said what they are for.
        let task_cores = |host: &Host| host.allotment.as_ref()?.cores_per_task;
        let meant = workers.map(|it| task_cores(&plan.hosts[it.host]).unwrap_or(1)).sum::<usize>();
        if is_chosen || self.pool.origin == Origin::Local {
            None
        } else if self.has_demands() {
            (busy < room).then(|| {
                format!("the hosts have room for {room} workers, not only {busy}; `--per-host cores` starts them all")
            })
        } else {
            (meant * 2 < cores).then(|| {
                format!(
                    "workers will use {meant} of {cores} cores; `--per-host cores` uses them all"
                )
            })
        }
    }

    pub(crate) fn leave_out(&mut self, host: usize) {
        self.pool.hosts[host].down = true;
        if let Some(listener) = &self.left_out {
            let _ = listener.send(host);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two hosts with a slot and 8 cores each, and with 3 and 5 MiB free.
    fn planning(options: Options) -> (Planning, Survey) {
        let csl = b"configuration: a; m: master -> f: t (type = ts) -> m: worker (type = slave);";
        let hosts = ["console", "a", "b"].map(Host::named).to_vec();
        let lines = vec![(1, Slots::Count(1)), (2, Slots::Count(1))];
        let pool = Pool { origin: Origin::HostsFile, hosts, lines };
        let facts = |free: u64| Facts {
            cores: 8,
            gpus: usize::from(free > 3),
            free_memory: free << 20,
            ..Facts::default()
        };
        let application = Application::parse("a.csl", csl).unwrap();
        (Planning::new(application, pool, options), Survey::from([(1, facts(3)), (2, facts(5))]))
    }

    #[test]
    fn idle_cores_get_one_hint_unless_the_user_chose() {
        let (mut default, survey) = planning(Options::default());
        let plan = default.plan(&survey).unwrap();
        assert_eq!(
            default.idle_cores(&plan).unwrap(),
            "workers will use 2 of 16 cores; `--per-host cores` uses them all"
        );
        let (mut chosen, _) = planning(Options { workers: Some(1), ..Options::default() });
        let plan = chosen.plan(&survey).unwrap();
        assert_eq!(chosen.idle_cores(&plan), None);
        assert_eq!(chosen.first_hosts(&plan), [0, 1].into());
    }

    #[test]
    fn a_host_that_is_left_out_is_told_of_and_not_called_again() {
        let ((mut planning, survey), (sender, left_out)) =
            (planning(Options::default()), std::sync::mpsc::channel());
        planning.left_out = Some(sender);
        planning.leave_out(1);
        assert_eq!(Vec::from_iter(left_out.try_iter()), [1]);
        let plan = planning.plan(&survey).unwrap();
        assert_eq!(planning.first_hosts(&plan), [0, 2].into());
    }

    #[test]
    fn memory_caps_each_host_and_refuses_what_cannot_fit() {
        let options = Options { per_host: Some(Slots::Cores), ..Options::default() };
        let (mut planning, survey) = planning(options);
        planning.worker_memory = Some(2 << 20);
        let plan = planning.plan(&survey).unwrap();
        assert_eq!(Vec::from_iter(plan.processes.iter().map(|it| it.host)), [0, 1, 2, 2]);
        planning.options.workers = Some(4);
        assert_eq!(
            planning.plan(&survey).unwrap_err(),
            "the hosts have room for 3 workers, and the run needs 4: \
             each takes 2 MiB, and the most free memory is 5 MiB, on b"
        );
    }

    #[test]
    fn shares_decide_how_many_workers_fit() {
        let planned = |cores: Option<usize>, gpus: Option<usize>, options| {
            let (mut planning, survey) = planning(options);
            planning.share =
                Share { cores: cores.map(Portion::Exactly), gpus: gpus.map(Portion::Exactly) };
            let plan = planning.plan(&survey)?;
            let hosts =
                String::from_iter(plan.processes[1..].iter().map(|it| &*plan.hosts[it.host].name));
            Ok::<_, String>(
                [hosts]
                    .into_iter()
                    .chain(planning.idle_cores(&plan))
                    .chain(plan.warnings)
                    .collect::<Vec<_>>()
                    .join(", "),
            )
        };
        let filled = || Options { per_host: Some(Slots::Cores), ..Options::default() };
        assert_eq!(planned(Some(3), None, filled()).unwrap(), "aabb");
        assert_eq!(
            planned(Some(4), None, Options::default()).unwrap(),
            "ab, the hosts have room for 4 workers, not only 2; `--per-host cores` starts them all"
        );
        assert_eq!(
            planned(Some(3), Some(1), filled()).unwrap(),
            "b, only 1 of the 2 slots have room for a worker"
        );
        assert_eq!(
            planned(Some(9), Some(1), filled()).unwrap_err(),
            "the hosts have room for 0 workers, and the run needs 1: each takes 9 cores, and the most \
             on a host is 8, on b; each takes 1 GPU, and the most on a host is 1, on b"
        );
    }
}
