//! The lines that users bring from mpirun, GNU parallel, ssh and Grid Engine.

use std::net::Ipv6Addr;

use super::field::{Field, host_address, slot_count, word};
use crate::diagnostic::{Problem, quoted};
use crate::pool::PORT_ADVICE;
use crate::{Host, Slots};

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn no_port(field: &Field) -> Problem {
    Problem::new(field.span.clone(), "a hosts file gives no ports").help(PORT_ADVICE)
}

/// `[@groups/][slots/][ssh://][login@]name[:slots]`. An IPv6 address needs brackets if slots follow,
/// and the name `:` is this machine.
pub fn short_form(field: &Field) -> Result<(Host, Option<Slots>), Problem> {
    let grouped = field.text.strip_prefix('@').and_then(|rest| rest.split_once('/'));
    let rest = grouped.map_or(field.text, |(_, rest)| rest);
    let (leading, rest) = match rest.split_once('/') {
        Some((count, rest)) if is_number(count) => (Some(slot_count(count, field)?), rest),
        _ => (None, rest),
    };
    let (is_url, rest) = match rest.strip_prefix("ssh://") {
        Some(rest) => (true, rest.trim_end_matches('/')),
        None => (false, rest),
    };
    let (login, rest) = match rest.rsplit_once('@') {
        Some((login, rest)) => (Some(word("a login", login, field)?), rest),
        None if rest == ":" => (None, "localhost"),
        None => (None, rest),
    };
    let unbracketed = |name| -> &str {
        let inside = str::strip_prefix(name, '[').and_then(|name| name.strip_suffix(']'));
        inside.unwrap_or(name)
    };
    let is_ipv6 = |name| unbracketed(name).parse::<Ipv6Addr>().is_ok();
    let (name, slots) = match rest.rsplit_once(':').filter(|_| !is_ipv6(rest)) {
        // Here the number can be no count. `[name]:2222` is how known_hosts has it.
        Some((name, _)) if is_url || leading.is_some() || name.ends_with(']') && !is_ipv6(name) => {
            return Err(no_port(field));
        }
        Some((name, count)) => (name, Some(slot_count(count, field)?)),
        None => (rest, leading),
    };
    Ok((Host { login, ..Host::named(&host_address(unbracketed(name), field)?) }, slots))
}

/// Whether these are a name and a count, alone or before the queue and cores that Grid Engine adds.
pub fn is_counted(fields: &[Field]) -> bool {
    match fields {
        [_, count] => is_number(count.text),
        [_, count, queue] | [_, count, queue, _] => {
            is_number(count.text) && queue.text.contains('@')
        }
        _ => false,
    }
}

/// The host of fields that are [counted](is_counted).
pub fn counted_form(name: &Field, count: &Field) -> Result<(Host, Option<Slots>), Problem> {
    let (host, slots) = short_form(name)?;
    once(slots.is_some(), "slots", count)?;
    Ok((host, Some(slot_count(count.text, count)?)))
}

fn once(is_given: bool, what: &str, field: &Field) -> Result<(), Problem> {
    let twice = || Problem::new(field.span.clone(), format!("this line gives its {what} twice"));
    if is_given { Err(twice()) } else { Ok(()) }
}

/// Applies the `key=value` words of Open MPI, MPICH and Torque, and returns the line's slots.
pub fn with_options(
    host: &mut Host,
    mut slots: Option<Slots>,
    options: &[Field],
) -> Result<Slots, Problem> {
    let mut most = None;
    for option in options {
        let (key, value) = option.text.split_once('=').unwrap_or((option.text, ""));
        let (key, value) = (key.trim(), value.trim());
        match key.to_ascii_lowercase().replace('-', "_").as_str() {
            "slots" | "np" | "cpu" | "count" => {
                once(slots.is_some(), "slots", option)?;
                slots = Some(slot_count(value, option)?);
            }
            "max_slots" => most = Some(slot_count(value, option)?),
            "user" | "username" | "user_name" => {
                once(host.login.is_some(), "login", option)?;
                host.login = Some(word("a login", value, option)?);
            }
            "port" => return Err(no_port(option)),
            _ => {
                let message = format!("expected `slots=N`, found {}", quoted(option.text));
                return Err(Problem::new(option.span.clone(), message).suggest(key, &["slots"]));
            }
        }
    }
    Ok(slots.or(most).unwrap_or(Slots::Count(1)))
}

/// What to write in place of a line that was refused, if another tool would have taken it.
pub fn advice(fields: &[Field]) -> Option<&'static str> {
    let has = |test: &dyn Fn(&str) -> bool| fields.iter().any(|field| test(field.text));
    let first = fields.first()?.text;
    let is_range = first
        .split_once('[')
        .is_some_and(|(before, _)| !before.is_empty() && !before.ends_with(['@', '/']));
    Some(
        if has(&|it| it.strip_prefix("-p").is_some_and(|port| port.is_empty() || is_number(port))) {
            PORT_ADVICE
        } else if fields.len() > 1 && (first.ends_with("ssh") || has(&|it| it.starts_with('-'))) {
            "write only the host; ssh's options go in ~/.ssh/config, and another command in SNG_SSH"
        } else if has(&|it| it.starts_with("ifhn=")) {
            "leave `ifhn` out; --interface chooses the network between the hosts"
        } else if first.contains([',', '{']) || is_range {
            "give each host a line of its own"
        } else {
            return None;
        },
    )
}
