//! The lengths of the run's files, as far as the journals have their changes.

use std::collections::BTreeMap;

use sng_wire::journal::Receipt;

#[derive(Default)]
struct File {
    length: Option<u64>,
    changes: u64,
    latest: u64,
}

#[derive(Default)]
pub(crate) struct Files(BTreeMap<u32, File>);

impl Files {
    pub(crate) fn new(lengths: &[(u32, u64)]) -> Self {
        let file = |&(number, it)| (number, File { length: Some(it), ..File::default() });
        Self(lengths.iter().map(file).collect())
    }

    pub(super) fn note(&mut self, receipt: Receipt) {
        let (number, length) = (receipt.file.get(), receipt.length.get());
        match receipt.ordinal.get() {
            // The file is about to be emptied.
            0 if length == u64::MAX => self.0.entry(number).or_default().length = None,
            0 => {}
            ordinal => {
                let file = self.0.entry(number).or_default();
                file.changes += 1;
                if ordinal > file.latest {
                    (file.latest, file.length) = (ordinal, Some(length));
                }
            }
        }
    }

    /// Whether each length stands for exactly the changes that are journaled. One that is missing
    /// below a later one could be neither kept nor cut off.
    pub(crate) fn are_whole(&self) -> bool {
        self.0.values().all(|file| file.changes == file.latest)
    }

    pub(crate) fn lengths(&self) -> Vec<(u32, u64)> {
        self.0.iter().filter_map(|(&number, file)| Some((number, file.length?))).collect()
    }
}
