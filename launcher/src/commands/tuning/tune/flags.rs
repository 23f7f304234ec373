//! The flags of `prun`, three of which also take a range here.

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use sng_perf::tune::{Attribute, Range};
use sng_plan::Override;
use sng_plan::limits::MODULES;

use crate::commands::running::Prun;

const AFTER_HELP: &str = "\
Examples:
  sng tune matrix --factor 1..400
  sng tune knapsack --threshold master=2..14 -n 2..16 --budget 5m --check 'grep -q correct'

Exit status: 0 a best setting was found, 1 bad CSL file or setting, 2 bad command line,
3 no setting completed a run, 4 the application could not start,
5 its runs did not start in time or lacked a host, 128 + N stopped by signal N";

pub struct RunFlags {
    /// With the values that are not ranges.
    pub prun: Prun,
    pub ranges: Vec<Range>,
}

#[derive(Clone)]
enum Given {
    Fixed(Override),
    Range(Range),
}

fn parse(attribute: Attribute, text: &str) -> Result<Given, String> {
    let (allowed, form) = match attribute {
        Attribute::Workers => (1..=MODULES as u64, "P or LOW..HIGH"),
        _ => (0..=i32::MAX as u64, "[MODULE=]N or [MODULE=]LOW..HIGH"),
    };
    let expected = || format!("expected {form}, with whole numbers in {allowed:?}");
    let check = |value: Option<u64>| value.filter(|it| allowed.contains(it)).ok_or_else(expected);
    let (first, last) = text.split_once("..").map_or((text, None), |(a, b)| (a, Some(b)));
    let first: Override = first.parse().map_err(|_| expected())?;
    let low = check(first.value.try_into().ok())?;
    if attribute == Attribute::Workers && first.module.is_some() {
        return Err(expected());
    }
    let Some(last) = last else { return Ok(Given::Fixed(first)) };
    let high = check(last.trim().parse().ok())?;
    if low > high {
        return Err(format!("the range is empty; did you mean {high}..{low}?"));
    }
    // A threshold of 0 is 1.
    let least = u64::from(attribute == Attribute::Threshold);
    let values = low.max(least)..=high.max(least);
    Ok(Given::Range(Range { attribute, module: first.module, values }))
}

const ATTRIBUTES: [Attribute; 3] = [Attribute::Factor, Attribute::Threshold, Attribute::Workers];

impl Args for RunFlags {
    fn augment_args(command: Command) -> Command {
        let command = Prun::augment_args(command).after_help(AFTER_HELP);
        // Each changed argument moves to the end, so these three must keep their order.
        let command = command.mut_arg("app", |arg| arg.help_heading(None));
        let command = command.mut_arg("debug", |arg| arg.hide(true));
        let command = command.mut_arg("arguments", |arg| arg);
        ATTRIBUTES.into_iter().fold(command, |command, attribute| {
            let (form, help) = match attribute {
                Attribute::Factor => ("[MODULE=]LOW..HIGH", "The factors to search, or one to use"),
                Attribute::Threshold => {
                    ("[MODULE=]LOW..HIGH", "The thresholds to search, or one to use")
                }
                Attribute::Workers => {
                    ("LOW..HIGH", "The numbers of workers to search, or one to use")
                }
            };
            command.mut_arg(attribute.name(), |arg| {
                let arg = arg.value_name(form).help(help).help_heading("Search");
                arg.value_parser(move |text: &str| parse(attribute, text))
            })
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for RunFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let refuse = |text| Err(clap::Error::raw(ErrorKind::InvalidValue, text));
        if matches.contains_id("debug") {
            return refuse("a debug run cannot be tuned");
        }
        let mut matches = matches.clone();
        let given = ATTRIBUTES.map(|attribute| matches.remove_many::<Given>(attribute.name()));
        let (mut prun, mut ranges) = (Prun::from_arg_matches_mut(&mut matches)?, Vec::new());
        let placement = &mut prun.placement;
        for (attribute, given) in ATTRIBUTES.into_iter().zip(given) {
            for given in given.into_iter().flatten() {
                match (given, attribute) {
                    (Given::Range(range), _) => ranges.push(range),
                    (Given::Fixed(it), Attribute::Factor) => placement.factor.push(it),
                    (Given::Fixed(it), Attribute::Threshold) => placement.threshold.push(it),
                    (Given::Fixed(it), Attribute::Workers) => {
                        placement.workers = it.value.try_into().ok()
                    }
                }
            }
        }
        if ranges.is_empty() {
            return refuse("give a range to search, such as --factor 1..1000 or -n 2..16");
        }
        Ok(Self { prun, ranges })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
