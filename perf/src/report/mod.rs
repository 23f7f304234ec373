//! What `sng report` says of a run, or of two.

mod calls;
mod comparison;
mod findings;
mod html;
mod json;
mod losses;
mod tables;
mod text;
mod timeline;

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use sng_record::{Distribution, Profile, write_log};

pub use self::comparison::Comparison;
use self::findings::Finding;
use self::losses::Losses;
use crate::Summary;
use crate::units::counted;

/// The version of the JSON. Fields may be added within one.
const JSON_FORMAT: u32 = 1;

/// One run, explained. It displays as text.
pub struct Report {
    profile: Profile,
    summary: Summary,
    losses: Losses,
    /// At least one, the weightiest first.
    findings: Vec<Finding>,
}

impl Report {
    /// Analyses a profile.
    pub fn new(profile: Profile) -> Self {
        let summary = Summary::new(&profile);
        let losses = Losses::new(&profile, &summary);
        let findings = findings::all(&profile, &summary, &losses);
        Self { profile, summary, losses, findings }
    }

    /// Writes every histogram as an HdrHistogram log.
    pub fn write_log(&self, out: impl Write) -> io::Result<()> {
        let Profile { run, hosts, calls, .. } = &self.profile;
        let of_calls = calls.iter().flat_map(|it| {
            let (object, host) = (self.object_name(it.object), &hosts[it.host].name);
            let size = Some(it.size_class).filter(|&size| size < u64::MAX);
            let size = size.map_or("more".into(), |size| size.to_string());
            let kind = format!("{}/{object}/{host}/{size}", it.operation.name());
            [("latency", &it.latency), ("transfer", &it.transfer)]
                .map(|(part, times)| (format!("{part}/{kind}"), Distribution::to_histogram(times)))
        });
        let tasks = ("tasks".into(), self.summary.task_times.clone());
        let all = [tasks].into_iter().chain(of_calls).filter(|(_, times)| !times.is_empty());
        let start = SystemTime::UNIX_EPOCH + Duration::from_secs(run.started);
        write_log(out, start, Duration::from_nanos(run.wall_ns), all)
    }

    fn object_name(&self, object: Option<usize>) -> &str {
        object.map_or("(others)", |object| &self.profile.objects[object].name)
    }

    /// The `factor` and `threshold` of the first module, which is the master if there is one.
    fn chunking(&self) -> Option<(i32, i32)> {
        findings::master(&self.profile).map(|module| (module.factor, module.threshold))
    }

    /// The flags that change a run's speed.
    fn flags(&self) -> String {
        let run = &self.profile.run;
        let tcp = run.transport == "tcp";
        let flags = [
            (run.batch, "--batch"),
            (tcp, "--transport tcp"),
            (run.bind, "--bind"),
            (run.ft, "--ft"),
        ];
        let given: Vec<_> = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        if given.is_empty() { "no flags".into() } else { given.join(" ") }
    }

    fn drivers(&self) -> String {
        let all = self.profile.hosts.iter().flat_map(|host| &host.drivers).map(String::as_str);
        Vec::from_iter(std::collections::BTreeSet::from_iter(all)).join(", ")
    }

    /// The run in one line.
    fn settings(&self) -> String {
        let Self { profile, summary, .. } = self;
        let mut parts = vec![crate::units::time(summary.wall)];
        if summary.is_farm {
            parts.push(counted(summary.tasks, "task"));
            parts.push(counted(summary.workers.len() as u64, "worker"));
        } else {
            parts.push(counted(profile.modules.len() as u64, "module"));
        }
        parts.push(counted(profile.hosts.len() as u64, "host"));
        parts.extend(self.chunking().map(|it| format!("factor {}, threshold {}", it.0, it.1)));
        parts.extend([self.flags(), self.drivers()].into_iter().filter(|it| !it.is_empty()));
        parts.join(", ")
    }
}
