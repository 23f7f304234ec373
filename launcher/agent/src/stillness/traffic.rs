//! Bytes of a run that have left this host's processes, and that the other side has yet to confirm.
//!
//! They are found by port, since the socket of a process that has ended still sends what it holds.

use std::fs;

/// The value of the `tr` column while the receiver has said that it has no room.
const WINDOW_PROBE_TIMER: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    None,
    /// A daemon has stopped reading, as it does at its memory limit.
    HeldByDaemon,
    InFlight,
}

/// The most that is true of any TCP connection with one of these ports at either end.
pub fn at(ports: &[u16]) -> Traffic {
    // A host without IPv6 lacks the second table.
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].iter().filter(|_| !ports.is_empty());
    let tables: String = tables.filter_map(|path| fs::read_to_string(path).ok()).collect();
    tables.lines().filter_map(|line| of_socket(line, ports)).max().unwrap_or(Traffic::None)
}

/// Reads `NUMBER: LOCAL:PORT REMOTE:PORT STATE UNCONFIRMED:UNREAD TIMER:TICKS ...`.
fn of_socket(line: &str, ports: &[u16]) -> Option<Traffic> {
    let words: Vec<_> = line.split([' ', ':']).filter(|word| !word.is_empty()).take(9).collect();
    let [_, _, local, _, remote, _, unconfirmed, _, timer] = words[..] else { return None };
    let number = |word| u32::from_str_radix(word, 16).ok();
    let is_daemon = |port| u16::from_str_radix(port, 16).is_ok_and(|port| ports.contains(&port));
    if number(unconfirmed)? == 0 || !is_daemon(local) && !is_daemon(remote) {
        None
    } else if number(timer)? != WINDOW_PROBE_TIMER {
        Some(Traffic::InFlight)
    } else {
        // A module that is blocked on one object may well leave a pipe's messages unread.
        is_daemon(remote).then_some(Traffic::HeldByDaemon)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_runs_unconfirmed_bytes_count() {
        let socket = |queues, timer, port| {
            let line = format!("  12: 0100007F:0010 0100007F:0020 01 {queues} {timer}:00000014 0");
            of_socket(&line, &[port])
        };
        assert_eq!(socket("00000000:00000050", "02", 32), None);
        assert_eq!(socket("0000001A:00000000", "01", 99), None);
        assert_eq!(socket("0000001A:00000000", "01", 16), Some(Traffic::InFlight));
        assert_eq!(socket("0000001A:00000000", "01", 32), Some(Traffic::InFlight));
        assert_eq!(socket("0000001A:00000000", "04", 16), None);
        assert_eq!(socket("0000001A:00000000", "04", 32), Some(Traffic::HeldByDaemon));
    }
}
