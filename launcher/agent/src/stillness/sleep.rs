//! What can wake a thread, by the system call that it sleeps in.

use nix::libc;
use procfs::process::{MMPermissions, MemoryMaps};
use sng_wire::net::{POLL_MARK, WAITING_FLAGS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sleep {
    /// In a call of our library that has no time limit. One that `polls` wakes now and then, only
    /// to see whether the daemon lives.
    ForTsh { polls: bool },
    /// For a child, or without a time limit for another thread of its process.
    ForKin,
    /// The kernel does not tell us, or it is on a lock that any process may share.
    Unknown,
}

/// `None` if the call with this number waits for a time, a file or anything else. `maps` gives its
/// process's mappings.
pub fn in_call(
    number: i64,
    arguments: [u64; 6],
    heeds_children: bool,
    maps: impl FnOnce() -> Option<MemoryMaps>,
) -> Option<Sleep> {
    let flags_mark = int(WAITING_FLAGS.bits());
    // The upper half of an `int`'s register may hold anything.
    let lower_half = |register| register & u64::from(u32::MAX);
    match (number, &arguments[..]) {
        (libc::SYS_recvmsg | libc::SYS_sendmsg, &[_, _, flags, ..]) => {
            (flags & flags_mark == flags_mark).then_some(Sleep::ForTsh { polls: false })
        }
        // With no time limit and no signal mask.
        (libc::SYS_ppoll, &[_, _, 0, 0, size, ..]) => {
            (size == POLL_MARK as u64).then_some(Sleep::ForTsh { polls: false })
        }
        // With no time limit. `pthread_join` lacks the flag, though its word is private.
        (libc::SYS_futex, &[word, operation, _, 0, ..]) => {
            let is_flagged = operation & int(libc::FUTEX_PRIVATE_FLAG) != 0;
            let is_private = is_flagged || maps().is_some_and(|it| is_in_private_memory(word, &it));
            Some(if is_private { Sleep::ForKin } else { Sleep::Unknown })
        }
        (libc::SYS_futex, &[_, operation, _, _, _, mark, ..]) => {
            let ours = [int(libc::FUTEX_WAIT), POLL_MARK as u64];
            ([operation, mark].map(lower_half) == ours).then_some(Sleep::ForTsh { polls: true })
        }
        (libc::SYS_wait4 | libc::SYS_waitid, _) => Some(Sleep::ForKin),
        // The `wait` command of dash.
        (libc::SYS_rt_sigsuspend, _) => heeds_children.then_some(Sleep::ForKin),
        _ => None,
    }
}

fn int(value: libc::c_int) -> u64 {
    value.cast_unsigned().into()
}

/// Memory that cannot be written may be a file's own.
fn is_in_private_memory(address: u64, maps: &MemoryMaps) -> bool {
    let own = MMPermissions::READ | MMPermissions::WRITE | MMPermissions::PRIVATE;
    maps.iter().any(|it| (it.address.0..it.address.1).contains(&address) && it.perms.contains(own))
}

#[cfg(test)]
mod tests {
    use procfs::FromRead;

    use super::*;

    fn futex(word: u64, operation: u64, time: u64, last: u64) -> Option<Sleep> {
        let maps = "1000-2000 rw-p 00000000 00:00 0 \n2000-3000 rw-s 00000000 00:01 7 /dev/shm/a-b";
        let maps = || Some(MemoryMaps::from_read(maps.as_bytes()).unwrap());
        in_call(libc::SYS_futex, [word, operation, 1, time, 0, last], false, maps)
    }

    #[test]
    fn a_lock_is_for_kin_only_if_no_other_process_can_reach_it() {
        assert_eq!(futex(0x2000, 0x80, 0, 0), Some(Sleep::ForKin));
        assert_eq!(futex(0x1ffc, 0x109, 0, 0), Some(Sleep::ForKin));
        assert_eq!(futex(0x2000, 0x109, 0, 0), Some(Sleep::Unknown));
        assert_eq!(futex(0x3000, 0x109, 0, 0), Some(Sleep::Unknown));
    }

    #[test]
    fn a_timed_wait_ends_by_itself_unless_it_is_the_marked_one() {
        let (mark, ours) = (POLL_MARK as u64, Some(Sleep::ForTsh { polls: true }));
        assert_eq!(futex(0x2000, 0, 0x1000, mark), ours);
        assert_eq!(futex(0x2000, 0, 0x1000, 7 << 32 | mark), ours);
        assert_eq!(futex(0x2000, 0, 0x1000, 0), None);
        assert_eq!(futex(0x1000, 0x80, 0x1000, mark), None);
    }
}
