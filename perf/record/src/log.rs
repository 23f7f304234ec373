//! The standard HdrHistogram log, which other tools plot and merge.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use crate::Histogram;

/// Writes each histogram as one tagged interval, which begins at `start` and lasts `length`.
///
/// A tag keeps letters, digits and `._/:-`; anything else becomes `_`. Tags are made unique.
pub fn write_log(
    mut out: impl Write,
    start: SystemTime,
    length: Duration,
    histograms: impl IntoIterator<Item = (String, impl Borrow<Histogram>)>,
) -> io::Result<()> {
    let mut serializer = V2DeflateSerializer::new();
    let mut log = IntervalLogWriterBuilder::new()
        .add_comment("[Histogram log format version 1.3]")
        .add_comment("Values are nanoseconds, and each line's maximum is milliseconds.")
        .with_start_time(start)
        .with_base_time(start)
        .with_max_value_divisor(1e6)
        .begin_log_with(&mut out, &mut serializer)?;
    let mut used = HashSet::new();
    for (name, histogram) in histograms {
        let mut tag = name.replace(|it: char| !it.is_alphanumeric() && !"._/:-".contains(it), "_");
        if !used.insert(tag.clone()) {
            tag = format!("{tag}~{}", used.len());
            used.insert(tag.clone());
        }
        log.write_histogram(&histogram.borrow().0, Duration::ZERO, length, Tag::new(&tag))
            .map_err(io::Error::other)?;
    }
    out.flush()
}

#[cfg(test)]
mod tests {
    use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};

    use super::*;

    #[test]
    fn a_log_reads_back_whatever_the_names_hold() {
        let mut times = Histogram::default();
        times.record(2_000_000, 1);
        let named = ["get/a b", "get/a,b", "=1\n#"].map(|name| (name.to_owned(), &times));
        let mut log = Vec::new();
        write_log(&mut log, SystemTime::UNIX_EPOCH, Duration::from_secs(3), named).unwrap();
        let tags = IntervalLogIterator::new(&log).filter_map(|entry| match entry.unwrap() {
            LogEntry::Interval(it) => {
                assert!((it.max() - 2.0).abs() < 0.02 && it.duration().as_secs() == 3);
                Some(it.tag().unwrap().as_str())
            }
            _ => None,
        });
        assert_eq!(tags.collect::<Vec<_>>(), ["get/a_b", "get/a_b~1", "_1__"]);
    }
}
