//! A search's settings, as jobs, flags and lines of the CSL file.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use sng_plan::{Module, Options, Override, Plan};
use sng_run::{Job, Planning};

use crate::tune::knob::{Attribute, Knob, Setting};

/// The most ranges of one search.
const MOST_KNOBS: usize = 6;

/// What to search over.
#[derive(Clone, Debug)]
pub struct Range {
    /// What is varied.
    pub attribute: Attribute,
    /// In which module, or else in all.
    pub module: Option<String>,
    /// Its least and greatest value.
    pub values: RangeInclusive<u64>,
}

pub struct Knobs {
    pub all: Vec<Knob>,
    ranges: Vec<Range>,
    job: Job,
    planning: Planning,
}

impl Knobs {
    pub fn new(job: Job, ranges: &[Range]) -> Result<Self> {
        ensure!(ranges.len() <= MOST_KNOBS, "a search takes at most {MOST_KNOBS} ranges");
        let planning = job.planning.clone().context("the job has no application")?;
        let mut all: Vec<Knob> = Vec::new();
        for Range { attribute, module, values } in ranges {
            let modules = || job.plan.processes.iter().map(|process| &process.module);
            // An unknown name is refused below, by the planner.
            let named =
                modules().find(|it| module.as_ref().map_or(!it.slave, |name| it.name == *name));
            let shown = named.or(modules().next()).context("the application has no module")?;
            let current = match attribute {
                Attribute::Factor => shown.factor.try_into()?,
                Attribute::Threshold => shown.threshold.try_into()?,
                Attribute::Workers => job.plan.processors as u64,
            };
            let knob = Knob {
                attribute: *attribute,
                module: module.clone(),
                range: values.clone(),
                current,
            };
            ensure!(
                all.iter().all(|it| it.name() != knob.name()),
                "{} has two ranges",
                knob.name()
            );
            all.push(knob);
        }
        let knobs = Self { all, ranges: ranges.into(), job, planning };
        knobs.job(&knobs.all.iter().map(|knob| *knob.range.start()).collect::<Vec<_>>())?;
        Ok(knobs)
    }

    /// The same ranges without these hosts, which can change the current number of workers.
    pub fn without(&self, hosts: &[usize]) -> Result<Self> {
        let mut planning = self.planning.clone();
        hosts.iter().for_each(|&host| planning.pool.hosts[host].down = true);
        Self::new(self.planned(planning)?, &self.ranges)
    }

    pub fn application(&self) -> &str {
        &self.job.plan.name
    }

    pub fn current(&self) -> Setting {
        self.all.iter().map(|knob| knob.current).collect()
    }

    pub fn job(&self, setting: &[u64]) -> Result<Job> {
        self.planned(Planning { options: self.options(setting), ..self.planning.clone() })
    }

    fn planned(&self, planning: Planning) -> Result<Job> {
        let mut job = self.job.clone();
        job.plan = Plan::new(&planning.application, &planning.pool, &planning.options)?;
        job.planning = Some(planning);
        Ok(job)
    }

    /// The knobs that take effect. One for all modules does not at its current value, so that
    /// modules which differ in the file are first timed as they are.
    fn turned<'a>(&'a self, setting: &'a [u64]) -> impl Iterator<Item = (&'a Knob, u64)> {
        self.all.iter().zip(setting.iter().copied()).filter(|(knob, value)| {
            *value != knob.current || knob.module.is_some() || knob.attribute == Attribute::Workers
        })
    }

    fn options(&self, setting: &[u64]) -> Options {
        let mut options = self.planning.options.clone();
        for (knob, value) in self.turned(setting) {
            let given = Override {
                module: knob.module.clone(),
                value: value.try_into().unwrap_or(i32::MAX),
            };
            match knob.attribute {
                Attribute::Factor => options.factor.push(given),
                Attribute::Threshold => options.threshold.push(given),
                Attribute::Workers => options.workers = value.try_into().ok(),
            }
        }
        options
    }

    /// What to add to `sng prun`.
    pub fn flags(&self, setting: &[u64]) -> String {
        let flag = |(knob, value): (&Knob, u64)| match (knob.attribute, &knob.module) {
            (Attribute::Workers, _) => format!("-n {value}"),
            (attribute, None) => format!("--{} {value}", attribute.name()),
            // No other character of a CSL name means anything to a shell.
            (attribute, Some(module)) => {
                format!("--{} {}={value}", attribute.name(), module.replace('$', "\\$"))
            }
        };
        self.turned(setting).map(flag).collect::<Vec<_>>().join(" ")
    }

    /// The attributes with which the file gives every module what it had in the run.
    pub fn csl(&self, setting: &[u64]) -> Vec<String> {
        let (options, modules) = (self.options(setting), &self.planning.application.modules);
        let factor = |it: &Module| Override::pick(&options.factor, &it.name).unwrap_or(it.factor);
        let giver = modules.iter().find(|it| !it.inherits_factor).or(modules.first());
        let inherited = giver.map_or(0, factor);
        let is_tuned = |attribute| self.all.iter().any(|knob| knob.attribute == attribute);
        let line = |module: &Module| {
            let is_giver = giver.is_some_and(|giver| giver.name == module.name);
            let states_factor = match module.inherits_factor && !is_giver {
                true => factor(module) != inherited,
                false => {
                    factor(module) != module.factor || (is_giver && is_tuned(Attribute::Factor))
                }
            };
            let threshold = Override::pick(&options.threshold, &module.name);
            let attributes: Vec<_> =
                (states_factor.then(|| format!("factor = {}", factor(module))).into_iter())
                    .chain(threshold.map(|value| format!("threshold = {value}")))
                    .collect();
            (!attributes.is_empty())
                .then(|| format!("{}   /* in {} */", attributes.join(" "), module.name))
        };
        modules.iter().filter_map(line).collect()
    }
}
