//! A row for each measurement, under the keys that it has in JSON.

use std::io::{self, Write};

use serde_json::Value;

use crate::results::Results;

const COLUMNS: &str = "host transport io object direction bytes depth clients rate load_percent \
    calls unsent min_us p50_us p90_us p99_us p999_us p9999_us max_us calls_per_s mb_per_s \
    cpu_us_per_call p50_spread_percent mb_spread_percent";

pub(super) fn write(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let mut text = csv::Writer::from_writer(Vec::new());
    text.write_record(COLUMNS.split_whitespace())?;
    for measurement in &results.results {
        let row = serde_json::to_value(measurement)?;
        text.write_record(COLUMNS.split_whitespace().map(|column| cell(&row[column])))?;
    }
    out.write_all(&text.into_inner().map_err(io::Error::other)?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would take it for a formula.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        number => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{link, results};

    #[test]
    fn every_key_is_a_column_and_a_host_is_never_a_formula() {
        let (results, mut out) = (results(link("=1+\"a\",b", 99.0, 64.0, &[1.0])), Vec::new());
        write(&results, &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        let row = text.lines().nth(1).unwrap();
        assert!(row.starts_with(r#""'=1+""a"",b",network,uring,tcp,up,64,1,1,,,1,0,"#), "{row}");

        let Value::Object(mut keys) = serde_json::to_value(&results.results[0]).unwrap() else {
            panic!()
        };
        COLUMNS.split_whitespace().for_each(|column| assert!(keys.remove(column).is_some()));
        assert_eq!(Vec::from_iter(keys.keys()), ["repeats"]);
    }
}
