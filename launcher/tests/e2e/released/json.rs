//! A JSON document as entries of a list: the path of each value, and its type.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{assert_released, released};

/// A value that holds no other.
pub struct Leaf<'a> {
    /// Such as `.hosts[].name`.
    pub path: String,
    /// Such as `/hosts/0/name`.
    pub pointer: String,
    pub value: &'a Value,
}

/// An empty array counts as one that holds a null.
pub fn leaves(value: &Value) -> Vec<Leaf<'_>> {
    let below = |step: &str, part: &str, value| {
        let mut leaves = leaves(value);
        for leaf in &mut leaves {
            leaf.path.insert_str(0, step);
            leaf.pointer.insert_str(0, &format!("/{part}"));
        }
        leaves
    };
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, it)| below(&format!(".{key}"), key, it)).collect()
        }
        Value::Array(items) if items.is_empty() => {
            vec![Leaf { path: "[]".into(), pointer: String::new(), value }]
        }
        Value::Array(items) => (0..)
            .zip(items)
            .flat_map(|(at, it): (u32, _)| below("[]", &at.to_string(), it))
            .collect(),
        _ => vec![Leaf { path: String::new(), pointer: String::new(), value }],
    }
}

/// The documents together have the keys of `json/NAME.txt`. `words` are further entries.
#[track_caller]
pub fn assert_keys(name: &str, documents: &[Value], words: Vec<String>) {
    let list = format!("json/{name}.txt");
    let mut types = BTreeMap::<_, BTreeSet<_>>::new();
    for Leaf { path, value, .. } in documents.iter().flat_map(leaves) {
        let kind = match value {
            _ if path == ".format" => Some(format!("= {value}")),
            Value::Bool(_) => Some("boolean".into()),
            Value::Number(it) => Some(if it.is_f64() { "number" } else { "integer" }.into()),
            Value::String(_) => Some("string".into()),
            _ => None,
        };
        types.entry(path).or_default().extend(kind);
    }

    let (released, mut offered) = (released(&list), words);
    for (path, kinds) in &types {
        offered.extend(kinds.iter().map(|kind| format!("{path} {kind}")));
        let is_below =
            |other: &String| other.strip_prefix(path).is_some_and(|it| it.starts_with('.'));
        if kinds.is_empty() && !types.keys().any(is_below) {
            // A key that was null this time has whatever type the list says.
            let listed =
                released.iter().find(|entry| entry.rsplit_once(' ').is_some_and(|it| it.0 == path));
            offered.push(listed.cloned().unwrap_or_else(|| format!("{path} null")));
        }
    }
    assert_released(&list, offered);
}

/// Every word that a `T` may have in place of one of the document's strings, if there are only few.
pub fn words<T: DeserializeOwned>(document: &Value) -> Vec<String> {
    let strings = leaves(document).into_iter().filter(|leaf| leaf.value.is_string());
    let places: BTreeMap<_, _> = strings.map(|leaf| (leaf.path, leaf.pointer)).collect();
    let mut words = Vec::new();
    for (path, pointer) in places {
        let mut wrong = document.clone();
        *wrong.pointer_mut(&pointer).unwrap() = "?".into();
        // The refusal names those that it expected.
        let refusal = T::deserialize(wrong).err().map(|it| it.to_string()).unwrap_or_default();
        let expected = refusal.strip_prefix("unknown variant `?`").unwrap_or_default();
        words.extend(expected.split('`').skip(1).step_by(2).map(|it| format!("{path} is {it}")));
    }
    words
}

/// The words that the document has at the paths that end so.
pub fn seen(document: &Value, end: &str) -> Vec<String> {
    let leaves = leaves(document).into_iter().filter(|leaf| leaf.path.ends_with(end));
    leaves.map(|leaf| format!("{} is {}", leaf.path, leaf.value.as_str().unwrap())).collect()
}
