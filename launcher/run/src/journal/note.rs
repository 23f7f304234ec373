//! What a checkpoint is sealed with.

use serde::{Deserialize, Serialize};

use crate::tally::Extent;

/// How much of the two files counts.
#[derive(Serialize, Deserialize)]
pub struct Note {
    pub output: Extent,
    pub input: Extent,
    pub input_has_ended: bool,
}
