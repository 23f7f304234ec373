//! Copies of large values between processors.
//!
//! A store to a line that another processor has read must first take it from that one's cache. Across
//! the chiplets of an EPYC, that makes `memcpy` five times slower than stores which bypass the caches.
//! The reader then finds the bytes in memory, and does well to ask for them early.
#![allow(unsafe_code, reason = "the processor's own instructions")]

/// A shorter value is better left in the cache.
const LEAST_BYTES: usize = 2048;

/// Writes bytes that another process will read.
///
/// # Safety
/// `to` is writable for that many.
#[inline]
pub(crate) unsafe fn send(to: *mut u8, bytes: &[u8]) {
    // SAFETY: the caller's promise.
    unsafe {
        if bytes.len() < LEAST_BYTES {
            to.copy_from(bytes.as_ptr(), bytes.len())
        } else {
            arch::send(to, bytes)
        }
    }
}

/// Copies bytes that are likely to be a name, for which a call would cost more than the copy.
///
/// # Safety
/// `to` is writable for that many, and they lie elsewhere.
#[inline(always)]
pub unsafe fn short(to: *mut u8, bytes: &[u8]) {
    // SAFETY: the caller's promise. The two words may overlap each other.
    unsafe {
        match (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
            (Some(&first), Some(&last)) if bytes.len() <= 16 => {
                to.cast::<[u8; 8]>().write(first);
                to.add(bytes.len() - 8).cast::<[u8; 8]>().write(last);
            }
            _ if bytes.is_empty() => {}
            _ => to.copy_from(bytes.as_ptr(), bytes.len()),
        }
    }
}

/// Fills `buffer` from a slice of the same length, which another process may have written.
#[inline]
pub fn receive(buffer: &mut [u8], shared: &[u8]) {
    if shared.len() < arch::AHEAD_BYTES {
        buffer.copy_from_slice(shared)
    } else {
        arch::receive(buffer, shared)
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::x86_64::{__m128i, _MM_HINT_T1, _mm_prefetch, _mm_sfence, _mm_stream_si128};

    const LINE: usize = 64;
    pub(super) const AHEAD_BYTES: usize = 8192;

    /// # Safety
    /// `to` is writable for that many bytes, which are at least a line.
    pub(super) unsafe fn send(to: *mut u8, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(to.addr().wrapping_neg() % LINE);
        let (lines, tail) = rest.as_chunks::<LINE>();
        // SAFETY: the three parts fill `to`, the lines are aligned there, and the fence follows them.
        unsafe {
            to.copy_from(head.as_ptr(), head.len());
            to.add(bytes.len() - tail.len()).copy_from(tail.as_ptr(), tail.len());
            let (from, to) =
                (lines.as_ptr().cast::<[__m128i; 4]>(), to.add(head.len()).cast::<__m128i>());
            for line in 0..lines.len() {
                for (at, part) in from.add(line).read_unaligned().into_iter().enumerate() {
                    _mm_stream_si128(to.add(4 * line + at), part);
                }
            }
            _mm_sfence();
        }
    }

    pub(super) fn receive(buffer: &mut [u8], shared: &[u8]) {
        let ((lines, tail), (sources, last)) = (buffer.as_chunks_mut::<LINE>(), shared.as_chunks());
        // SAFETY: every x86-64 processor has it, and it reads nothing.
        let prefetch =
            |line: &[u8; LINE]| unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
        let mut ahead = sources.iter();
        ahead.by_ref().take(AHEAD_BYTES / LINE).for_each(prefetch);
        for (to, from) in lines.iter_mut().zip(sources) {
            ahead.next().into_iter().for_each(prefetch);
            *to = *from;
        }
        tail.copy_from_slice(last);
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod arch {
    pub(super) const AHEAD_BYTES: usize = 0;

    pub(super) unsafe fn send(to: *mut u8, bytes: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) };
    }

    pub(super) fn receive(buffer: &mut [u8], shared: &[u8]) {
        buffer.copy_from_slice(shared);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_and_no_other_changes_however_the_ends_lie() {
        const LEN: usize = 10_000;
        let source = Vec::from_iter((0..=250_u8).cycle().take(LEN + 200));
        // SAFETY: the two are equally long.
        let send: fn(&mut [u8], &[u8]) = |to, bytes| unsafe { send(to.as_mut_ptr(), bytes) };
        for (copy, start) in
            [send, receive].into_iter().flat_map(|it| (0..70).map(move |at| (it, at)))
        {
            let (mut target, end) = (vec![255; source.len()], LEN + 2 * start);
            copy(&mut target[start..end], &source[3..3 + end - start]);
            assert_eq!(target[start..end], source[3..3 + end - start]);
            assert!(target[..start].iter().chain(&target[end..]).all(|&byte| byte == 255));
        }
    }
}
