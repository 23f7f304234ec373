//! What the calling thread is known by from one attempt to the next, since its id does not last.

use std::fs;

use nix::unistd::{getpgrp, getpid, gettid};
use sng_wire::journal::{Origin, Question, checksum};
use sng_wire::resources::field;
use zerocopy::IntoBytes;

use crate::fork;

pub(super) fn origin(first: &Question<'_>) -> Origin {
    let kind = match fork::generation() {
        _ if gettid() != getpid() => {
            let call = [first.object.as_bytes(), first.call.as_bytes(), first.text].concat();
            checksum(&call).max(Origin::CHILD + 1)
        }
        0 => Origin::MAIN,
        _ => Origin::CHILD,
    };
    match ages().as_deref() {
        Some([]) if kind == Origin::MAIN => Origin::FIRST,
        Some([]) | None => Origin::new(kind, Origin::UNKNOWN),
        Some(ages) => Origin::new(kind, checksum(ages.as_bytes()).clamp(1, Origin::UNKNOWN - 1)),
    }
}

/// How many older siblings the thread has, and each process above it in the module's group. The kernel
/// lists both in the order of their births.
fn ages() -> Option<Vec<usize>> {
    let (mut ages, mut process) = (Vec::new(), getpid().to_string());
    if gettid() != getpid() {
        let (mut threads, own) = (fs::read_dir("/proc/self/task").ok()?, gettid().to_string());
        ages.push(threads.position(|it| it.is_ok_and(|it| it.file_name() == *own))?);
    }
    while process != getpgrp().to_string() {
        let status = fs::read(format!("/proc/{process}/status")).ok()?;
        let parent = field(&String::from_utf8_lossy(&status), "PPid:")?;
        let children = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).ok()?;
        ages.push(children.split_whitespace().position(|it| it == process)?);
        process = parent.to_string();
    }
    Some(ages)
}
