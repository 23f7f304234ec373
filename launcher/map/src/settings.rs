//! What the modules are told, as their arguments. A journal compares those.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use crate::command::Template;
use crate::halt::Halt;

/// What is done with each item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The command.
    pub template: Template,
    /// The byte that ends an item.
    pub delimiter: u8,
    /// How often an item is tried, at most.
    pub tries: u32,
    /// How long one try may take.
    pub timeout: Option<Duration>,
    /// When the remaining items are given up.
    pub halt: Halt,
    /// Whether commands are only printed.
    pub is_dry_run: bool,
}

impl Settings {
    pub(crate) fn arguments(&self) -> Vec<OsString> {
        let Self { template, delimiter, tries, timeout, halt, is_dry_run } = self;
        let timeout = timeout.unwrap_or_default().as_secs_f64();
        let flags = format!(
            "delimiter={delimiter} retries={tries} timeout={timeout} halt={halt} dry-run={is_dry_run}"
        );
        let words = [&template.placeholder].into_iter().chain(&template.words);
        [flags.into()].into_iter().chain(words.cloned().map(OsString::from_vec)).collect()
    }

    pub(crate) fn from_arguments(arguments: &[OsString]) -> Option<Self> {
        let [flags, placeholder, words @ ..] = arguments else { return None };
        let mut values = flags.to_str()?.split(' ').filter_map(|it| Some(it.split_once('=')?.1));
        let bytes = |word: &OsString| OsStr::as_bytes(word).to_vec();
        Some(Self {
            template: Template::new(words.iter().map(bytes).collect(), bytes(placeholder)),
            delimiter: values.next()?.parse().ok()?,
            tries: values.next()?.parse().ok()?,
            timeout: Some(Duration::try_from_secs_f64(values.next()?.parse().ok()?).ok()?)
                .filter(|it| !it.is_zero()),
            halt: values.next()?.parse().ok()?,
            is_dry_run: values.next()?.parse().ok()?,
        })
    }
}
