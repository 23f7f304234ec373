//! Slurm's short forms for lists of hosts and of counts.

use sng_plan::limits::{HOSTS, NAME_BYTES};
use sng_plan::quoted;

/// `r2-[08-09],big` is `r2-08`, `r2-09` and `big`.
pub fn expand_hosts(list: &str) -> Result<Vec<String>, String> {
    let mut in_brackets = false;
    let items = list.split(|character: char| {
        in_brackets = character == '[' || (in_brackets && character != ']');
        !in_brackets && (character == ',' || character.is_whitespace())
    });
    let mut names = Vec::new();
    for item in items.filter(|item| !item.is_empty()) {
        names.extend(expand_item(item, HOSTS - names.len())?);
    }
    if names.is_empty() { Err("names no host".into()) } else { Ok(names) }
}

fn expand_item(item: &str, room: usize) -> Result<Vec<String>, String> {
    let malformed = || format!("has {}, which is no list of hosts", quoted(item));
    let too_many = || format!("names more than the limit of {HOSTS} hosts");
    let mut names = vec![String::new()];
    let mut rest = item;
    while let Some((prefix, after)) = rest.split_once('[') {
        let (ranges, after) = after.split_once(']').ok_or_else(malformed)?;
        let mut parts = Vec::new();
        for range in ranges.split(',') {
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            let width = low.len();
            let bounds = low.parse::<usize>().ok().zip(high.parse::<usize>().ok());
            let (low, high) = bounds.filter(|(low, high)| low <= high).ok_or_else(malformed)?;
            if high - low >= room / names.len() - parts.len() {
                return Err(too_many());
            }
            if names[0].len() + prefix.len() + width > NAME_BYTES {
                return Err(malformed());
            }
            parts.extend((low..=high).map(|number| format!("{prefix}{number:0width$}")));
        }
        // Slurm counts through the last brackets fastest, and then from the first onwards.
        let join = |name: &String, part: &String| format!("{name}{part}");
        names = if after.contains('[') {
            parts.iter().flat_map(|part| names.iter().map(move |name| join(name, part))).collect()
        } else {
            names.iter().flat_map(|name| parts.iter().map(move |part| join(name, part))).collect()
        };
        rest = after;
    }
    if rest.len() > NAME_BYTES || names.iter().any(|name| name.contains(']')) || rest.contains(']')
    {
        return Err(malformed());
    }
    if names.len() > room {
        return Err(too_many());
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

/// `4(x2),1` is 4, 4 and 1.
pub fn expand_counts(text: &str, nodes: usize) -> Result<Vec<usize>, String> {
    let mismatch =
        || format!("is {}, which is not one count for each of {nodes} nodes", quoted(text));
    let mut counts = Vec::new();
    for item in text.split(',') {
        let repeated = item.strip_suffix(')').and_then(|item| item.split_once("(x"));
        let (count, times) = repeated.unwrap_or((item, "1"));
        match (count.parse(), times.parse::<usize>()) {
            (Ok(count), Ok(times)) if times <= nodes - counts.len() => {
                counts.extend(std::iter::repeat_n::<usize>(count, times));
            }
            _ => return Err(mismatch()),
        }
    }
    if counts.len() == nodes { Ok(counts) } else { Err(mismatch()) }
}
