//! A report for programs. `docs/profiles.md` lists its fields.

use serde::Serialize;
use serde_json::{Value, json};
use sng_record::Calls;

use sng_record::Percentiles;

use super::{JSON_FORMAT, Report};
use crate::Worker;

/// `object`, with the fields of `more` too.
fn joined(mut object: Value, more: impl Serialize) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, json!(more)) {
        fields.extend(more);
    }
    object
}

impl Report {
    /// All its figures, with no table cut short.
    pub fn json(&self) -> Value {
        let Self { profile, summary, findings, .. } = self;
        let thread = |it: &Worker| {
            let speed = it.speed_error.is_finite().then_some(it.speed);
            let host = &profile.hosts[it.host].name;
            joined(
                json!({"name": it.name, "host": host, "tasks": it.tasks, "speed": speed, "recoveries_s": it.recoveries}),
                it.split,
            )
        };
        let calls = |it: &Calls| {
            json!({
                "operation": it.operation,
                "object": it.object.map(|object| &profile.objects[object].name),
                "host": profile.hosts[it.host].name,
                "up_to_bytes": Some(it.size_class).filter(|&size| size < u64::MAX),
                "count": it.count,
                "bytes": it.bytes,
                "timed": it.timed,
                "latency": Percentiles::from(&it.latency.to_histogram()),
                "transfer": Percentiles::from(&it.transfer.to_histogram()),
            })
        };
        let hosts =
            profile.hosts.iter().zip(&summary.hosts).map(|(host, it)| joined(json!(host), it));
        let (factor, threshold) = self.chunking().unzip();
        json!({
            "format": JSON_FORMAT,
            "findings": findings,
            "run": joined(json!({"factor": factor, "threshold": threshold}), &profile.run),
            "wall_s": summary.wall,
            "efficiency": summary.is_farm.then(|| summary.efficiency()),
            "tasks": joined(json!({"count": summary.tasks}), Percentiles::from(&summary.task_times)),
            "workers": Vec::from_iter(summary.workers.iter().map(thread)),
            "others": Vec::from_iter(summary.others.iter().map(thread)),
            "hosts": Vec::from_iter(hosts),
            "positions": summary.positions,
            "calls": Vec::from_iter(profile.calls.iter().map(calls)),
        })
    }
}
