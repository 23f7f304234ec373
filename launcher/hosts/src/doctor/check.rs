//! The result of one check.

use serde::Serialize;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// All is well.
    Ok,
    /// Runs work, but could be faster or larger.
    Warning,
    /// Runs do not work.
    Failed,
}

/// One thing that was checked on one host.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// `key`, `job`, `login`, `version`, `io_uring`, `limits`, `inbound`, `outbound`, `space`,
    /// `pipe` or `file`.
    pub name: &'static str,
    /// How it came out.
    pub health: Health,
    /// What was seen.
    pub finding: String,
    /// What to do, unless all is well.
    pub remedy: Option<String>,
}
