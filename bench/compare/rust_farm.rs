//! The farm of `c/farm.c` in its mode `rate`, with the same arguments, names and checks.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use lil::{Fetch, Module, Space};

use crate::payload::{self, SMALL};

const END: usize = usize::MAX;
const RESULT_OFFSET: usize = 1_000_000_007;

pub fn run(args: &[String]) -> Result<()> {
    let [role, _, workers, wave, seconds] = args else { bail!("the farm takes five arguments") };
    let (workers, wave, seconds): (usize, usize, f64) =
        (workers.parse()?, wave.parse()?, seconds.parse()?);
    let module = Module::join()?;
    let (tasks, results) = (module.space("tasks")?, module.space("results")?);
    if role == "worker" {
        put(&results, module.rank(), END)?;
        loop {
            match take(&tasks)? {
                END => return Ok(()),
                task => put(&results, task, task + RESULT_OFFSET)?,
            }
        }
    }

    let mut serial = 0;
    let mut run_waves = |count: usize, seconds: f64| {
        let (before, start) = (serial, Instant::now());
        while serial == before || start.elapsed().as_secs_f64() < seconds {
            (serial..serial + count).try_for_each(|task| put(&tasks, task, task))?;
            let mut seen = vec![false; count];
            for _ in 0..count {
                let place = seen.get_mut(take(&results)?.wrapping_sub(RESULT_OFFSET + serial));
                ensure!(place.is_some_and(|seen| !std::mem::replace(seen, true)), "wrong result");
            }
            serial += count;
        }
        Ok((serial - before) as f64 / start.elapsed().as_secs_f64())
    };
    (0..workers).try_for_each(|_| take(&results).map(drop))?;
    run_waves(wave / 10 + 1, seconds / 10.0)?;
    println!("figure rate {}", run_waves(wave, seconds)?);
    (0..workers).try_for_each(|worker| put(&tasks, worker, END))
}

fn put(space: &Space, label: usize, number: usize) -> Result<()> {
    Ok(space.put(payload::name(b't', label), &payload::small(number)).map(drop)?)
}

fn take(space: &Space) -> Result<usize> {
    let mut value = [0; SMALL];
    let len = space.fetch("*", Fetch::GET)?.context("a get missed")?.read_into(&mut value)?;
    let number = usize::from_ne_bytes(*value.first_chunk().context("no number")?);
    ensure!(len == SMALL && value == payload::small(number), "wrong result");
    Ok(number)
}
