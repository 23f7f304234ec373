//! `sng bench` on one machine. The tests judge what a busy machine cannot change, and never speed.

mod faults;
mod refusals;
mod results;

use std::process::Command;

use serde_json::Value;

use crate::support::Sandbox;

/// Every measurement once, and as briefly as it can be.
pub const BRIEF: &str = "--repeats 1 --duration 1ms";

fn bench(sandbox: &Sandbox, flags: &str) -> Command {
    let mut command = sandbox.sng(&["bench"]);
    command.args(flags.split_whitespace());
    command
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The distinct values that the entries of a list have under a key, in order.
pub fn distinct(list: &Value, key: &str) -> String {
    let mut values = Vec::new();
    for entry in list.as_array().unwrap() {
        let value = entry[key].as_str().map_or(entry[key].to_string(), Into::into);
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values.join(" ")
}
