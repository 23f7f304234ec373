//! Makefiles that can be read only once, as in `-f -` and `-f <(...)`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};

const MAX_MIB: u64 = 64;
const STDIN: [&str; 4] = ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// An empty file, and the name by which a child can open it while we hold it.
pub fn memory_file() -> Result<(File, String)> {
    let file = File::from(memfd_create("sng-make", MFdFlags::empty())?);
    let name = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok((file, name))
}

/// Has the arguments name a copy of each. The copies must stay open until `make` has started.
pub fn spool(args: &mut [OsString]) -> Result<Vec<File>> {
    let values = option_values(args);
    let directories = values.iter().filter(|it| it.letter == b'C');
    let directory: PathBuf = directories.map(|it| it.split(args).1).collect();
    let mut copies = Vec::new();
    for value in values.iter().filter(|it| it.letter == b'f') {
        let (option, name) = value.split(args);
        let path = directory.join(name);
        let cannot_read = || format!("cannot read {}", name.display());
        let stream: Box<dyn Read> = if STDIN.iter().any(|it| name == *it) {
            Box::new(io::stdin())
        } else if path.metadata().is_ok_and(|it| it.file_type().is_fifo()) {
            Box::new(File::open(path).with_context(cannot_read)?)
        } else {
            continue;
        };
        let (mut copy, copy_name) = memory_file()?;
        let limit = MAX_MIB << 20;
        let size = io::copy(&mut stream.take(limit + 1), &mut copy).with_context(cannot_read)?;
        ensure!(size <= limit, "a Makefile from a pipe may have at most {MAX_MIB} MiB");
        args[value.index] = OsString::from_iter([option, copy_name.as_ref()]);
        copies.push(copy);
    }
    Ok(copies)
}

/// Where an option's value is among the arguments.
struct Value {
    letter: u8,
    index: usize,
    offset: usize,
}

impl Value {
    /// What comes before it in its argument, and the value.
    fn split<'a>(&self, args: &'a [OsString]) -> (&'a OsStr, &'a OsStr) {
        let (option, value) = args[self.index].as_bytes().split_at(self.offset);
        (OsStr::from_bytes(option), OsStr::from_bytes(value))
    }
}

fn option_values(args: &[OsString]) -> Vec<Value> {
    let mut values = Vec::new();
    let mut index = 0;
    while let Some(arg) = args.get(index).filter(|arg| *arg != "--") {
        if let Some((letter, attached)) = option(arg.as_bytes()) {
            index += usize::from(attached.is_none());
            let offset = attached.unwrap_or(0);
            values.extend((index < args.len()).then_some(Value { letter, index, offset }));
        }
        index += 1;
    }
    values
}

/// The letter of an option with a value, and the value's offset if it is in the same argument.
fn option(arg: &[u8]) -> Option<(u8, Option<usize>)> {
    if arg.starts_with(b"--") {
        let equals = arg.iter().position(|&byte| byte == b'=');
        let name = &arg[2..equals.unwrap_or(arg.len())];
        // A long name may be cut short.
        let (_, letter) = [("file", b'f'), ("makefile", b'f'), ("directory", b'C')]
            .into_iter()
            .find(|(long, _)| long.as_bytes().starts_with(name))?;
        return Some((letter, equals.map(|at| at + 1)));
    }
    let at = 1 + arg.strip_prefix(b"-")?.iter().position(|it| b"CEfIoWjlO".contains(it))?;
    let attached = (at + 1 < arg.len()).then_some(at + 1);
    let is_optional = b"jlO".contains(&arg[at]);
    (!is_optional).then_some((arg[at], attached))
}
