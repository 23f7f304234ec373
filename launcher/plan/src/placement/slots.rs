//! Counting slots.

use std::collections::{BTreeSet, HashSet};

use super::PlacementError;
use crate::diagnostic::listed;
use crate::limits::SLOTS;
use crate::{Pool, Slots};

/// The host of each slot, in the pool's order.
pub(super) fn slots(
    pool: &Pool,
    per_host: Option<Slots>,
    warnings: &mut Vec<String>,
) -> Result<Vec<usize>, PlacementError> {
    let mut slots = Vec::new();
    let mut seen = HashSet::new();
    let mut uncounted = BTreeSet::new();
    for &(index, offered) in &pool.lines {
        let host = &pool.hosts[index];
        if host.down || (!seen.insert(index) && per_host.is_some()) {
            continue;
        }
        // A share that the user has chosen takes the place of the job's task.
        let is_divided_anew = host.allotment.is_some() && host.shares.is_some();
        let count = match per_host.unwrap_or(if is_divided_anew { Slots::Cores } else { offered }) {
            Slots::Count(count) => count,
            Slots::Cores => {
                let cores = host.cores.unwrap_or_else(|| {
                    uncounted.insert(host.name.as_str());
                    1
                });
                // A host with no room keeps one slot, so that the user is told of it.
                host.shares.map_or(cores, |shares| shares.min(cores).max(1))
            }
        };
        if count > SLOTS - slots.len() {
            return Err(PlacementError::TooManySlots);
        }
        slots.extend(std::iter::repeat_n(index, count));
    }
    if !uncounted.is_empty() {
        let hosts = listed(uncounted.into_iter());
        warnings
            .push(format!("the cores of {hosts} are not counted yet; one slot stands for them"));
    }
    warnings.extend(pool.likely_port().filter(|_| per_host.is_none()));
    if slots.is_empty() { Err(PlacementError::NoSlots) } else { Ok(slots) }
}
