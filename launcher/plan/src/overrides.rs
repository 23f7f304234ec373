//! Values for `factor` and `threshold` from the command line.

use std::str::FromStr;

/// `N` for every module, or `MODULE=N` for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    /// The logical name of the module.
    pub module: Option<String>,
    /// Not negative.
    pub value: i32,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (module, value) = match text.split_once('=') {
            Some((module, value)) => (Some(module.trim().to_owned()), value),
            None => (None, text),
        };
        let value = value.trim().parse().ok().filter(|value| *value >= 0);
        let value = value.ok_or(format!("expected N or MODULE=N, with N in 0..={}", i32::MAX))?;
        Ok(Self { module, value })
    }
}

impl Override {
    /// The last value that names this module, or else the last for every module.
    pub fn pick(overrides: &[Self], module: &str) -> Option<i32> {
        let last = |name| overrides.iter().rfind(|given| given.module.as_deref() == name);
        last(Some(module)).or_else(|| last(None)).map(|given| given.value)
    }
}
