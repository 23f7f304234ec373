//! `--halt`: when to give up the remaining items.

use std::fmt;
use std::str::FromStr;

/// A number of items that ends the work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Halt {
    pub(crate) when: When,
    why: Why,
    count: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum When {
    #[default]
    Never,
    /// Running commands may finish.
    Soon,
    Now,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Why {
    #[default]
    Fail,
    Success,
    Done,
}

const WHENS: [(&str, When); 2] = [("soon", When::Soon), ("now", When::Now)];
const WHYS: [(&str, Why); 3] =
    [("fail", Why::Fail), ("success", Why::Success), ("done", Why::Done)];

impl Halt {
    /// Whether it is due once so many items are done, and so many of those have failed.
    pub(crate) fn is_due(self, done: u64, failed: u64) -> bool {
        self.when != When::Never && self.counted(done, failed) >= self.count
    }

    /// How many of them bring it nearer.
    pub(crate) fn counted(self, done: u64, failed: u64) -> u64 {
        match self.why {
            Why::Fail => failed,
            Why::Success => done - failed,
            Why::Done => done,
        }
    }

    /// Whether reaching it is what the user hoped for, whatever has failed.
    pub(crate) fn seeks_success(self) -> bool {
        self.why == Why::Success
    }
}

impl FromStr for Halt {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |text: &str| {
            let (when, rest) = text.split_once(',')?;
            let (why, count) = rest.split_once('=')?;
            Some(Self {
                when: WHENS.iter().find(|it| it.0 == when)?.1,
                why: WHYS.iter().find(|it| it.0 == why)?.1,
                count: count.parse().ok().filter(|&count| count > 0)?,
            })
        };
        match text {
            "never" | "0" => Some(Self::default()),
            "1" => parse("soon,fail=1"),
            "2" => parse("now,fail=1"),
            _ => parse(text),
        }
        .ok_or("expected never, or now or soon with fail=N, success=N or done=N, as in now,fail=1")
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = WHENS.iter().find(|it| it.1 == self.when);
        match when.zip(WHYS.iter().find(|it| it.1 == self.why)) {
            Some(((when, _), (why, _))) => write!(f, "{when},{why}={}", self.count),
            None => f.write_str("never"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_read_as_it_is_written_and_counts_its_own_kind() {
        for (text, due) in [("never", false), ("now,fail=2", true), ("soon,success=2", false)] {
            let halt: Halt = text.parse().unwrap();
            assert_eq!((&*halt.to_string(), halt.is_due(3, 2)), (text, due));
        }
        for text in ["", "now", "now,fail=0", "now,fail=3%", "later,fail=1"] {
            assert!(text.parse::<Halt>().is_err(), "{text}");
        }
    }
}
