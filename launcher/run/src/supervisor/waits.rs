//! Telling the user who waits for what, and what there is instead.

use sng_plan::{PlacedKind, Plan};
use sng_wire::control::{ObjectStatus, Wait};

use crate::limits::ITEMS_LISTED;

const BREAK: &str = "\n  ";

/// Indented lines, each after a newline: the distinct waits, the other spaces that hold tuples, and
/// the processes that are not among `running`.
pub fn describe(plan: &Plan, objects: &[ObjectStatus], running: &[usize]) -> String {
    let (mut waits, mut others) = (Vec::new(), Vec::new());
    for (object, status) in plan.objects.iter().zip(objects) {
        let calls = status.waiting.iter().map(|call| (purpose(&call.wait), call.module as usize));
        let mut calls: Vec<_> = calls.filter(|call| call.1 < plan.processes.len()).collect();
        calls.sort_unstable();
        calls.dedup();
        for alike in calls.chunk_by(|a, b| a.0 == b.0) {
            let who = names(plan, alike.iter().map(|call| call.1));
            waits.push(format!(
                "{who}: {} {}, which {}",
                alike[0].0,
                object.name,
                contents(status)
            ));
        }
        if calls.is_empty() && status.items > 0 && !matches!(object.kind, PlacedKind::File { .. }) {
            others.push(format!("nobody waits on {}, which {}", object.name, contents(status)));
        }
    }
    let absent =
        names(plan, (0..plan.processes.len()).filter(|it| running.binary_search(it).is_err()));
    let absent = if absent.is_empty() { absent } else { format!("not running: {absent}") };
    let parts = [listed(waits, BREAK), listed(others, BREAK), absent];
    parts.iter().filter(|part| !part.is_empty()).flat_map(|part| [BREAK, part]).collect()
}

fn purpose(wait: &Wait) -> String {
    match wait {
        Wait::Get(pattern) => format!("to get {pattern:?} from"),
        Wait::Read(pattern) => format!("to read {pattern:?} in"),
        Wait::Message => "for a message from".into(),
        Wait::Room => "for room in".into(),
        Wait::Memory => "for room, within the limit that --memory sets, in".into(),
    }
}

fn contents(ObjectStatus { items, names, .. }: &ObjectStatus) -> String {
    let quoted = names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    match items.saturating_sub(names.len() as u64) {
        _ if *items == 0 => "is empty".into(),
        _ if names.is_empty() => format!("holds {items}"),
        0 => format!("holds {quoted}"),
        more => format!("holds {quoted} and {more} more"),
    }
}

pub fn names(plan: &Plan, processes: impl IntoIterator<Item = usize>) -> String {
    listed(processes.into_iter().map(|it| plan.processes[it].name.clone()).collect(), ", ")
}

fn listed(mut items: Vec<String>, separator: &str) -> String {
    if items.len() > ITEMS_LISTED {
        let others = items.split_off(ITEMS_LISTED).len();
        items.push(format!("and {others} more"));
    }
    items.join(separator)
}
