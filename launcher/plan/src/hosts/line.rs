//! One line of a hosts file, in the classic form or in one of the short forms.

use std::net::{IpAddr, Ipv6Addr};
use std::ops::Range;

use crate::diagnostic::{Problem, quoted};
use crate::limits::NAME_BYTES;
use crate::{Host, Slots};

/// The newest format that this release reads. A file that states none has format 1.
const FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "# sng-hosts format ";

const DEFAULT_LOGIN: &str = "-";
const NO_TAG: &str = "none";
const FORMS: &str = "a line is `ADDRESS NAME PROTOCOL OS LOGIN FILESYSTEM`, `NAME`, `NAME:4` or \
                     `NAME slots=4`, and a comment starts with `#`";

/// A line that names a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The host.
    pub host: Host,
    /// What this line offers of it.
    pub slots: Slots,
    /// False if a `#` stands directly before it.
    pub selected: bool,
}

struct Field<'a> {
    text: &'a str,
    span: Range<usize>,
}

pub fn format_line() -> String {
    format!("{FORMAT_PREFIX}{FORMAT}")
}

/// Reads a line that starts at `offset` in its file.
pub fn parse(line: &str, offset: usize) -> Result<Option<Entry>, Problem> {
    let Some(comment) = line.trim_start().strip_prefix('#') else {
        let fields = fields(line, offset);
        return if fields.is_empty() { Ok(None) } else { entry(&fields).map(Some) };
    };
    let stated = line.trim().strip_prefix(FORMAT_PREFIX).and_then(|n| n.parse::<u32>().ok());
    if let Some(format) = stated.filter(|format| *format > FORMAT) {
        let message = format!("this file has format {format}, and this sng reads format {FORMAT}");
        return Err(Problem::new(offset..offset + line.len(), message));
    }
    // `#note` could be a host or a remark. Only a line that is surely a host counts as one.
    let fields = fields(comment, 0);
    let is_sure = |first: &Field| {
        first.span.start == 0
            && (fields.len() > 1
                || first.text.contains(':')
                || first.text.parse::<IpAddr>().is_ok())
    };
    let deselected = fields.first().is_some_and(is_sure).then(|| entry(&fields).ok()).flatten();
    Ok(deselected.map(|entry| Entry { selected: false, ..entry }))
}

/// The words before any comment. `slots = 4` is one.
fn fields(line: &str, offset: usize) -> Vec<Field<'_>> {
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

fn entry(fields: &[Field]) -> Result<Entry, Problem> {
    // Where no option can stand yet, an `=` is a fault of the field that holds it.
    let required = match fields {
        [_, _, third, fourth, _, _, ..] if is_tcp_on_unix(third, fourth) => 6,
        _ => 1,
    };
    let more = fields[required..].iter().take_while(|field| !field.text.contains('=')).count();
    let (plain, options) = fields.split_at(required + more);
    let (host, slots) = match plain {
        [only] => short_form(only)?,
        [address, name, third, fourth, login, tag]
            if address.text.parse::<IpAddr>().is_ok() || is_tcp_on_unix(third, fourth) =>
        {
            let optional = |what, field: &Field, absent: &str| match field.text {
                text if text.eq_ignore_ascii_case(absent) => Ok(None),
                text => word(what, text, field).map(Some),
            };
            let host = Host {
                address: host_address(address.text, address)?,
                name: host_name(name.text, name)?,
                login: optional("a login", login, DEFAULT_LOGIN)?,
                filesystem: optional("a file-system tag", tag, NO_TAG)?,
                ..Host::default()
            };
            (host, None)
        }
        [first, _, _, _, _, _] => {
            let message = format!("expected an IP address, found {}", quoted(first.text));
            return Err(Problem::new(first.span.clone(), message).help(FORMS));
        }
        _ => {
            let span = fields[0].span.start..fields[fields.len() - 1].span.end;
            let message = format!("expected one field or six, found {}", plain.len());
            return Err(Problem::new(span, message).help(FORMS));
        }
    };
    Ok(Entry { host, slots: with_options(slots, options)?, selected: true })
}

fn is_tcp_on_unix(third: &Field, fourth: &Field) -> bool {
    let has = |word| [third, fourth].iter().any(|field| field.text.eq_ignore_ascii_case(word));
    has("tcp") && (has("unix") || has("linux"))
}

