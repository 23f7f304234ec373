//! What the checkpoints have of one object, so that the next saves only what has come since.

use bytes::Bytes;
use hashbrown::HashMap;
use sng_store::{Found, Locked, Result};

use super::format::{Data, item_head};

#[derive(Default)]
pub(super) struct Contents {
    /// The object's turnover and serial number, when it was last surveyed.
    surveyed: Option<(u64, u64)>,
    /// Its items' serial numbers, oldest first, and the numbers that they are saved under.
    items: Vec<(u64, u64)>,
    /// The same by version for large values, whose serial numbers change when their ring does.
    large: HashMap<u64, u64>,
    /// How many have been saved.
    pub(super) saved: u64,
}

impl Contents {
    /// The same after a checkpoint that adds the new items to `data`. `None` if nothing has changed.
    pub(super) fn survey(&self, object: &Locked<'_>, data: &mut Data) -> Result<Option<Self>> {
        let turnover = object.turnover();
        if self.surveyed.is_some_and(|it| it.0 == turnover) {
            return Ok(None);
        }
        let (mut next, mut found) =
            (Self { saved: self.saved, ..Self::default() }, Found::default());
        let mut earlier = self.items.iter();
        let serial = object.survey(self.surveyed.map(|it| it.1), |item| {
            let version = item.version()?;
            let known = match version {
                0 if item.is_old => earlier.find(|it| it.0 == item.serial).map(|it| it.1),
                0 => None,
                _ => self.large.get(&version).copied(),
            };
            if known.is_none() {
                item.show(&mut found)?;
                data.open.extend(item_head(found.name(), found.value()));
                data.open.extend_from_slice(found.name());
                match found.loan.take() {
                    Some(loan) => data.share(Bytes::from_owner(loan)),
                    None => data.open.extend_from_slice(found.value()),
                }
                next.saved += 1;
            }
            let number = known.unwrap_or_else(|| next.saved - 1);
            next.items.push((item.serial, number));
            // What is left of a message that was read in part has its version too.
            next.large.extend((version != 0 && !item.is_message()).then_some((version, number)));
            Ok(())
        })?;
        Ok(Some(Self { surveyed: Some((turnover, serial)), ..next }))
    }

    pub(super) fn runs(&self) -> Vec<(u64, u64)> {
        let runs = self.items.chunk_by(|a, b| a.1 + 1 == b.1);
        runs.map(|run| (run[0].1, run.len() as u64)).collect()
    }
}
