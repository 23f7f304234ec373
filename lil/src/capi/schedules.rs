//! Chunk schedules. C holds a `Box<Schedule>` as an opaque pointer.

use std::ffi::{c_char, c_int, c_long};
use std::ops::Range;
use std::ptr;

use super::pointers;
use super::report::guard;
use crate::{Error, Result, Schedule};

const FAILED: c_long = -1;
/// Longer than any schedule's name, and enough to quote a wrong one.
const NAME_BYTES: usize = 64;

fn unsigned<T: TryFrom<c_long>>(value: impl Into<c_long>, what: &str) -> Result<T> {
    let value = value.into();
    T::try_from(value).map_err(|_| Error::Invalid(format!("the {what}, {value}, is negative")))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_schedule_new(
    name: *const c_char,
    items: c_long,
    workers: c_int,
    factor: c_int,
    threshold: c_int,
) -> *mut Schedule {
    guard("sng_schedule_new", ptr::null_mut(), || {
        // SAFETY: `name` is a string.
        let name = String::from_utf8_lossy(unsafe { pointers::text(name, NAME_BYTES, "name") }?);
        let schedule = Schedule::named(
            &name,
            unsigned(items, "number of items")?,
            unsigned(workers, "number of workers")?,
            unsigned(factor, "factor")?,
            unsigned(threshold, "threshold")?,
        )?;
        Ok(Box::into_raw(Box::new(schedule)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_schedule_weighted(
    speeds: *const f64,
    items: c_long,
    workers: c_int,
    factor: c_int,
    threshold: c_int,
) -> *mut Schedule {
    guard("sng_schedule_weighted", ptr::null_mut(), || {
        let workers = unsigned(workers, "number of workers")?;
        let schedule = Schedule::weighted(
            unsigned(items, "number of items")?,
            // SAFETY: the array holds one speed for each worker.
            unsafe { pointers::array(speeds, workers, "array of speeds") }?,
            unsigned(factor, "factor")?,
            unsigned(threshold, "threshold")?,
        )?;
        Ok(Box::into_raw(Box::new(schedule)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn sng_schedule_next(
    schedule: Option<&mut Schedule>,
    first: Option<&mut c_long>,
) -> c_long {
    guard("sng_schedule_next", FAILED, || deliver(schedule, first, |schedule| Ok(schedule.next())))
}

#[unsafe(no_mangle)]
extern "C" fn sng_schedule_next_for(
    schedule: Option<&mut Schedule>,
    worker: c_int,
    first: Option<&mut c_long>,
) -> c_long {
    guard("sng_schedule_next_for", FAILED, || {
        deliver(schedule, first, |schedule| schedule.next_for(unsigned(worker, "worker")?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn sng_schedule_done(
    schedule: Option<&mut Schedule>,
    count: c_long,
    seconds: f64,
) -> c_int {
    guard("sng_schedule_done", -1, || {
        let schedule = schedule.ok_or_else(|| pointers::null("schedule"))?;
        schedule.done(unsigned(count, "number of items")?, seconds);
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn sng_schedule_free(schedule: Option<Box<Schedule>>) {
    drop(schedule);
}

fn deliver(
    schedule: Option<&mut Schedule>,
    first: Option<&mut c_long>,
    next: impl FnOnce(&mut Schedule) -> Result<Option<Range<u64>>>,
) -> Result<c_long> {
    let schedule = schedule.ok_or_else(|| pointers::null("schedule"))?;
    let first = first.ok_or_else(|| pointers::null("place for the first item"))?;
    let Some(chunk) = next(schedule)? else { return Ok(0) };
    // The number of items came from a `long`.
    let long = |count| c_long::try_from(count).unwrap_or(c_long::MAX);
    *first = long(chunk.start);
    Ok(long(chunk.end - chunk.start))
}
