//! Reading a result back.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use sng_perf::model::Known;

use super::{FORMAT, KIND, Results};
use crate::limits::RESULT_BYTES;

/// Why a file could not be read as a result.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file could not be read at all.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is past the limit.
    #[error("it is larger than the limit of {} MiB", RESULT_BYTES >> 20)]
    TooLarge,
    /// It is something else.
    #[error("it is not the output of `sng bench --json`")]
    Foreign,
    /// It ends too soon.
    #[error("it is empty or cut off")]
    CutOff,
    /// A later release wrote it.
    #[error("it has format {0}, and this sng reads format {FORMAT}; use a newer sng")]
    Newer(u32),
    /// It says that it is a result, but is not laid out as one.
    #[error("it is damaged: {0}")]
    Damaged(serde_json::Error),
}

/// What the result in a file shows of its typical link, for the timing model.
pub fn measured_link(path: &Path) -> anyhow::Result<Known> {
    let name = path.display();
    let results = Results::read(path).with_context(|| format!("cannot use {name}"))?;
    let link = results.typical_link().with_context(|| {
        format!("{name} has no measurement of small tuples at depth 1 with one client")
    })?;
    let positive = |value: Option<f64>| value.filter(|value| (1e-6..1e12).contains(value));
    Ok(Known {
        latency: positive(link.fixed_us).map(|us| us / 1e6),
        bandwidth: positive(link.mb_per_s).map(|mb| mb * 1e6),
        speeds: Vec::new(),
    })
}

impl Results {
    /// Reads what `--json` wrote.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let mut contents = Vec::new();
        if File::open(path)?.take(RESULT_BYTES + 1).read_to_end(&mut contents)? as u64
            > RESULT_BYTES
        {
            return Err(ReadError::TooLarge);
        }
        Self::parse(&contents)
    }

    fn parse(contents: &[u8]) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Label {
            kind: String,
            format: u32,
        }
        let contents = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
        match serde_json::from_slice::<Label>(contents) {
            Err(error) if error.is_eof() => Err(ReadError::CutOff),
            Ok(Label { kind, format }) if kind == KIND => match format {
                ..=FORMAT => serde_json::from_slice(contents).map_err(ReadError::Damaged),
                newer => Err(ReadError::Newer(newer)),
            },
            _ => Err(ReadError::Foreign),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Object;

    const FORMAT_1: &str = r#"{"kind":"sng bench","format":1,"release":"0.1.0","started":5,
        "complete":true,"home":"a","left_out":[],"from_a_later_release":1,
        "links":[{"host":"a","transport":"shared_memory","io":"uring","fixed_us":0.9},
                 {"host":"a","transport":"loopback","io":"epoll","fixed_us":30},
                 {"host":"b","transport":"network","io":"uring","fixed_us":9,"stands_out":"narrow"},
                 {"host":"a","transport":"loopback","io":"uring","fixed_us":31.5,"mb_per_s":2000}],
        "hosts":[{"name":"a","kernel":"6.1","cores":2,"home_address":null,
                  "interfaces":[{"name":"eth0","mbit_per_s":1000,"mtu":1500}]}],
        "results":[{"host":"a","transport":"loopback","io":"uring","object":"tuple",
            "direction":"up","bytes":64,"depth":1,"clients":1,"rate":null,"load_percent":null,
            "calls":9,"unsent":0,"min_us":1,"p50_us":2,"p90_us":3,"p99_us":4,"p999_us":5,
            "p9999_us":6,"max_us":7,"calls_per_s":8,"mb_per_s":9,"cpu_us_per_call":1,
            "p50_spread_percent":0,"mb_spread_percent":0,
            "repeats":[{"p50_us":2,"p99_us":4,"mb_per_s":9}]}]}"#;

    #[test]
    fn format_1_opens_and_its_tcp_link_is_the_typical_one() {
        let results = Results::parse(format!("\u{feff}{FORMAT_1}\r\n").as_bytes()).unwrap();
        let link = results.typical_link().unwrap();
        assert_eq!((link.fixed_us, link.mb_per_s), (Some(31.5), Some(2000.0)));
        assert_eq!(results.results[0].case.traffic.object, Object::Tuple);
    }

    #[test]
    fn other_files_are_told_apart() {
        let problem = |text: &str| Results::parse(text.as_bytes()).unwrap_err();
        assert!(matches!(problem(""), ReadError::CutOff));
        assert!(matches!(problem(&FORMAT_1[..200]), ReadError::CutOff));
        assert!(matches!(problem("host,object\n"), ReadError::Foreign));
        assert!(matches!(problem(r#"{"kind":"other","format":1}"#), ReadError::Foreign));
        assert!(matches!(problem(r#"{"kind":"sng bench","format":2}"#), ReadError::Newer(2)));
        assert!(matches!(problem(&FORMAT_1.replace("tuple", "x")), ReadError::Damaged(_)));
    }
}