/// `[login@]name[:slots]`, where an IPv6 address needs brackets if slots follow.
fn short_form(field: &Field) -> Result<(Host, Option<Slots>), Problem> {
    let (login, rest) = match field.text.rsplit_once('@') {
        Some((login, rest)) => (Some(word("a login", login, field)?), rest),
        None => (None, field.text),
    };
    let unbracketed = |name| -> &str {
        let inside = str::strip_prefix(name, '[').and_then(|name| name.strip_suffix(']'));
        inside.unwrap_or(name)
    };
    let (name, slots) = match rest.rsplit_once(':') {
        Some((name, count)) if unbracketed(rest).parse::<Ipv6Addr>().is_err() => {
            (name, Some(slot_count(count, field)?))
        }
        _ => (rest, None),
    };
    Ok((Host { login, ..Host::named(&host_address(unbracketed(name), field)?) }, slots))
}

fn with_options(mut slots: Option<Slots>, options: &[Field]) -> Result<Slots, Problem> {
    let mut most = None;
    for option in options {
        let (key, value) = option.text.split_once('=').unwrap_or((option.text, ""));
        let (key, value) = (key.trim(), value.trim());
        match key.to_ascii_lowercase().as_str() {
            "slots" | "np" | "cpu" if slots.is_some() => {
                return Err(Problem::new(option.span.clone(), "this line gives its slots twice"));
            }
            "slots" | "np" | "cpu" => slots = Some(slot_count(value, option)?),
            "max_slots" | "max-slots" => most = Some(slot_count(value, option)?),
            _ => {
                let message = format!("expected `slots=N`, found {}", quoted(option.text));
                return Err(Problem::new(option.span.clone(), message).suggest(key, &["slots"]));
            }
        }
    }
    Ok(slots.or(most).unwrap_or(Slots::Count(1)))
}

fn slot_count(text: &str, field: &Field) -> Result<Slots, Problem> {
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

fn host_address(text: &str, field: &Field) -> Result<String, Problem> {
    check_address(text).map_err(|message| Problem::new(field.span.clone(), message))?;
    host_name(text, field)
}

fn host_name(text: &str, field: &Field) -> Result<String, Problem> {
    if text.parse::<IpAddr>().is_ok() {
        return Ok(text.into());
    }
    word("a host's name or address", text, field)
}

/// These words go on the command line of ssh, so none may pass for an option or hold shell syntax.
fn word(what: &str, text: &str, field: &Field) -> Result<String, Problem> {
    let allowed = |c: char| c.is_alphanumeric() || "._-@+/".contains(c);
    if (1..=NAME_BYTES).contains(&text.len()) && !text.starts_with('-') && text.chars().all(allowed)
    {
        return Ok(text.into());
    }
    Err(Problem::new(field.span.clone(), format!("expected {what}, found {}", quoted(text)))
        .help(FORMS))
}

/// A host line without the `#` that deselects it, and its comment with the blanks before that.
fn split_comment(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.trim_ascii_start().strip_prefix(b"#").unwrap_or(line);
    let content = line.split(|byte| *byte == b'#').next().unwrap_or(line);
    line.split_at(content.trim_ascii_end().len())
}

/// The comment that ended a deleted line, spaced so that it cannot pass for a deselected host.
pub fn orphaned_comment(line: &[u8]) -> Option<Vec<u8>> {
    let remark = split_comment(line).1.trim_ascii_start().strip_prefix(b"#")?;
    Some([b"# ", remark.trim_ascii_start()].concat())
}

/// The line for `entry` that is closest to `old` and reads back as `entry`.
pub fn write(entry: &Entry, old: &[u8]) -> Result<Vec<u8>, String> {
    let Entry { host, slots, selected } = entry;
    let login = host.login.as_deref().unwrap_or(DEFAULT_LOGIN);
    let tag = host.filesystem.as_deref().unwrap_or(NO_TAG);
    let mut classic = format!("{} {} tcp unix {login} {tag}", host.address, host.name);
    if *slots != Slots::Count(1) {
        classic += &format!(" slots={slots}");
    }
    let (content, comment) = split_comment(old);
    let mark: &[u8] = if *selected { b"" } else { b"#" };
    let content = if *selected { content } else { content.trim_ascii_start() };
    let forms = [content, &[content, b" slots=1"].concat(), classic.as_bytes()];
    let mut lines = forms.into_iter().map(|form| [mark, form, comment].concat());
    let reads_back = |line: &Vec<u8>| {
        !line.iter().any(|byte| b"\r\n".contains(byte))
            && parse(&String::from_utf8_lossy(line), 0)
                .is_ok_and(|read| read.as_ref() == Some(entry))
    };
    lines.find(reads_back).ok_or_else(|| {
        format!(
            "cannot write the line {}: a name, login or tag is one word of letters, digits and \
             `._-@+/` that does not start with `-`",
            quoted(&classic)
        )
    })
}
