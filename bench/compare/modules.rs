//! This executable as a module of a run, for the work that needs pipelining, which C lacks.

use std::io;
use std::ops::Range;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use lil::{Fetch, Module, Pipeline, Put, Reply};

use crate::{csl, payload, rust_farm};

/// This executable's name in the scratch directory.
pub const PROGRAM: &str = "rust-module";

/// The first argument, when it is a module.
pub const MARKER: &str = "--as-module";

/// Requests in flight where the depth is not what is measured.
const BULK: usize = 1000;

/// The CSL item of the module that `args` selects in [`run`].
pub fn item(name: &str, args: &str) -> String {
    csl::module(name, PROGRAM, &format!("{MARKER} {args}"))
}

pub fn run(args: &[String]) -> Result<()> {
    let Some((role, numbers)) = args.split_first() else { bail!("no module is named") };
    if role == "farm" {
        return rust_farm::run(numbers);
    }
    let numbers = numbers.iter().map(|number| number.parse()).collect::<Result<Vec<_>, _>>()?;
    let module = Module::join()?;
    let store = &mut module.space("store")?.pipeline()?;
    match (role.as_str(), numbers.as_slice()) {
        ("pipelined", &[depth, batches]) => pipelined(store, depth, batches),
        ("hoard", &[count]) => hoard(store, count),
        ("crowd", &[tuples, waiters]) => crowd(module, store, tuples, waiters),
        _ => bail!("no such module: {args:?}"),
    }
}

/// The counterpart of `c/pipelined_redis.c`.
fn pipelined(store: &mut Pipeline, depth: usize, batches: usize) -> Result<()> {
    let mut put_and_take = |count: usize| {
        in_batches(count * depth, depth).try_for_each(|numbers| {
            put(store, numbers.clone())?;
            take(store, numbers)
        })
    };
    put_and_take(batches / 10 + 1)?;
    let start = Instant::now();
    put_and_take(batches)?;
    println!("figure rate {}", (2 * depth * batches) as f64 / start.elapsed().as_secs_f64());
    Ok(())
}

/// The counterpart of `c/hoard_redis.c`.
fn hoard(store: &mut Pipeline, count: usize) -> Result<()> {
    checkpoint()?;
    in_batches(count, BULK).try_for_each(|numbers| put(store, numbers))?;
    checkpoint()?;
    in_batches(count, BULK).try_for_each(|numbers| take(store, numbers))?;
    checkpoint()
}

/// Keeps tuples, and gets that wait for names and for prefixes, in the way of `c/lookup.c`.
fn crowd(module: &Module, store: &mut Pipeline, tuples: usize, waiters: usize) -> Result<()> {
    in_batches(tuples, BULK).try_for_each(|numbers| put(store, numbers))?;
    for number in 0..waiters {
        let star: &[u8] = if number % 2 == 0 { b"" } else { b"*" };
        store.fetch([&payload::name(b'w', number), star].concat(), Fetch::GET)?;
    }
    // Requests take effect in order, so this miss shows that all the others wait.
    store.fetch("absent", Fetch::GET.without_waiting())?;
    ensure!(matches!(store.reply()?, Some((_, Reply::Miss))), "a get did not wait");

    let signals = module.space("signals")?;
    signals.put("ready", &[])?;
    signals.get("done")?;

    for number in 0..waiters {
        store.put(payload::name(b'w', number), &[])?;
    }
    let mut served = 0;
    while let Some((_, reply)) = store.reply()? {
        served += usize::from(matches!(reply, Reply::Tuple(tuple) if tuple.name()[0] == b'w'));
    }
    ensure!(served == waiters, "{served} of {waiters} waiters were served");
    Ok(())
}

fn in_batches(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |first| first..count.min(first + size))
}

fn put(store: &mut Pipeline, numbers: Range<usize>) -> Result<()> {
    for number in numbers.clone() {
        store.put(payload::name(b't', number), &payload::small(number))?;
    }
    for number in numbers {
        let stored = matches!(store.reply()?, Some((_, Reply::Put(Put::Stored))));
        ensure!(stored, "tuple {number} was not stored");
    }
    Ok(())
}

fn take(store: &mut Pipeline, numbers: Range<usize>) -> Result<()> {
    for _ in numbers.clone() {
        store.fetch("*", Fetch::GET)?;
    }
    for number in numbers {
        let Some((_, Reply::Tuple(mut tuple))) = store.reply()? else {
            bail!("tuple {number} did not come");
        };
        let mut value = [0; payload::SMALL];
        let whole = tuple.size() == value.len() && tuple.read_into(&mut value)? == value.len();
        ensure!(whole && value == payload::small(number), "tuple {number} is wrong");
    }
    Ok(())
}

fn checkpoint() -> Result<()> {
    println!("checkpoint");
    ensure!(io::stdin().read_line(&mut String::new())? > 0, "the harness has gone");
    Ok(())
}
