//! Finding and counting a pattern's matches under the lock: by name, by a cursor, or by an index.

use std::ops::Range;

use crate::contents::Contents;
use crate::error::{Result, ensure};
use crate::log::{Finger, Kind};
use crate::names::hash_of;
use crate::ordered::{Ordered, Side};
use crate::pattern::{fixed_ends, is_exact, matches};

/// The oldest entries, which are looked at one by one before any index is asked.
const SCANNED: u64 = 32;

/// The oldest match. If the pattern has a cursor, `finger` is set for gets that take no lock.
#[inline]
pub(crate) fn oldest(
    contents: &mut Contents<'_>,
    pattern: &[u8],
    finger: &mut Option<Finger>,
) -> Result<Option<u64>> {
    if is_exact(pattern) {
        return contents.position_of(pattern, hash_of(pattern));
    }
    let object = contents.object;
    if object.cursors.are_stale(object.counts.items()) {
        contents.rebuild(&[], 0)?;
    }
    let Some((number, cursor)) = object.cursors.of(pattern) else {
        return oldest_without_cursor(contents, pattern);
    };
    let found = contents.advance(cursor)?;
    *finger = Some(Finger {
        ring: contents.log.ring,
        generation: object.front.generation.get(),
        position: cursor.position.get(),
        cursor: number,
        is_any: pattern == b"*",
        is_dealt: object.is_dealt_by(pattern),
    });
    Ok(found)
}

fn oldest_without_cursor(contents: &Contents<'_>, pattern: &[u8]) -> Result<Option<u64>> {
    contents.reap()?;
    let used = contents.used()?;
    let rest = used.end.min(used.start + SCANNED)..used.end;
    let found = scan(contents, used.start..rest.start, pattern).next().transpose()?;
    if found.is_some() || rest.is_empty() {
        return Ok(found);
    }
    if let Some((index, end)) = narrowest_index(contents, pattern)? {
        return index.oldest(end, |position, name| {
            is_present(contents, position) && matches(pattern, name)
        });
    }
    let found = scan(contents, rest.clone(), pattern).next().transpose()?;
    contents.object.cursors.waste(found.unwrap_or(rest.end) - rest.start);
    Ok(found)
}

pub(crate) fn count(contents: &Contents<'_>, pattern: &[u8]) -> Result<u64> {
    if is_exact(pattern) {
        let position = contents.position_of(pattern, hash_of(pattern))?;
        return position.map_or(Ok(0), |it| contents.check_is_here(it).map(|()| 1));
    }
    contents.check_all_are_here()?;
    contents.reap()?;
    let used = contents.used()?;
    if pattern == b"*" {
        return Ok(contents.object.counts.items());
    }
    let index =
        if used.end - used.start > SCANNED { narrowest_index(contents, pattern)? } else { None };
    let Some((index, end)) = index else {
        return scan(contents, used, pattern).map(|found| found.map(|_| 1)).sum();
    };
    if pattern.iter().filter(|&&byte| byte != b'*').count() == end.len() {
        return index.count(end).map(u64::from);
    }
    let mut count = 0;
    index.oldest(end, |_, name| {
        count += u64::from(matches(pattern, name));
        false
    })?;
    Ok(count)
}

/// The live matches among some positions.
pub(crate) fn scan(
    contents: &Contents<'_>,
    positions: Range<u64>,
    pattern: &[u8],
) -> impl Iterator<Item = Result<u64>> {
    let check = move |position| {
        let entry = contents.log.entry(position);
        let kind = entry.state().kind();
        ensure(kind != Kind::Empty)?;
        let is_match =
            kind.is_present() && entry.place().matches(&contents.store.memory, pattern)?;
        Ok(is_match.then_some(position))
    };
    positions.map(check).filter_map(Result::transpose)
}

fn is_present(contents: &Contents<'_>, position: u64) -> bool {
    contents.log.entry(position).state().kind().is_present()
}

/// The index for that fixed end of the pattern which fewer names have, if it has either.
fn narrowest_index<'a, 'p>(
    contents: &Contents<'a>,
    pattern: &'p [u8],
) -> Result<Option<(Ordered<'a>, &'p [u8])>> {
    Ok(match fixed_ends(pattern) {
        ([], []) => None,
        (prefix, []) => Some((contents.ordered(Side::Prefix)?, prefix)),
        ([], suffix) => Some((contents.ordered(Side::Suffix)?, suffix)),
        (prefix, suffix) => {
            let (first, second) =
                (contents.ordered(Side::Prefix)?, contents.ordered(Side::Suffix)?);
            Some(if first.count(prefix)? <= second.count(suffix)? {
                (first, prefix)
            } else {
                (second, suffix)
            })
        }
    })
}
