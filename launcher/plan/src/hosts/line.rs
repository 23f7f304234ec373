//! One line of a hosts file, in the classic form or in one of the short forms.

use std::net::IpAddr;

use super::borrowed::{advice, counted_form, is_counted, short_form, with_options};
use super::field::{FORMS, Field, fields, host_address, host_name, word};
use crate::diagnostic::{Problem, quoted};
use crate::{Host, Slots};

/// The newest format that this release reads. A file that states none has format 1.
const FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "# sng-hosts format ";

const DEFAULT_LOGIN: &str = "-";
const NO_TAG: &str = "none";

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

pub fn format_line() -> String {
    format!("{FORMAT_PREFIX}{FORMAT}")
}

/// Reads a line that starts at `offset` in its file.
pub fn parse(line: &str, offset: usize) -> Result<Option<Entry>, Problem> {
    let Some(comment) = line.trim_start().strip_prefix('#') else {
        let fields = fields(line, offset);
        let advise = |problem: Problem| advice(&fields).into_iter().fold(problem, Problem::help);
        return if fields.is_empty() { Ok(None) } else { entry(&fields).map(Some).map_err(advise) };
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
            && (fields.len() > 1 && !is_counted(&fields)
                || first.text.len() > 1 && first.text.contains([':', '/'])
                || first.text.parse::<IpAddr>().is_ok())
    };
    let deselected = fields.first().is_some_and(is_sure).then(|| entry(&fields).ok()).flatten();
    Ok(deselected.map(|entry| Entry { selected: false, ..entry }))
}

fn entry(fields: &[Field]) -> Result<Entry, Problem> {
    // Where no option can stand yet, an `=` is a fault of the field that holds it.
    let required = match fields {
        [_, _, third, fourth, _, _, ..] if is_tcp_on_unix(third, fourth) => 6,
        _ => 1,
    };
    let more = fields[required..].iter().take_while(|field| !field.text.contains('=')).count();
    let (plain, options) = fields.split_at(required + more);
    let (mut host, slots) = match plain {
        [only] => short_form(only)?,
        [name, count, ..] if is_counted(plain) => counted_form(name, count)?,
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
    let slots = with_options(&mut host, slots, options)?;
    Ok(Entry { host, slots, selected: true })
}

fn is_tcp_on_unix(third: &Field, fourth: &Field) -> bool {
    let has = |word| [third, fourth].iter().any(|field| field.text.eq_ignore_ascii_case(word));
    has("tcp") && (has("unix") || has("linux"))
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
