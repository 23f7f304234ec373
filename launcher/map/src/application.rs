//! The run's modules and spaces.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;

use sng_plan::csl_string;

use crate::settings::Settings;

/// The first argument of `sng` as a module. The module's name follows, and then the settings.
pub const MODULE_COMMAND: &str = "map-module";

pub(crate) const FEEDER: &str = "feeder";
pub(crate) const COLLECTOR: &str = "collector";
pub(crate) const WORKER: &str = "worker";

/// Chunks, and then the end marker.
pub(crate) const CHUNKS: &str = "chunks";
/// All that the collector is told.
pub(crate) const REPORTS: &str = "reports";
/// Each lets the feeder put one more chunk.
pub(crate) const CREDITS: &str = "credits";
/// What the collector tells the workers.
pub(crate) const ANSWERS: &str = "answers";

/// The application, in which each module is the program `sng`.
pub fn csl(sng: &OsStr, settings: &Settings) -> String {
    let module = |name: &str, attributes: &str| {
        let mut text = format!("{name} = {} ({attributes}", csl_string(sng));
        let own = [MODULE_COMMAND, name].map(OsString::from);
        for (number, argument) in (1..).zip(own.into_iter().chain(settings.arguments())) {
            let _ = write!(text, " p{number} = {}", csl_string(&argument));
        }
        text + ")"
    };
    let spaces = [CHUNKS, REPORTS, CREDITS, ANSWERS].map(|name| format!("{name} (type = ts)"));
    format!(
        "configuration: map;\nm: {}, {} -> f: {} -> m: {};\n",
        module(FEEDER, ""),
        module(COLLECTOR, ""),
        spaces.join(", "),
        module(WORKER, "type = slave stateless = 1")
    )
}
