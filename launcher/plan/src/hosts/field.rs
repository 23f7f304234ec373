//! The words of a line, and what each kind may hold.

use std::net::IpAddr;
use std::ops::Range;

use crate::Slots;
use crate::diagnostic::{Problem, quoted};
use crate::limits::NAME_BYTES;

const ADDRESS: &str = "a host's name or address";
pub const FORMS: &str = "a line is `ADDRESS NAME PROTOCOL OS LOGIN FILESYSTEM`, `NAME`, `NAME:4` or \
                     `NAME slots=4`, and a comment starts with `#`";

pub struct Field<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
}

/// The words before any comment. `slots = 4` is one.
pub fn fields(line: &str, offset: usize) -> Vec<Field<'_>> {
    let content = line.split('#').next().unwrap_or(line);
    let words = content.split(|c: char| c.is_whitespace() || c == '\x1a');
    let mut spans: Vec<Range<usize>> = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        let start = word.as_ptr().addr() - line.as_ptr().addr();
        match spans.last_mut() {
            Some(last) if word.starts_with('=') || line[..last.end].ends_with('=') => {
                last.end = start + word.len();
            }
            _ => spans.push(start..start + word.len()),
        }
    }
    let field =
        |it: Range<usize>| Field { span: offset + it.start..offset + it.end, text: &line[it] };
    spans.into_iter().map(field).collect()
}

pub fn slot_count(text: &str, field: &Field) -> Result<Slots, Problem> {
    text.parse().map_err(|message: String| Problem::new(field.span.clone(), message))
}

/// Fails for the likes of `4` and `10.1.7`, which the resolver would pad with zeros.
pub fn check_address(text: &str) -> Result<(), String> {
    let is_numeric = !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_numeric && text.parse::<IpAddr>().is_err() {
        return Err(format!("{} is no valid IP address", quoted(text)));
    }
    Ok(())
}

pub fn host_address(text: &str, field: &Field) -> Result<String, Problem> {
    check_address(text).map_err(|message| Problem::new(field.span.clone(), message))?;
    if text.contains('/') {
        return Err(unexpected(ADDRESS, text, field));
    }
    host_name(text, field)
}

pub fn host_name(text: &str, field: &Field) -> Result<String, Problem> {
    if text.parse::<IpAddr>().is_ok() {
        return Ok(text.into());
    }
    word(ADDRESS, text, field)
}

/// These words go on the command line of ssh, so none may pass for an option or hold shell syntax.
pub fn word(what: &str, text: &str, field: &Field) -> Result<String, Problem> {
    let allowed = |c: char| c.is_alphanumeric() || "._-@+/".contains(c);
    if (1..=NAME_BYTES).contains(&text.len()) && !text.starts_with('-') && text.chars().all(allowed)
    {
        return Ok(text.into());
    }
    Err(unexpected(what, text, field))
}

fn unexpected(what: &str, text: &str, field: &Field) -> Problem {
    Problem::new(field.span.clone(), format!("expected {what}, found {}", quoted(text))).help(FORMS)
}
